"""Reads the ELF header and its two tables, and proves that all they describe lies in the file."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from elftools.elf.constants import SHN_INDICES
from elftools.elf.enums import ENUM_EI_CLASS, ENUM_EI_DATA

from binaudit.elf.tables.headers import Headers, Section, Segment, machine_name
from binaudit.elf.tables.records import ByteOrder, Layout, Records, records_for
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

# Stands for a number that is too large for its field in the header.
_SEE_FIRST_SECTION = SHN_INDICES.SHN_XINDEX
_EI_OSABI = 7
_FILE_TYPES = ("REL", "EXEC", "DYN", "CORE")
_BITS = {ENUM_EI_CLASS["ELFCLASS32"]: 32, ENUM_EI_CLASS["ELFCLASS64"]: 64}
_ORDERS: dict[int, ByteOrder] = {ENUM_EI_DATA["ELFDATA2LSB"]: "<", ENUM_EI_DATA["ELFDATA2MSB"]: ">"}
# The numbers of a `Segment` and of a `Section`, in their order there.
_SEGMENT_FIELDS = attrgetter("p_flags", "p_offset", "p_vaddr", "p_filesz", "p_memsz", "p_align")
_SECTION_FIELDS = attrgetter(
    "sh_flags", "sh_addr", "sh_offset", "sh_size", "sh_link", "sh_info", "sh_addralign"
)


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

    sections = tuple(_read_sections(window, header, records["Elf_Shdr"]))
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
        segments=tuple(_read_segments(window, header, records["Elf_Phdr"], segment_count)),
        sections=sections,
    )
    for section in sections:
        if section.offset + section.size > window.size:
            headers.contents(section)  # raises, unless the section takes no room in the file
    if headers.is_debug:  # its segments describe the file that it was split from
        return replace(headers, program_headers=range(0))
    for segment in headers.segments:
        if segment.type != "NULL":
            window.part(segment.offset, segment.file_size, f"the {segment.type} segment")
    return headers


def _read_rows(
    window: FileSlice, layout: Layout, offset: int, count: int, stated_size: int, what: str
) -> list[Any]:
    if count and stated_size != layout.size:
        raise InputError(
            f"damaged: each {what} claims {stated_size} bytes instead of {layout.size}"
        )
    return list(layout.read_all(window.read(offset, count * layout.size, f"the {what} table")))


def _read_segments(window: FileSlice, header: Any, layout: Layout, count: int) -> Iterator[Segment]:
    rows = _read_rows(window, layout, header.e_phoff, count, header.e_phentsize, "program header")
    for row in rows:
        yield Segment(layout.name_of("p_type", row.p_type), *_SEGMENT_FIELDS(row))


def _read_sections(window: FileSlice, header: Any, layout: Layout) -> Iterator[Section]:
    def first(count: int) -> list[Any]:
        offset, stated_size = header.e_shoff, header.e_shentsize
        return _read_rows(window, layout, offset, count, stated_size, "section header")

    # A count that is too large for the header is kept in the first section.
    rows = first(header.e_shnum or first(1)[0].sh_size) if header.e_shoff else []
    if not rows:
        return
    types = [layout.name_of("sh_type", row.sh_type) for row in rows]
    index = header.e_shstrndx
    if index == _SEE_FIRST_SECTION:
        index = rows[0].sh_link
    if index >= len(rows) or types[index] != "STRTAB":
        if not index and len(rows) == 1:
            return
        raise InputError("damaged: the header does not point to a table of section names")
    names = window.read(rows[index].sh_offset, rows[index].sh_size, "the table of section names")
    for row, type in zip(rows, types, strict=True):
        yield Section(_section_name(names, row.sh_name), type, *_SECTION_FIELDS(row))


def _section_name(names: bytes, offset: int) -> str:
    end = names.find(b"\0", offset)
    if end < 0:
        raise InputError("damaged: a section's name lies outside its string table")
    return decode(names[offset:end])
