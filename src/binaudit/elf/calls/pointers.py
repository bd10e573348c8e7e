"""Pointers in a linked file: the relocations that make them, and addresses stored as they are."""

from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from binaudit.elf.calls.arrays import at_every_byte, positions_in
from binaudit.elf.calls.code import Hit
from binaudit.elf.calls.regions import Region
from binaudit.elf.facts import Facts
from binaudit.elf.tables.dynamic import Tag
from binaudit.elf.tables.relocations import dynamic_tables
from binaudit.io.file_slice import FileSlice

RelocationRows = NDArray[np.void]

_ELF64_RELA = np.dtype([("address", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_ROWS_AT_A_TIME = 1 << 16
_POINTER_SIZE = 8
_WORDS_IN_BITMAP = 63


def find_pointers(
    facts: Facts, regions: Sequence[Region], targets: Set[int], symbol_targets: Mapping[int, int]
) -> Iterator[Hit]:
    """`symbol_targets` gives the target that each dynamic symbol's number stands for."""
    for table in _tables_with_addends(facts):
        for rows in relocation_rows(table):
            yield from _relocated_to_symbols(rows, symbol_targets)
            yield from _relocated_to_addresses(rows, targets)
    if facts.headers.type == "EXEC":
        yield from _stored_addresses(facts, regions, targets)
    elif Tag.RELR in facts.dynamic:
        # In position-independent code a number is an address only if it is relocated.
        stored = list(_stored_addresses(facts, regions, targets))
        if stored:
            table = facts.dynamic.table(Tag.RELR, facts.dynamic.values.get(Tag.RELRSZ, 0))
            relocated = set(_packed_addresses(table))
            yield from (pointer for pointer in stored if pointer.site in relocated)


def relocation_rows(table: FileSlice) -> Iterator[RelocationRows]:
    """A table that has addends, many rows at a time."""
    for chunk in table.pieces(_ELF64_RELA.itemsize * _ROWS_AT_A_TIME):
        yield np.frombuffer(chunk, _ELF64_RELA, len(chunk) // _ELF64_RELA.itemsize)


def _tables_with_addends(facts: Facts) -> list[FileSlice]:
    tables = [table for table, has_addends in dynamic_tables(facts.dynamic) if has_addends]
    if tables:
        return tables
    # A static program has no dynamic segment, but applies a few relocations to itself.
    headers = facts.headers
    sections = headers.sections_of("RELA")
    return [headers.contents(section) for section in sections if section.allocated]


def _relocated_to_symbols(rows: RelocationRows, symbol_targets: Mapping[int, int]) -> Iterator[Hit]:
    for row in rows[positions_in(rows["symbol"], symbol_targets)]:
        yield Hit(site=int(row["address"]), target=symbol_targets[int(row["symbol"])])


def _relocated_to_addresses(rows: RelocationRows, targets: Set[int]) -> Iterator[Hit]:
    """The addend of a relocation that names no symbol is an address in the file itself."""
    for row in rows[positions_in(rows["addend"], targets)]:
        if not row["symbol"]:
            yield Hit(site=int(row["address"]), target=int(row["addend"]))


def _stored_addresses(facts: Facts, regions: Sequence[Region], targets: Set[int]) -> Iterator[Hit]:
    if not targets:
        return
    code_holds_addresses = facts.machine == "aarch64"  # in its literal pools
    for region in regions:
        if region.is_only_code and not code_holds_addresses:
            continue
        for offset, chunk in region.contents.chunks(overlap=_POINTER_SIZE - 1):
            base = region.address + offset
            values = at_every_byte(chunk, "<i8")
            for position in positions_in(values, targets):
                yield Hit(site=base + int(position), target=int(values[position]))


def _packed_addresses(table: FileSlice) -> Iterator[int]:
    """DT_RELR: an even entry is an address, and an odd one a bitmap of the words after it."""
    address = 0
    for entry in np.frombuffer(table.read_all(), "<u8", table.size // _POINTER_SIZE).tolist():
        if not entry & 1:
            yield entry
            address = entry + _POINTER_SIZE
            continue
        for word in range(_WORDS_IN_BITMAP):
            if entry >> (word + 1) & 1:
                yield address + _POINTER_SIZE * word
        address += _POINTER_SIZE * _WORDS_IN_BITMAP
