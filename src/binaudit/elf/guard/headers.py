"""Reads the ELF header and its two tables, and proves that all they describe lies in the file."""

from dataclasses import replace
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
