"""Relocation tables, as plain numbers.

They are streamed with pyelftools' records, because LIEF holds every row in memory, stops at three
million, and fills a packed table that is cut short with zeros.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from elftools.elf import enums

from binaudit.elf.tables.dynamic import Dynamic
from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.packed import unpack_android, unpack_relative
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

# By the start of a machine's name.
_COPY = {
    "x86_64": enums.ENUM_RELOC_TYPE_x64["R_X86_64_COPY"],
    "x32": enums.ENUM_RELOC_TYPE_x64["R_X86_64_COPY"],
    "i686": enums.ENUM_RELOC_TYPE_i386["R_386_COPY"],
    "aarch64": enums.ENUM_RELOC_TYPE_AARCH64["R_AARCH64_COPY"],
    "arm": enums.ENUM_RELOC_TYPE_ARM["R_ARM_COPY"],
    "ppc": enums.ENUM_RELOC_TYPE_PPC["R_PPC_COPY"],
    "s390": enums.ENUM_RELOC_TYPE_S390X["R_390_COPY"],
    "loongarch": enums.ENUM_RELOC_TYPE_LOONGARCH["R_LARCH_COPY"],
    "mips": enums.ENUM_RELOC_TYPE_MIPS["R_MIPS_COPY"],
    # pyelftools has no names for the rest. The numbers are from each processor's ELF ABI.
    "riscv": 4,
    "sparc": 19,
    "m68k": 19,
    "sh": 162,
    "alpha": 24,
    "hppa": 128,
}
# The types that ask for a variable's fixed distance from the thread pointer.
THREAD_OFFSET = {
    "x86_64": (enums.ENUM_RELOC_TYPE_x64["R_X86_64_TPOFF64"],),
    "i686": (
        enums.ENUM_RELOC_TYPE_i386["R_386_TLS_TPOFF"],
        enums.ENUM_RELOC_TYPE_i386["R_386_TLS_TPOFF32"],
    ),
    "aarch64": (enums.ENUM_RELOC_TYPE_AARCH64["R_AARCH64_TLS_TPREL64"],),
    "armv7l": (enums.ENUM_RELOC_TYPE_ARM["R_ARM_TLS_TPOFF32"],),
    "s390x": (enums.ENUM_RELOC_TYPE_S390X["R_390_TLS_TPOFF"],),
}
# IRELATIVE: the loader calls a function of the file to choose the address.
INDIRECT = {
    "x86_64": 37,
    "i686": 42,
    "aarch64": 1032,
    "armv7l": 160,
    "ppc64le": 248,
    "s390x": 61,
    "riscv64": 58,
    "loongarch64": 12,
}
# The tag of each table, and the tag of its size.
_PLAIN_TABLES = {Tag.RELA: Tag.RELASZ, Tag.REL: Tag.RELSZ, Tag.JMPREL: Tag.PLTRELSZ}
_PACKED_TABLES = {Tag.ANDROID_RELA: Tag.ANDROID_RELASZ, Tag.ANDROID_REL: Tag.ANDROID_RELSZ}
_RELATIVE_TABLES = {Tag.RELR: Tag.RELRSZ, Tag.ANDROID_RELR: Tag.ANDROID_RELRSZ}
_ROWS_AT_ONCE = 1 << 15


class Relocation(NamedTuple):
    address: int
    type: int
    symbol: int  # its number in the symbol table
    addend: int  # 0 if the table has none


def copy_type(machine: str) -> int | None:
    for prefix, number in _COPY.items():
        if machine.startswith(prefix):
            return number
    return None


def dynamic_tables(dynamic: Dynamic) -> Iterator[tuple[FileSlice, bool]]:
    """Each plain table that the loader applies, and whether its rows have addends."""
    for tag, size_tag in _PLAIN_TABLES.items():
        size = dynamic.values.get(size_tag)
        if size:
            row_format = dynamic.values.get(Tag.PLTREL) if tag == Tag.JMPREL else tag
            yield dynamic.table(tag, size), row_format == Tag.RELA


def dynamic_relocations(dynamic: Dynamic) -> Iterator[Relocation]:
    """The plain tables and Android's packed ones. For RELR, see `relative_addresses`."""
    for table, has_addends in dynamic_tables(dynamic):
        yield from _plain_relocations(dynamic.headers, table, has_addends=has_addends)
    yield from packed_relocations(dynamic)


def plt_relocations(dynamic: Dynamic) -> Iterator[Relocation]:
    if size := dynamic.values.get(Tag.PLTRELSZ):
        has_addends = dynamic.values.get(Tag.PLTREL) == Tag.RELA
        table = dynamic.table(Tag.JMPREL, size)
        yield from _plain_relocations(dynamic.headers, table, has_addends=has_addends)


def section_relocations(headers: Headers, section: Section) -> Iterator[Relocation]:
    """The rows of a REL or RELA section, as an object file has them."""
    table = headers.contents(section)
    return _plain_relocations(headers, table, has_addends=section.type == "RELA")


def packed_relocations(dynamic: Dynamic) -> Iterator[Relocation]:
    """The rows of DT_ANDROID_RELA and DT_ANDROID_REL."""
    headers = dynamic.headers
    for table in _sized_tables(dynamic, _PACKED_TABLES):
        rows = unpack_android(table, bits=headers.bits, most=_word_count(headers))
        yield from _relocations(headers, rows)


def relative_addresses(dynamic: Dynamic) -> Iterator[int]:
    """The places that DT_RELR and DT_ANDROID_RELR relocate. Each holds its own addend."""
    headers = dynamic.headers
    for table in _sized_tables(dynamic, _RELATIVE_TABLES):
        _require_whole_rows(len(table), headers.records.word_size)
        yield from unpack_relative(headers.records, table, most=_word_count(headers))


def _sized_tables(dynamic: Dynamic, size_tags: dict[Tag, Tag]) -> Iterator[bytes]:
    for tag, size_tag in size_tags.items():
        if tag in dynamic and size_tag not in dynamic:
            raise InputError(f"damaged: the dynamic segment has no DT_{size_tag.name}")
        size = dynamic.values.get(size_tag)
        if size:
            yield dynamic.table(tag, size).read_all()


def _word_count(headers: Headers) -> int:
    """A relocation changes a word of the file, so there cannot be more relocations than this."""
    return headers.window.size // headers.records.word_size


def _require_whole_rows(table_size: int, row_size: int) -> None:
    if table_size % row_size:
        raise InputError("damaged: a relocation table ends in the middle of an entry")


def _plain_relocations(
    headers: Headers, table: FileSlice, *, has_addends: bool
) -> Iterator[Relocation]:
    layout = headers.records["Elf_Rela" if has_addends else "Elf_Rel"]
    _require_whole_rows(table.size, layout.size)
    for chunk in table.pieces(layout.size * _ROWS_AT_ONCE):
        addresses = layout.column(chunk, "r_offset")
        infos = layout.column(chunk, "r_info")
        addends = layout.column(chunk, "r_addend") if has_addends else [0] * len(addresses)
        yield from _relocations(headers, zip(addresses, infos, addends, strict=True))


def _relocations(headers: Headers, rows: Iterable[tuple[int, int, int]]) -> Iterator[Relocation]:
    """Splits the info of each row into a symbol and a type."""
    type_bits = 32 if headers.bits == 64 else 8
    type_mask = (1 << type_bits) - 1
    has_symbol_first = headers.machine == "mips64el"
    for address, info, addend in rows:
        if has_symbol_first:  # in the low half, with the type in the top byte
            symbol, type = info & type_mask, info >> 56
        else:
            symbol, type = info >> type_bits, info & type_mask
        yield Relocation(address=address, type=type, symbol=symbol, addend=addend)
