"""A large file without its code and data, since LIEF copies all that it is given.

The headers stay, and still describe the whole file. The tables that LIEF reads follow them. Extra
headers lead it there: segments before the file's own, and a last section for the sections' names.
"""

from typing import NamedTuple

from elftools.elf.enums import ENUM_P_TYPE_BASE

from binaudit.elf.guard.examine import Expected
from binaudit.elf.tables.dynamic import Tag
from binaudit.io.file_slice import FileSlice, MemorySlice

DYNAMIC_TABLES = (
    Tag.SYMTAB,
    Tag.STRTAB,
    Tag.HASH,
    Tag.GNU_HASH,
    Tag.VERSYM,
    Tag.VERNEED,
    Tag.VERDEF,
)
_LONGEST_VERSION_TABLE = 1 << 20
_MOST_HEADERS = 9000  # with more of a kind, ours could take LIEF past its limit


class _ExtraSegment(NamedTuple):
    type: str
    address: int
    table: FileSlice


def without_bulk(expected: Expected) -> list[FileSlice]:
    """The parts to read one after the other."""
    headers = expected.headers
    file, records = headers.window, headers.records
    header_layout, segment_layout, section_layout = (
        records[name] for name in ("Elf_Ehdr", "Elf_Phdr", "Elf_Shdr")
    )
    header = header_layout.read(file.read(0, header_layout.size))
    parts = [file.part(0, header_layout.size, "the ELF header")]

    def append(part: FileSlice) -> int:
        offset = sum(earlier.size for earlier in parts)
        parts.append(part)
        return offset

    segments = b""
    for type, address, table in _dynamic_tables(expected):
        segments += segment_layout.pack(
            p_type=ENUM_P_TYPE_BASE[type],
            p_offset=append(table),
            p_vaddr=address,
            p_filesz=table.size,
            p_memsz=table.size,
        )
    if len(headers.segments) < _MOST_HEADERS:
        segments += file.read(header.e_phoff, len(headers.segments) * segment_layout.size)

    sections = b""
    if header.e_shstrndx < len(headers.sections) < _MOST_HEADERS:
        names = headers.contents(headers.sections[header.e_shstrndx])
        sections += file.read(header.e_shoff, len(headers.sections) * section_layout.size)
        sections += section_layout.pack(sh_offset=append(names), sh_size=names.size)

    section_count = len(sections) // section_layout.size
    new_header = header._replace(
        e_phoff=append(MemorySlice.of(segments)),
        e_phnum=len(segments) // segment_layout.size,
        e_shoff=append(MemorySlice.of(sections)),
        e_shnum=section_count,
        e_shstrndx=max(0, section_count - 1),
    )
    return [MemorySlice.of(header_layout.pack(**new_header._asdict())), *parts[1:]]


def _dynamic_tables(expected: Expected) -> list[_ExtraSegment]:
    dynamic, headers = expected.dynamic, expected.headers
    segment = headers.segment("DYNAMIC")
    if segment is None or Tag.SYMTAB not in dynamic:
        return []
    entries = headers.at(segment.address, "the dynamic segment")
    # At an address that nothing loads, LIEF goes by the segment's offset.
    nowhere = (1 << headers.bits) - 1
    first = _ExtraSegment("PT_DYNAMIC", nowhere, _start_of(entries, segment.file_size))

    # Only the strings have a stated size. No other table needs more than this.
    enough = expected.symbol_count * headers.records["Elf_Sym"].size + _LONGEST_VERSION_TABLE
    loads = []
    for tag in filter(dynamic.__contains__, DYNAMIC_TABLES):
        table = dynamic.strings if tag == Tag.STRTAB else _start_of(dynamic.table(tag), enough)
        loads.append(_ExtraSegment("PT_LOAD", dynamic.values[tag], table))
    # They overlap, and LIEF takes the first that fits: that must be the table's own.
    loads.sort(key=lambda load: (load.address, load.table.size), reverse=True)
    return [first, *loads]


def _start_of(table: FileSlice, size: int) -> FileSlice:
    return table.part(0, min(size, table.size), "a table")
