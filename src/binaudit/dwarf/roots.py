"""Which entries describe an exported symbol."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from binaudit.dwarf.compiled_units import code_of
from binaudit.dwarf.entries import DwarfEntry
from binaudit.dwarf.index import LINKAGE_NAMES, Address, EntryIndex, address_of
from binaudit.dwarf.skimming import Place, SkimmedUnits
from binaudit.elf.tables.symbols import ABSOLUTE, Symbol, SymbolTable
from binaudit.names.encoding import encode

_MADE_BY_TOOLS = re.compile(
    r"_Z(?:T[VTISCAHWchv]|G[VRT]).*"  # tables, type information, thunks, guards and clones
    r"|_init|_fini|_start|__TMC_END__|__dso_handle|_IO_stdin_used|_DYNAMIC|_GLOBAL_OFFSET_TABLE_"
    r"|DW\.ref\..*|.*\.resolver"
)
_LINKER_LABEL = re.compile(
    r"_?_?(?:end|edata|etext|bss_start|bss_end|data_start|executable_start)(?:__)?"
    r"|__(?:start|stop)_\w+|_fbss|_fdata|_ftext"
)
# One constructor or destructor has several symbols, which differ in this digit.
_VARIANT = re.compile(r"(?:(?<=[CD])|(?<=CI))[0-5](?=[EIBN\d])")
_DESTRUCTOR = re.compile(r"_Z.*D[012]Ev")


def is_made_by_tools(symbol: Symbol) -> bool:
    if symbol.section == ABSOLUTE or symbol.library:  # a version's name, or a copy of an import
        return True
    if symbol.type == "notype" and _LINKER_LABEL.fullmatch(symbol.name):
        return True
    return bool(_MADE_BY_TOOLS.fullmatch(symbol.name))


def _spellings(name: str) -> list[str]:
    """The name, and then those of its variants."""
    if not name.startswith("_Z"):
        return [name]
    variants = [
        name[: found.start()] + digit + name[found.end() :]
        for found in _VARIANT.finditer(name)
        for digit in "2145"
    ]
    return list(dict.fromkeys([name, *variants]))


def _linkage_name(chain: Sequence[DwarfEntry]) -> str:
    names = [entry.text(*LINKAGE_NAMES) for entry in chain] + [entry.name for entry in chain]
    return next(filter(None, names), "")


def _is_live(address: Address) -> bool:
    """Linkers put what they discard at 0, or at the highest address."""
    return address.space != "thread" and address.value not in (0, 2**32 - 1, 2**64 - 1)


class Roots:
    """A root is given as its chain of entries."""

    def __init__(
        self, units: SkimmedUnits, symbols: Sequence[Symbol], all_symbols: SymbolTable
    ) -> None:
        self._units = units
        self._has_thumb_bit = all_symbols.headers.machine.startswith("arm")
        self._versions = Counter(symbol.name for symbol in symbols)
        self._aliases: dict[tuple[int, str], list[str]] = defaultdict(list)
        names = {encode(name) for symbol in symbols for name in _spellings(symbol.name)}
        for alias in all_symbols.undefined_or_at({symbol.value for symbol in symbols}):
            if alias.section and not alias.version:
                self._aliases[alias.value, alias.type].append(alias.name)
                names.add(encode(alias.name))
        addresses = {address for symbol in symbols for address in self._addresses(symbol)}
        self.index = EntryIndex(units, addresses, names)
        for place in self.index.in_parts:
            for part in code_of(DwarfEntry(units, place).decoded):
                self.index.at_address[Address("code", part.start)].append(place)

    def _addresses(self, symbol: Symbol) -> list[Address]:
        if symbol.type == "tls":
            return [Address("thread", symbol.value)]
        code = Address("code", symbol.value & ~1 if self._has_thumb_bit else symbol.value)
        data = Address("data", symbol.value)
        return {"object": [data], "notype": [code, data]}.get(symbol.type, [code])

    def at_address(self, symbol: Symbol) -> list[list[DwarfEntry]]:
        found = self.index.at_address
        places = [place for address in self._addresses(symbol) for place in found.get(address, ())]
        if len(places) > 1:
            # Every unit that had a copy of an inline function may describe the one that was kept.
            distinct = {self._stored_name(place) or place: place for place in reversed(places)}
            places = sorted(distinct.values())
        return [DwarfEntry(self._units, place).chain() for place in places]

    def _stored_name(self, place: Place) -> bytes:
        entry = self._units.skim(place)
        if LINKAGE_NAMES[0] not in entry.fields:
            entry = self._units.declaration(entry)
        return entry.text(LINKAGE_NAMES[0])

    def of(self, symbol: Symbol) -> list[list[DwarfEntry]]:
        """Several if code was folded, and nothing tells which of them the symbol stands for."""
        here = [] if symbol.type == "ifunc" else self.at_address(symbol)
        spellings = _spellings(symbol.name)
        for name in spellings:
            for chain in here:
                if _linkage_name(chain) == name:
                    return [chain]
        # With several versions, the function of that name may be another version's.
        has_versions = symbol.hidden or self._versions[symbol.name] > 1
        if not has_versions or not (here or symbol.hidden):
            for name in spellings:
                if named := self._by_name(name, symbol):
                    return [named]
        if symbol.type == "ifunc" or self._is_borrowed_destructor(symbol):
            return []
        return here + self._folded(symbol, here)

    def _folded(self, symbol: Symbol, here: Sequence[list[DwarfEntry]]) -> list[list[DwarfEntry]]:
        """What else `.symtab` has at the address, though the debug information does not."""
        found = set(map(_linkage_name, here))
        names = [name for name in self._aliases[symbol.value, symbol.type] if name not in found]
        chains = filter(None, (self._by_name(name, symbol) for name in names))
        # A header's inline version of a function has no address either.
        return [chain for chain in chains if not here or "DW_AT_inline" not in chain[0]]

    def _by_name(self, name: str, symbol: Symbol) -> list[DwarfEntry] | None:
        """A definition that lost its address, as when it was folded into another."""
        is_data = symbol.type in ("object", "tls")
        for named in self.index.with_name.get(encode(name), ()):
            for place in [*self.index.completions.get(named, ()), named]:
                entry = self._units.skim(place)
                is_variable = entry.shape.tag == "DW_TAG_variable"
                if entry.fields.get("DW_AT_declaration") or is_data != is_variable:
                    continue
                address = address_of(entry)
                if address and _is_live(address) and symbol.type != "ifunc":
                    continue  # a weak definition that another one overrode
                chain = DwarfEntry(self._units, place).chain()
                if _linkage_name(chain) == name:
                    return chain
        return None

    def _is_borrowed_destructor(self, symbol: Symbol) -> bool:
        """Clang makes one that only destroys its base an alias of the base's."""
        return bool(_DESTRUCTOR.fullmatch(symbol.name) and self.at_address(symbol))

    def is_untyped(self, symbol: Symbol) -> bool:
        """For a symbol that has no root."""
        if self._is_borrowed_destructor(symbol):
            return True
        if symbol.type == "tls":
            return False
        return any(symbol.value in code for code in self._assembly)

    @cached_property
    def _assembly(self) -> list[range]:
        units = [unit for unit in self._units.own if unit.origin.language == "assembly"]
        return [code for unit in units for code in code_of(unit.decoder.get_top_DIE())]
