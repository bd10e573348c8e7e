"""Pointers in a linked file: the relocations that make them, and addresses stored as they are."""

from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from binaudit.code.calls.arrays import at_every_byte, positions_in
from binaudit.code.calls.code import Hit
from binaudit.code.regions import Region
from binaudit.elf.facts import Facts
from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.relocations import dynamic_relocations, dynamic_tables, relative_addresses
from binaudit.io.file_slice import FileSlice

RelocationRows = NDArray[np.void]

_ELF64_RELA = np.dtype([("address", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_ROWS_AT_A_TIME = 1 << 16
_POINTER_SIZE = 8
_RELATIVE_TABLES = (Tag.RELR, Tag.ANDROID_RELR)


def find_pointers(
    facts: Facts, regions: Sequence[Region], targets: Set[int], symbol_targets: Mapping[int, int]
) -> Iterator[Hit]:
    """`symbol_targets` gives the target that each dynamic symbol's number stands for."""
    dynamic = facts.dynamic
    if _needs_reading_by_row(dynamic):
        yield from _relocated_by_row(dynamic, targets, symbol_targets)
    else:
        for table in _plain_tables(facts):
            for rows in relocation_rows(table):
                yield from _relocated_to_symbols(rows, symbol_targets)
                yield from _relocated_to_addresses(rows, targets)
    if facts.headers.type == "EXEC":
        yield from _stored_addresses(facts, regions, targets)
    elif _has_rows_without_addends(dynamic) or any(tag in dynamic for tag in _RELATIVE_TABLES):
        # In position-independent code a number is an address only if it is relocated.
        stored = list(_stored_addresses(facts, regions, targets))
        if stored:
            relocated = _sites_that_hold_their_addend(dynamic)
            yield from (pointer for pointer in stored if pointer.site in relocated)


def relocation_rows(table: FileSlice) -> Iterator[RelocationRows]:
    """A table that has addends, many rows at a time."""
    for chunk in table.pieces(_ELF64_RELA.itemsize * _ROWS_AT_A_TIME):
        yield np.frombuffer(chunk, _ELF64_RELA, len(chunk) // _ELF64_RELA.itemsize)


def _needs_reading_by_row(dynamic: Dynamic) -> bool:
    """Only the usual kind of table, plain and with addends, is searched as an array."""
    return _has_rows_without_addends(dynamic) or Tag.ANDROID_RELA in dynamic


def _has_rows_without_addends(dynamic: Dynamic) -> bool:
    if Tag.ANDROID_REL in dynamic:
        return True
    return not all(has_addends for _, has_addends in dynamic_tables(dynamic))


def _relocated_by_row(
    dynamic: Dynamic, targets: Set[int], symbol_targets: Mapping[int, int]
) -> Iterator[Hit]:
    for relocation in dynamic_relocations(dynamic):
        if relocation.symbol in symbol_targets:
            yield Hit(site=relocation.address, target=symbol_targets[relocation.symbol])
        elif not relocation.symbol and relocation.addend in targets:
            yield Hit(site=relocation.address, target=relocation.addend)


def _sites_that_hold_their_addend(dynamic: Dynamic) -> set[int]:
    """The places where the loader adds the file's load address to what is stored there."""
    sites = set(relative_addresses(dynamic))
    if _has_rows_without_addends(dynamic):
        sites.update(row.address for row in dynamic_relocations(dynamic) if not row.symbol)
    return sites


def _plain_tables(facts: Facts) -> list[FileSlice]:
    tables = [table for table, _ in dynamic_tables(facts.dynamic)]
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
