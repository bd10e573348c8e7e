"""The tables of functions that run at load and at exit, with their relocations applied."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace

from binaudit.elf.facts import Facts
from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.relocations import Relocation, dynamic_relocations, section_relocations
from binaudit.elf.tables.symbols import Symbol, SymbolTable
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

PREINIT_ARRAY = ".preinit_array"
INIT_ARRAY = ".init_array"
CTORS = ".ctors"
FINI_ARRAY = ".fini_array"

# The tag of each table's address, and that of its size.
_TAGS = {
    PREINIT_ARRAY: (Tag.PREINIT_ARRAY, Tag.PREINIT_ARRAYSZ),
    INIT_ARRAY: (Tag.INIT_ARRAY, Tag.INIT_ARRAYSZ),
    FINI_ARRAY: (Tag.FINI_ARRAY, Tag.FINI_ARRAYSZ),
}
_TABLE_NAME = re.compile(r"(\.preinit_array|\.init_array|\.ctors|\.fini_array)(?:\.(\d{1,9}))?")
_LAST_PRIORITY = 65535


@dataclass(frozen=True, kw_only=True)
class FunctionPointer:
    """A pointer to a function."""

    table: str
    address: int | None  # None for a function of another file, and in an object file
    names: tuple[str, ...] = ()  # one function may have several


@dataclass(frozen=True, kw_only=True)
class _Slot:
    table: str
    place: int  # its address; in an object file, its offset in the section
    stored: int


def linked_entries(facts: Facts) -> list[FunctionPointer]:
    """Those of a program or library, `.fini_array` too. Initializers are in the order of calls."""
    slots = []
    for table in (PREINIT_ARRAY, CTORS, INIT_ARRAY, FINI_ARRAY):
        slots += _linked_slots(facts, table)
    if not slots:
        return []
    # RELR needs no reading: it leaves each address in its slot.
    rows = _by_place(dynamic_relocations(facts.dynamic), slots)
    symbols = _symbols_of(rows.values(), facts.dynamic_symbols)
    has_addends = Tag.RELA in facts.dynamic or Tag.ANDROID_RELA in facts.dynamic
    entries = []
    for slot in slots:
        row = rows.get(slot.place)
        if row is not None:
            addend = row.addend if has_addends else slot.stored
            entries.append(_relocated(slot, symbols.get(row.symbol), addend))
        elif not _is_end_mark(slot, facts.headers):
            entries.append(FunctionPointer(table=slot.table, address=slot.stored))
    return _with_names(entries, facts)


def _linked_slots(facts: Facts, table: str) -> list[_Slot]:
    headers, dynamic = facts.headers, facts.dynamic
    if table in _TAGS and _TAGS[table][0] in dynamic:
        tag, size_tag = _TAGS[table]
        size = dynamic.values.get(size_tag)
        if size is None:
            raise InputError(f"damaged: the dynamic segment has no DT_{size_tag.name}")
        if not size:
            return []
        return _slots(headers, dynamic.table(tag, size), table=table, start=dynamic.values[tag])
    slots = []
    for section in headers.sections:
        if _table_of(section) == table:
            slots += _slots(headers, headers.contents(section), table=table, start=section.address)
    return slots


def _relocated(slot: _Slot, symbol: Symbol | None, addend: int) -> FunctionPointer:
    if symbol is None:
        return FunctionPointer(table=slot.table, address=addend)
    if not symbol.section:
        return FunctionPointer(table=slot.table, address=None, names=_function_names([symbol]))
    return FunctionPointer(table=slot.table, address=symbol.value + addend)


def _with_names(entries: Sequence[FunctionPointer], facts: Facts) -> list[FunctionPointer]:
    addresses = {entry.address for entry in entries if entry.address}
    at_address = defaultdict(list)
    for table in (facts.dynamic_symbols, facts.static_symbols):
        # An import has an address too, if a program takes that of its PLT stub.
        for symbol in table.undefined_or_at(addresses):
            at_address[symbol.value].append(symbol)
    named = []
    for entry in entries:
        if entry.address:
            entry = replace(entry, names=_function_names(at_address[entry.address]))
        named.append(entry)
    return named


def object_entries(facts: Facts) -> list[FunctionPointer]:
    """The initializers of an object file, in the order in which a linker would have them run."""
    sections = facts.headers.sections
    tables = {}
    for number, section in enumerate(sections):
        table = _table_of(section)
        if table and table != FINI_ARRAY:
            tables[number] = table
    entries = []
    for number in sorted(tables, key=lambda number: _priority(sections[number])):
        entries += _section_entries(facts, number, tables[number])
    return entries


def _section_entries(facts: Facts, number: int, table: str) -> list[FunctionPointer]:
    headers = facts.headers
    slots = _slots(headers, headers.contents(headers.sections[number]), table=table, start=0)
    rows: dict[int, Relocation] = {}
    has_addends = False
    for section in headers.sections_of("RELA", "REL"):
        if section.info == number:
            rows |= _by_place(section_relocations(headers, section), slots)
            has_addends = section.type == "RELA"
    symbols = _symbols_of(rows.values(), facts.static_symbols)
    entries = []
    for slot in slots:
        row = rows.get(slot.place)
        if row is not None and row.symbol:
            addend = row.addend if has_addends else slot.stored
            names = _names_in_object(facts.static_symbols, symbols[row.symbol], addend)
            entries.append(FunctionPointer(table=table, address=None, names=names))
        elif table != CTORS or not _is_end_mark(slot, headers):
            entries.append(FunctionPointer(table=table, address=None))
    return entries


def _names_in_object(table: SymbolTable, base: Symbol, addend: int) -> tuple[str, ...]:
    """A static function is given as its section's symbol and a distance from that."""
    if base.type != "section" and not addend:
        return _function_names([base])
    if not base.section or base.section >= len(table.headers.sections):
        return ()
    candidates = table.undefined_or_at({base.value + addend})
    return _function_names([symbol for symbol in candidates if symbol.section == base.section])


def _table_of(section: Section) -> str | None:
    match = _TABLE_NAME.fullmatch(section.name)
    if match:
        return match[1]
    by_type = f".{section.type.lower()}"  # INIT_ARRAY is that of .init_array
    return by_type if by_type in _TAGS else None


def _priority(section: Section) -> int:
    """Lower numbers run first. `.ctors.NNNNN` counts from the other end."""
    table = _table_of(section)
    if table == PREINIT_ARRAY:
        return -1
    match = _TABLE_NAME.fullmatch(section.name)
    if match is None or match[2] is None:
        return _LAST_PRIORITY + 1
    if table == CTORS:
        return _LAST_PRIORITY - int(match[2])
    return int(match[2])


def _slots(headers: Headers, contents: FileSlice, *, table: str, start: int) -> list[_Slot]:
    word_size = headers.records.word_size
    if contents.size % word_size:
        raise InputError(f"damaged: {table} ends in the middle of an entry")
    slots = []
    for index, word in enumerate(headers.records.words(contents.read_all())):
        slots.append(_Slot(table=table, place=start + index * word_size, stored=word))
    if table == CTORS:  # it runs backwards
        slots.reverse()
    return slots


def _is_end_mark(slot: _Slot, headers: Headers) -> bool:
    """Start-up objects put -1 before the table and 0 after it."""
    return slot.stored in (0, (1 << headers.bits) - 1)


def _by_place(rows: Iterable[Relocation], slots: Sequence[_Slot]) -> dict[int, Relocation]:
    places: Set[int] = {slot.place for slot in slots}
    # Type 0 does nothing, on every machine.
    return {row.address: row for row in rows if row.address in places and row.type}


def _symbols_of(rows: Iterable[Relocation], table: SymbolTable) -> dict[int, Symbol]:
    numbers = sorted({row.symbol for row in rows if row.symbol})
    return {symbol.number: symbol for symbol in table.pick(numbers)}


def _function_names(symbols: Sequence[Symbol]) -> tuple[str, ...]:
    """A bare label serves only where no function is named, as in assembly code."""
    functions = [symbol.name for symbol in symbols if symbol.type in ("func", "ifunc")]
    labels = [symbol.name for symbol in symbols if symbol.type == "notype"]
    names = []
    for name in functions or labels:
        if name and not name.startswith(("$", ".L")):  # these are the assembler's own
            names.append(name.removesuffix(".localalias"))
    return tuple(dict.fromkeys(names))
