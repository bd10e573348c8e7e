"""Has LIEF decode tables that were already located, and proves that every row came back."""

import io
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache

from elftools.common.construct_utils import SLEB128
from elftools.construct import ConstructError

from binaudit.elf.tables.image import image_of_entries, image_of_symbols, image_of_tables
from binaudit.elf.tables.lief_process import decoder
from binaudit.elf.tables.records import Records
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from binaudit.names.encoding import decode

SymbolRow = tuple[str | bytes, int, int, int, int, int]  # name, info, other, section, value, size

_ENTRIES_AT_ONCE = 500  # LIEF stops at 1,000
_PACKED_MAGIC = b"APS2"

# Many files of one system have the very same table, and each call waits for another process.
_remembered_entries = lru_cache(maxsize=256)(decoder.decode_entries)
_LARGEST_REMEMBERED = 8192  # an image of entries is never much larger


@dataclass(frozen=True, kw_only=True, slots=True)
class Version:
    index: int  # the number by which symbols name it
    name: str
    library: str = ""  # empty for a version that this file defines
    is_weak: bool = False  # of a needed one: the loader goes on without it


@dataclass(frozen=True, kw_only=True)
class VersionTable:
    data: bytes = b""
    length: int = 0  # of its main chain: libraries, or definitions
    versions: int = 0


@dataclass(frozen=True, kw_only=True)
class Versions:
    needed: Sequence[Version]
    defined: Sequence[Version]


def decode_entries(records: Records, table: bytes) -> list[tuple[int, int]]:
    """The tag and value of each dynamic entry. `table` stops before the end mark."""
    size = records["Elf_Dyn"].size
    entries = []
    for start in range(0, len(table), _ENTRIES_AT_ONCE * size):
        image = image_of_entries(records, table[start : start + _ENTRIES_AT_ONCE * size])
        entries += _remembered_entries(image)[:-1]
    _require_all(entries, len(table) // size, "dynamic entries")
    return entries


def decode_versions(
    records: Records, *, needs: VersionTable, definitions: VersionTable, strings: bytes
) -> Versions:
    is_small = len(needs.data) + len(definitions.data) + len(strings) <= _LARGEST_REMEMBERED
    read = _remembered_versions if is_small else _versions
    return read(records, needs, definitions, strings)


def _versions(
    records: Records, needs: VersionTable, definitions: VersionTable, strings: bytes
) -> Versions:
    image = image_of_tables(
        records,
        tables={Tag.VERNEED: needs.data, Tag.VERDEF: definitions.data, Tag.STRTAB: strings},
        values={Tag.VERNEEDNUM: needs.length, Tag.VERDEFNUM: definitions.length},
    )
    need_rows, definition_rows = decoder.decode_versions(image)
    _require_all(need_rows, needs.versions, "needed versions")
    _require_all(definition_rows, definitions.versions, "defined versions")
    needed = [
        Version(index=index, name=_text(name), library=_text(library))
        for index, name, library in need_rows
    ]
    defined = [Version(index=index, name=_text(name)) for index, name in definition_rows]
    return Versions(needed=needed, defined=defined)


_remembered_versions = lru_cache(maxsize=256)(_versions)


def decode_symbols(records: Records, table: bytes, strings: bytes) -> list[SymbolRow]:
    """LIEF stops at a million symbols, so `table` must be shorter."""
    if not table:
        return []
    image = image_of_symbols(records, table, strings)
    rows = decoder.decode_symbols(image)
    _require_all(rows, len(table) // records["Elf_Sym"].size, "symbols")
    return rows


def decode_packed(records: Records, table: bytes, *, most: int) -> list[tuple[int, int, int]]:
    """The address, info and addend of each row of a table in Android's packed format."""
    count = _packed_count(table)
    _require_at_most(count, most)

    def rows_before(padding: bytes) -> list[tuple[int, int, int]]:
        padded = table + padding
        image = image_of_tables(
            records, tables={Tag.ANDROID_RELA: padded}, values={Tag.ANDROID_RELASZ: len(padded)}
        )
        rows = decoder.decode_packed_relocations(image)
        _require_all(rows, count, "packed relocations")
        return rows

    # LIEF fills a last row that is cut short with zeros. So the table is decoded twice, with a
    # different byte after it: only a row that is cut short takes that byte in, and changes.
    last = rows_before(b"\x7f")[-1:]
    rows = rows_before(b"\0")
    if rows[-1:] != last:
        raise InputError("damaged: a relocation table ends in the middle of an entry")
    return rows


def decode_relative(records: Records, table: bytes, *, most: int) -> list[int]:
    """The addresses in a RELR table. An even word is one address; an odd word is a bitmap."""
    count = 0
    for word in records.words(table):
        count += (word >> 1).bit_count() if word & 1 else 1
    _require_at_most(count, most)
    image = image_of_tables(records, tables={Tag.RELR: table}, values={Tag.RELRSZ: len(table)})
    addresses = decoder.decode_relative_addresses(image)
    _require_all(addresses, count, "packed relocations")
    return addresses


def _packed_count(table: bytes) -> int:
    stream = io.BytesIO(table)
    if stream.read(len(_PACKED_MAGIC)) != _PACKED_MAGIC:
        raise InputError("damaged or unsupported: the packed relocations are not in APS2 format")
    try:
        count: int = SLEB128("count").parse_stream(stream)
    except ConstructError:
        raise InputError("damaged: a relocation table ends in the middle of an entry") from None
    return count


def _require_at_most(count: int, most: int) -> None:
    """A few bytes can claim billions of relocations, and LIEF would make them all."""
    if not 0 <= count <= most:
        raise InputError("damaged: there are more packed relocations than the file has room for")


def _require_all(rows: Sized, expected: int, what: str) -> None:
    if len(rows) != expected:
        raise InputError(f"damaged: only {len(rows)} of {expected} {what} could be read")


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else decode(name)
