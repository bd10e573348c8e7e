"""Pointers in a linked file: the relocations that make them, and addresses stored as they are."""

from collections.abc import Iterator, Mapping, Sequence, Set

from binaudit.code.arrays import at_every_byte, positions_in
from binaudit.code.processors.hits import Hit
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.regions import Region
from binaudit.elf.facts import Facts
from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.relocations import (
    Relocation,
    dynamic_relocations,
    dynamic_tables,
    relative_addresses,
    section_relocations,
)

_POINTER_SIZE = 8
_RELATIVE_TABLES = (Tag.RELR, Tag.ANDROID_RELR)


def find_pointers(
    facts: Facts, regions: Sequence[Region], targets: Set[int], symbol_targets: Mapping[int, int]
) -> Iterator[Hit]:
    """`symbol_targets` gives the target that each dynamic symbol's number stands for."""
    dynamic = facts.dynamic
    by_address = []
    for row in _relocations(facts):
        if row.symbol in symbol_targets:
            yield Hit(site=row.address, target=symbol_targets[row.symbol])
        elif not row.symbol and row.addend in targets:  # then it is an address in the file itself
            by_address.append(Hit(site=row.address, target=row.addend))
    yield from by_address
    if facts.headers.type == "EXEC":
        yield from _stored_addresses(facts, regions, targets)
    elif _has_rows_without_addends(dynamic) or any(tag in dynamic for tag in _RELATIVE_TABLES):
        # In position-independent code a number is an address only if it is relocated.
        stored = list(_stored_addresses(facts, regions, targets))
        if stored:
            relocated = _sites_that_hold_their_addend(dynamic)
            yield from (pointer for pointer in stored if pointer.site in relocated)


def _relocations(facts: Facts) -> Iterator[Relocation]:
    yield from dynamic_relocations(facts.dynamic)
    if any(dynamic_tables(facts.dynamic)) or Tag.ANDROID_RELA in facts.dynamic:
        return
    # A static program has no dynamic segment, but applies a few relocations to itself.
    for section in facts.headers.sections_of("RELA"):
        if section.allocated:
            yield from section_relocations(facts.headers, section)


def _has_rows_without_addends(dynamic: Dynamic) -> bool:
    if Tag.ANDROID_REL in dynamic:
        return True
    return not all(has_addends for _, has_addends in dynamic_tables(dynamic))


def _sites_that_hold_their_addend(dynamic: Dynamic) -> set[int]:
    """The places where the loader adds the file's load address to what is stored there."""
    sites = set(relative_addresses(dynamic))
    if _has_rows_without_addends(dynamic):
        sites.update(row.address for row in dynamic_relocations(dynamic) if not row.symbol)
    return sites


def _stored_addresses(facts: Facts, regions: Sequence[Region], targets: Set[int]) -> Iterator[Hit]:
    if not targets:
        return
    for region in regions:
        if region.is_only_code and not PROCESSORS[facts.machine].has_literal_pools:
            continue
        for base, chunk in region.chunks(overlap=_POINTER_SIZE - 1):
            values = at_every_byte(chunk, "<i8")
            for position in positions_in(values, targets):
                yield Hit(site=base + int(position), target=int(values[position]))
