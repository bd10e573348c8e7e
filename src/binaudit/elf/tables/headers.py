"""The ELF header, segments and sections."""

from dataclasses import dataclass
from functools import cached_property

from elftools.elf.constants import P_FLAGS, SH_FLAGS

from binaudit.elf.tables.records import ByteOrder, Records, records_for
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

PAGE = 4096
_PERMISSIONS = {"R": P_FLAGS.PF_R, "W": P_FLAGS.PF_W, "X": P_FLAGS.PF_X}


# These two are not frozen and take no keywords, which would triple the cost of making them.
@dataclass(slots=True)
class Segment:
    type: str
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int

    @property
    def permissions(self) -> str:
        return "".join(letter for letter, bit in _PERMISSIONS.items() if self.flags & bit)

    def is_aligned_to(self, page: int) -> bool:
        return (self.address - self.offset) % page == 0


@dataclass(slots=True)
class Section:
    name: str
    type: str
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    align: int = 0

    @property
    def allocated(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC)

    @property
    def executable(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)

    @property
    def compressed(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_COMPRESSED)

    @property
    def in_file(self) -> bool:
        return self.type not in ("NOBITS", "NULL")

    def holds(self, address: int) -> bool:
        return self.allocated and self.in_file and 0 <= address - self.address < self.size


@dataclass(frozen=True, kw_only=True)
class Headers:
    window: FileSlice
    machine: str
    type: str = ""  # empty for device code that is not ELF
    bits: int = 64
    order: ByteOrder = "<"
    flags: int = 0
    os_abi: int = 0
    abi_version: int = 0
    entry: int = 0
    program_headers: range = range(0)
    section_headers: range = range(0)
    segments: tuple[Segment, ...] = ()
    sections: tuple[Section, ...] = ()

    @cached_property
    def records(self) -> Records:
        return records_for(self.bits, self.order)

    @cached_property
    def loads(self) -> list[Segment]:
        return self.segments_of("LOAD")

    def segment(self, type: str) -> Segment | None:
        """The last one, which is the one that the loader keeps."""
        segments = self.segments_of(type)
        return segments[-1] if segments else None

    def segments_of(self, type: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == type]

    def section(self, name: str) -> Section | None:
        for section in self.sections:
            if section.name == name:
                return section
        return None

    def sections_of(self, *types: str) -> list[Section]:
        return [section for section in self.sections if section.type in types]

    def contents(self, section: Section) -> FileSlice:
        size = section.size if section.in_file else 0
        return self.window.part(section.offset, size, f"section {section.name}")

    def at(self, address: int, what: str) -> FileSlice:
        """From a virtual address to the end of its segment."""
        for load in reversed(self.loads):
            distance = address - load.address
            if 0 <= distance < load.file_size:
                offset = self._offset_of(address, load)
                size = min(load.file_size - distance, self.window.size - offset)
                return self.window.part(offset, size, what)
        raise InputError(f"damaged: {what} is at address {address:#x}, which no segment loads")

    def _offset_of(self, address: int, load: Segment) -> int:
        if not load.is_aligned_to(PAGE):
            # No loader maps such a segment. The sections still lead to the tables, so that the
            # file is read and `loadable` can report the segment.
            for section in self.sections:
                if section.holds(address):
                    return section.offset + address - section.address
        return load.offset + address - load.address

    @property
    def end(self) -> int:
        """An ELF file does not state its size: it ends where the last of its parts does."""
        ends = [self.program_headers.stop, self.section_headers.stop]
        ends += [section.offset + section.size for section in self.sections if section.in_file]
        ends += [one.offset + one.file_size for one in self.segments if one.type != "NULL"]
        return max(ends)

    @cached_property
    def is_debug(self) -> bool:
        """A detached debug file describes the program's sections but holds none of their bytes."""
        describes_program = describes_code = False
        for section in self.sections:
            if not section.allocated or section.type == "NOTE":
                continue
            if section.in_file and section.size:
                return False
            describes_program = True
            if section.size and (section.executable or section.name == ".dynamic"):
                describes_code = True
        if describes_program:
            return describes_code
        return not self.loads and any(s.name.startswith(".debug_") for s in self.sections)


def machine_name(name: str, bits: int, order: ByteOrder) -> str:
    """The names that `uname -m` and wheel tags use."""
    by_word_size = {
        "X86_64": {64: "x86_64", 32: "x32"},
        "S390": {64: "s390x", 32: "s390"},
        "RISCV": {64: "riscv64", 32: "riscv32"},
        "LOONGARCH": {64: "loongarch64", 32: "loongarch32"},
    }
    by_byte_order = {
        "AARCH64": {"<": "aarch64", ">": "aarch64_be"},
        "ARM": {"<": "armv7l", ">": "armeb"},
        "PPC64": {"<": "ppc64le", ">": "ppc64"},
    }
    renamed = {"386": "i686", "SPARCV9": "sparc64", "68K": "m68k", "PARISC": "hppa"}
    if name in by_word_size:
        return by_word_size[name][bits]
    if name in by_byte_order:
        return by_byte_order[name][order]
    if name == "MIPS":
        family = "mips64" if bits == 64 else "mips"
        return f"{family}el" if order == "<" else family
    return renamed.get(name, name.lower())
