"""The parts of a file that hold the program's own code and data, by address."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from binaudit.elf.facts import Facts
from binaudit.elf.tables.headers import Headers, Section, Segment
from binaudit.io.file_slice import FileSlice

_PROGRAM_TYPES = ("PROGBITS", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY")
# These list every function, whether it is used or not.
_UNWIND_AND_TRACING = (
    ".eh_frame",
    ".sframe",
    ".gcc_except_table",
    "__patchable_function_entries",
    "__mcount_loc",
)
_WITHOUT_HOST_ADDRESSES = (".interp", ".nv_fatbin", "__nv_relfatbin", ".hip_fatbin")
_PLT_SECTIONS = (".plt", ".plt.got", ".plt.sec", ".iplt")
_GOT_SECTIONS = (".got", ".got.plt")


@dataclass(frozen=True, kw_only=True)
class Region:
    """A section, or a segment of a file that has no section headers."""

    name: str  # empty for a segment
    address: int
    contents: FileSlice
    executable: bool

    @property
    def is_plt(self) -> bool:
        return self.name in _PLT_SECTIONS

    @property
    def is_got(self) -> bool:
        return self.name in _GOT_SECTIONS

    @property
    def is_only_code(self) -> bool:
        """An executable segment may hold read-only data as well, but a section does not."""
        return self.executable and bool(self.name)

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.contents.size

    def read(self, start: int, end: int) -> bytes:
        """The bytes between two addresses; fewer if the region ends first."""
        return self.contents.peek(start - self.address, end - start)

    def chunks(self, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        """Each chunk's address and bytes, which run `overlap` bytes into the next chunk."""
        for offset, chunk in self.contents.chunks(overlap):
            yield self.address + offset, chunk

    def has_before(self, address: int, expected: bytes) -> bool:
        """Whether these bytes end just before the address."""
        start = address - len(expected)
        return start >= self.address and self.read(start, address) == expected


def program_regions(facts: Facts) -> list[Region]:
    """In an object file, which has no addresses yet, file offsets stand in for them."""
    headers = facts.headers
    if not headers.sections:
        return [_segment_region(headers, load) for load in headers.loads]
    regions = []
    for section in filter(_is_program_content, headers.sections):
        region = Region(
            name=section.name,
            address=section.offset if facts.kind == "object" else section.address,
            contents=headers.contents(section),
            executable=section.executable,
        )
        regions.append(region)
    return regions


def region_at(regions: Iterable[Region], address: int) -> Region | None:
    return next((region for region in regions if region.holds(address)), None)


def string_chunks(regions: Iterable[Region]) -> Iterator[tuple[int, bytes]]:
    """The data in chunks that split no string, each with its address."""
    for region in regions:
        if not region.is_only_code:
            for offset, chunk in region.contents.records():
                yield region.address + offset, chunk


def _segment_region(headers: Headers, load: Segment) -> Region:
    return Region(
        name="",
        address=load.address,
        contents=headers.window.part(load.offset, load.file_size, ""),
        executable="X" in load.permissions,
    )


def _is_program_content(section: Section) -> bool:
    if not section.allocated or not section.size or section.type not in _PROGRAM_TYPES:
        return False
    return not section.name.startswith(_UNWIND_AND_TRACING + _WITHOUT_HOST_ADDRESSES)
