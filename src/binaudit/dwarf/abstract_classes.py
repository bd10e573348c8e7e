"""Which classes have a pure virtual method. gcc's DWARF does not say, but their tables do."""

from bisect import bisect_left
from collections.abc import Iterable

from binaudit.elf.facts import Facts
from binaudit.elf.tables.relocations import dynamic_relocations
from binaudit.elf.tables.symbols import Symbol
from binaudit.names.mangling import demangle

_PURE_VIRTUAL = "__cxa_pure_virtual"


def abstractness(facts: Facts, exports: Iterable[Symbol]) -> dict[str, bool]:
    """Of each class whose table is exported."""
    tables = [symbol for symbol in exports if symbol.name.startswith("_ZTV")]
    if not tables:
        return {}
    numbers = {one.number for one in facts.dynamic_symbols if one.name == _PURE_VIRTUAL}
    linked_in = facts.static_symbols.holding({_PURE_VIRTUAL})
    addresses = {one.value for one in linked_in if one.name == _PURE_VIRTUAL and one.section}
    slots = sorted(
        row.address
        for row in dynamic_relocations(facts.dynamic)
        if row.symbol in numbers or (not row.symbol and row.addend in addresses)
    )
    return {
        demangle(table.name).removeprefix("vtable for "): (
            bisect_left(slots, table.value) < bisect_left(slots, table.value + table.size)
        )
        for table in tables
    }
