"""The ELF header, segments and sections, checked against the file's size."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from elftools.elf.constants import P_FLAGS, SH_FLAGS, SHN_INDICES
from elftools.elf.enums import ENUM_EI_CLASS, ENUM_EI_DATA

from binaudit.elf.tables.records import ByteOrder, Layout, Records, records_for
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

PAGE = 4096
# Stands for a number that is too large for its field in the header.
_SEE_FIRST_SECTION = SHN_INDICES.SHN_XINDEX
_EI_OSABI = 7
_FILE_TYPES = ("REL", "EXEC", "DYN", "CORE")
_BITS = {ENUM_EI_CLASS["ELFCLASS32"]: 32, ENUM_EI_CLASS["ELFCLASS64"]: 64}
_ORDERS: dict[int, ByteOrder] = {ENUM_EI_DATA["ELFDATA2LSB"]: "<", ENUM_EI_DATA["ELFDATA2MSB"]: ">"}
_PERMISSIONS = {"R": P_FLAGS.PF_R, "W": P_FLAGS.PF_W, "X": P_FLAGS.PF_X}


@lru_cache
def _permissions(flags: int) -> str:
    return "".join(letter for letter, bit in _PERMISSIONS.items() if flags & bit)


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
        return _permissions(self.flags)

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


def read_header(window: FileSlice) -> tuple[Any, Records]:
    """The ELF header, and the layouts of the file's other records."""
    identity = window.read(0, 16, "the ELF header")
    word_size, byte_order = identity[len(magic.ELF) :][:2]
    if not identity.startswith(magic.ELF) or word_size not in _BITS or byte_order not in _ORDERS:
        raise InputError("damaged: the ELF header has no valid magic number, class and byte order")
    bits, order = _BITS[word_size], _ORDERS[byte_order]
    layout = records_for(bits, order)["Elf_Ehdr"]
    header = layout.read(window.read(0, layout.size, "the ELF header"))
    return header, records_for(bits, order, layout.constant("e_machine", header.e_machine))


def read_headers(window: FileSlice) -> Headers:
    header, records = read_header(window)
    layout, bits, order = records["Elf_Ehdr"], records.bits, records.order
    file_type = layout.name_of("e_type", header.e_type)
    if file_type not in _FILE_TYPES:
        stated = layout.constant("e_type", header.e_type) or header.e_type
        raise InputError(f"damaged or unsupported: the ELF file type is {stated}")

    sections = _read_sections(window, header, records["Elf_Shdr"])
    segment_count = header.e_phnum
    if segment_count == _SEE_FIRST_SECTION and sections:
        segment_count = sections[0].info
    headers = Headers(
        window=window,
        machine=machine_name(layout.name_of("e_machine", header.e_machine), bits, order),
        type=file_type,
        bits=bits,
        order=order,
        flags=header.e_flags,
        os_abi=header.e_ident[_EI_OSABI],
        abi_version=header.e_ident[_EI_OSABI + 1],
        entry=header.e_entry,
        program_headers=range(header.e_phoff, header.e_phoff + segment_count * header.e_phentsize),
        section_headers=range(header.e_shoff, header.e_shoff + len(sections) * header.e_shentsize),
        segments=_read_segments(window, header, records["Elf_Phdr"], segment_count),
        sections=sections,
    )
    _require_sections_in_file(headers)
    if headers.is_debug:  # its segments describe the file that it was split from
        return replace(headers, program_headers=range(0))
    _require_segments_in_file(headers)
    return headers


def _require_sections_in_file(headers: Headers) -> None:
    for section in headers.sections:
        if section.offset + section.size > headers.window.size:
            headers.contents(section)  # raises, unless the section takes no room in the file


def _require_segments_in_file(headers: Headers) -> None:
    for segment in headers.segments:
        if segment.type != "NULL":
            headers.window.part(segment.offset, segment.file_size, f"the {segment.type} segment")


def _read_columns(
    window: FileSlice, layout: Layout, *, offset: int, count: int, stated_size: int, what: str
) -> Any:
    if count and stated_size != layout.size:
        raise InputError(
            f"damaged: each {what} claims {stated_size} bytes instead of {layout.size}"
        )
    return layout.columns(window.read(offset, count * layout.size, f"the {what} table"))


def _read_segments(
    window: FileSlice, header: Any, layout: Layout, count: int
) -> tuple[Segment, ...]:
    table = _read_columns(
        window,
        layout,
        offset=header.e_phoff,
        count=count,
        stated_size=header.e_phentsize,
        what="program header",
    )
    segments = map(
        Segment,
        [layout.name_of("p_type", type) for type in table.p_type],
        table.p_flags,
        table.p_offset,
        table.p_vaddr,
        table.p_filesz,
        table.p_memsz,
        table.p_align,
    )
    return tuple(segments)


def _read_section_columns(window: FileSlice, header: Any, layout: Layout) -> Any:
    def first(count: int) -> Any:
        return _read_columns(
            window,
            layout,
            offset=header.e_shoff,
            count=count,
            stated_size=header.e_shentsize,
            what="section header",
        )

    if not header.e_shoff:
        return first(0)
    # A count that is too large for the header is kept in the first section.
    return first(header.e_shnum or first(1).sh_size[0])


def _read_sections(window: FileSlice, header: Any, layout: Layout) -> tuple[Section, ...]:
    table = _read_section_columns(window, header, layout)
    types = [layout.name_of("sh_type", type) for type in table.sh_type]
    if not types:
        return ()
    index = header.e_shstrndx
    if index == _SEE_FIRST_SECTION:
        index = table.sh_link[0]
    if index >= len(types) or types[index] != "STRTAB":
        if not index and len(types) == 1:
            return ()
        raise InputError("damaged: the header does not point to a table of section names")
    names = window.read(table.sh_offset[index], table.sh_size[index], "the table of section names")
    sections = map(
        Section,
        [_section_name(names, offset) for offset in table.sh_name],
        types,
        table.sh_flags,
        table.sh_addr,
        table.sh_offset,
        table.sh_size,
        table.sh_link,
        table.sh_info,
        table.sh_addralign,
    )
    return tuple(sections)


def _section_name(names: bytes, offset: int) -> str:
    end = names.find(b"\0", offset)
    if end < 0:
        raise InputError("damaged: a section's name lies outside its string table")
    return decode(names[offset:end])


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
