"""Follows the leads of one file's findings to places in the source."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from binaudit.code.addresses import AddressMap
from binaudit.code.calls.functions import source_name
from binaudit.code.calls.references import ReferenceSearch, address_map
from binaudit.code.processors.readers import PROCESSORS
from binaudit.dwarf.index import Address
from binaudit.dwarf.objects import section_addresses
from binaudit.dwarf.opener import open_dwarf, reading_dwarf
from binaudit.dwarf.places import Places
from binaudit.dwarf.roots import is_made_by_tools
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.errors import InputError
from binaudit.model.findings import MOST_SITES, Lead, SourcePlace
from binaudit.names.mangling import brief

Key = TypeVar("Key")
Frames = list[SourcePlace]  # one place, and then each call that it was inlined into


class LeadSearch:
    def __init__(self, facts: Facts, leads: Iterable[Lead]) -> None:
        self._facts = facts
        names = {name for lead in leads for name in lead.symbols}
        imports = [symbol for symbol in facts.imports if symbol.name in names]
        self._uses = self._uses_of(imports) if imports and facts.machine in PROCESSORS else {}
        self._definitions = self._definitions_of(names - {symbol.name for symbol in imports})

    def follow(self, lead: Lead) -> list[Frames]:
        sites = [*lead.sites, *(site for name in lead.symbols for site in self._uses.get(name, ()))]
        found = [self._of_site(site) for site in sites[:MOST_SITES]]
        for name in self._definitions.keys() & lead.symbols:
            found.append(self._ask(Places.of_definition, self._definitions[name]))
        return [frames for frames in found if frames]

    @cached_property
    def _addresses(self) -> AddressMap:
        return address_map(self._facts)

    def _uses_of(self, imports: Sequence[Symbol]) -> dict[str, list[int]]:
        search = ReferenceSearch(self._facts, self._addresses)
        targets = {symbol.number: self._addresses.address_of(symbol) for symbol in imports}
        sites = defaultdict(list)
        for reference in search.find(set(targets.values()), targets):
            if reference.in_code and reference.certain:
                sites[reference.target].append(reference.site)
            if len(sites[reference.target]) >= MOST_SITES:
                search.finish_with(reference.target)
        return {symbol.name: sites[targets[symbol.number]] for symbol in imports}

    def _definitions_of(self, names: set[str]) -> dict[str, Address]:
        facts = self._facts
        if not names or not facts.debug_sections.section(".debug_info"):
            return {}
        starts = dict(enumerate(section_addresses(facts.headers))) if facts.kind == "object" else {}
        symbols = [*facts.static_symbols.holding(names), *facts.exports(names)]
        return {
            symbol.name: _address_of(symbol, starts.get(symbol.section, 0))
            for symbol in symbols
            if symbol.name in names and symbol.section and not is_made_by_tools(symbol)
        }

    def _of_site(self, site: int) -> Frames:
        owner = self._addresses.owner(site)
        name = brief(source_name(owner.name)) if owner else None
        frames = self._ask(Places.of_instruction, self._as_in_dwarf(site))
        if not frames:
            return [SourcePlace(function=name)] if name else []
        return [replace(frame, function=frame.function or name) for frame in frames]

    def _as_in_dwarf(self, site: int) -> int:
        """In an object file, a site is an offset in the file."""
        headers = self._facts.headers
        if self._facts.kind == "object":
            for section, start in zip(headers.sections, section_addresses(headers), strict=True):
                if section.executable and 0 <= site - section.offset < section.size:
                    return start + site - section.offset
        return site

    @cached_property
    def _places(self) -> Places | None:
        with suppress(InputError), reading_dwarf():
            if dwarf := open_dwarf(self._facts, with_lines=True):
                return Places(dwarf, set(self._definitions.values()))
        return None

    def _ask(self, question: Callable[[Places, Key], Frames], key: Key) -> Frames:
        """Damage costs only the answer."""
        with suppress(InputError), reading_dwarf():
            return question(self._places, key) if self._places else []
        return []


def _address_of(symbol: Symbol, section_start: int) -> Address:
    if symbol.type == "tls":
        return Address("thread", symbol.value)
    return Address("data" if symbol.type == "object" else "code", section_start + symbol.value)
