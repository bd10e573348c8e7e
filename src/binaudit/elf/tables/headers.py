"""The ELF header, segments and sections, read lazily with pyelftools and checked against the file's size."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from elftools.elf.structs import ELFStructs

from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

PAGE = 4096
_SEE_FIRST_SECTION = 0xFFFF  # a count too large for its field in the header
_FILE_TYPES = ("ET_REL", "ET_EXEC", "ET_DYN", "ET_CORE")


class Segment(NamedTuple):
    type: str
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int

    @property
    def permissions(self) -> str:
        return "".join(letter for bit, letter in ((4, "R"), (2, "W"), (1, "X")) if self.flags & bit)

    def is_aligned_to(self, page: int) -> bool:
        return (self.address - self.offset) % page == 0


class Section(NamedTuple):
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
        return bool(self.flags & 2)

    @property
    def executable(self) -> bool:
        return bool(self.flags & 4)

    @property
    def compressed(self) -> bool:
        return bool(self.flags & 0x800)

    @property
    def in_file(self) -> bool:
        return self.type not in ("NOBITS", "NULL")

    def holds(self, address: int) -> bool:
        return (
            self.allocated and self.in_file and self.address <= address < self.address + self.size
        )


@dataclass(frozen=True)
class Headers:
    window: FileSlice
    machine: str
    type: str = ""  # empty for device code that is not ELF
    bits: int = 64
    order: Literal["<", ">"] = "<"
    flags: int = 0
    abi_version: int = 0
    program_headers: range = range(0)
    segments: tuple[Segment, ...] = ()
    sections: tuple[Section, ...] = ()

    @cached_property
    def loads(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == "LOAD"]

    def segment(self, type: str) -> Segment | None:
        """The last one, which is the one that the loader keeps."""
        return next((segment for segment in reversed(self.segments) if segment.type == type), None)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def sections_of(self, *types: str) -> list[Section]:
        return [section for section in self.sections if section.type in types]

    def contents(self, section: Section) -> FileSlice:
        size = section.size if section.in_file else 0
        return self.window.part(section.offset, size, f"section {section.name}")

    def at(self, address: int, what: str) -> FileSlice:
        """From a virtual address to the end of its segment."""
        for load in reversed(self.loads):
            if 0 <= (skip := address - load.address) < load.file_size:
                offset = load.offset + skip
                if not load.is_aligned_to(PAGE):
                    # No loader maps such a segment. Read on by the sections, so that `loadable` can say so.
                    holder = next((s for s in self.sections if s.holds(address)), None)
                    offset = holder.offset + address - holder.address if holder else offset
                return self.window.part(
                    offset, min(load.file_size - skip, self.window.size - offset), what
                )
        raise InputError(f"damaged: {what} is at address {address:#x}, which no segment loads")

    @cached_property
    def is_debug(self) -> bool:
        """A detached debug file describes the program's sections but holds none of their bytes."""
        program = [s for s in self.sections if s.allocated and s.type != "NOTE"]
        if not program:
            return not self.loads and any(s.name.startswith(".debug_") for s in self.sections)
        has_code = any(s.executable or s.name == ".dynamic" for s in program)
        return (
            has_code
            and not any(s.in_file and s.size for s in program)
            and any(
                s.size for s in program if not s.in_file and (s.executable or s.name == ".dynamic")
            )
        )


def string_at(table: bytes, offset: int, what: str) -> str:
    end = table.find(b"\0", offset) if offset < len(table) else -1
    if end < 0:
        raise InputError(f"damaged: {what} lies outside its string table")
    return decode(table[offset:end])


def read_headers(window: FileSlice) -> Headers:
    ident = window.read(0, 16, "the ELF header")
    if ident[:4] != b"\x7fELF" or ident[4] not in (1, 2) or ident[5] not in (1, 2):
        raise InputError("damaged: the ELF header has no valid magic number, class and byte order")
    bits, little = 32 * ident[4], ident[5] == 1
    layout = _structs(bits, little, None).Elf_Ehdr
    header = layout.parse(window.read(0, layout.sizeof(), "the ELF header"))
    if header.e_type not in _FILE_TYPES:
        raise InputError(f"damaged or unsupported: the ELF file type is {header.e_type}")
    structs = _structs(bits, little, header.e_machine)
    sections = _read_sections(window, header, structs.Elf_Shdr)
    count = (
        sections[0].info if header.e_phnum == _SEE_FIRST_SECTION and sections else header.e_phnum
    )
    rows = _rows(
        window, header.e_phoff, count, header.e_phentsize, structs.Elf_Phdr, "program header"
    )
    segments = tuple(
        Segment(_word(r.p_type), r.p_flags, r.p_offset, r.p_vaddr, r.p_filesz, r.p_memsz, r.p_align)
        for r in rows
    )
    headers = Headers(
        window,
        machine=_machine(_word(header.e_machine), bits, little),
        type=_word(header.e_type),
        bits=bits,
        order="<" if little else ">",
        flags=header.e_flags,
        abi_version=ident[8],
        program_headers=range(header.e_phoff, header.e_phoff + count * header.e_phentsize),
        segments=segments,
        sections=sections,
    )
    for section in sections:
        headers.contents(section)
    if headers.is_debug:  # its segments describe the file that it was split from
        return replace(headers, program_headers=range(0))
    for segment in segments:
        if segment.type != "NULL":
            window.part(segment.offset, segment.file_size, f"the {segment.type} segment")
    return headers


@cache
def _structs(bits: int, little: bool, machine: Any) -> Any:
    structs: Any = ELFStructs(little_endian=little, elfclass=bits)
    structs.create_basic_structs()
    if machine is not None:
        structs.create_advanced_structs(e_machine=machine)
    return structs


def _word(constant: str | int) -> str:
    """`PT_LOAD` as `LOAD`. pyelftools leaves a value that it has no name for as a number."""
    return constant.partition("_")[2] if isinstance(constant, str) else f"{constant:#x}"


def _rows(
    window: FileSlice, offset: int, count: int, size: int, layout: Any, what: str
) -> list[Any]:
    if count and size != layout.sizeof():
        raise InputError(f"damaged: each {what} claims {size} bytes instead of {layout.sizeof()}")
    table = window.read(offset, count * size, f"the {what} table")
    return [layout.parse(table[row * size : (row + 1) * size]) for row in range(count)]


def _read_sections(window: FileSlice, header: Any, layout: Any) -> tuple[Section, ...]:
    def rows(count: int) -> list[Any]:
        return _rows(window, header.e_shoff, count, header.e_shentsize, layout, "section header")

    if not header.e_shoff or not (table := rows(header.e_shnum or rows(1)[0].sh_size)):
        return ()
    index = table[0].sh_link if header.e_shstrndx == _SEE_FIRST_SECTION else header.e_shstrndx
    if index >= len(table) or table[index].sh_type != "SHT_STRTAB":
        if not index and len(table) == 1:
            return ()
        raise InputError("damaged: the header does not point to a table of section names")
    names = window.read(table[index].sh_offset, table[index].sh_size, "the table of section names")
    return tuple(
        Section(
            string_at(names, row.sh_name, "a section's name"),
            _word(row.sh_type),
            *(
                row.sh_flags,
                row.sh_addr,
                row.sh_offset,
                row.sh_size,
                row.sh_link,
                row.sh_info,
                row.sh_addralign,
            ),
        )
        for row in table
    )


def _machine(name: str, bits: int, little: bool) -> str:
    """The names that `uname -m` and wheel tags use."""
    wide = bits == 64
    return {
        "386": "i686",
        "X86_64": "x86_64" if wide else "x32",
        "AARCH64": "aarch64" if little else "aarch64_be",
        "ARM": "armv7l" if little else "armeb",
        "PPC64": "ppc64le" if little else "ppc64",
        "S390": "s390x" if wide else "s390",
        "RISCV": f"riscv{bits}",
        "LOONGARCH": f"loongarch{bits}",
        "MIPS": f"mips{'64' if wide else ''}{'el' if little else ''}",
        "SPARCV9": "sparc64",
        "68K": "m68k",
        "PARISC": "hppa",
    }.get(name, name.lower())
