"""Follows the leads of one file's findings to the source. Damaged DWARF costs only the lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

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
from binaudit.inputs.checkout import own_place
from binaudit.model.findings import MOST_SITES, Lead, SourcePlace
from binaudit.names.mangling import brief

Frames = list[SourcePlace]  # one place, and then each call that it was inlined into

_MOST_WEIGHED = 50  # of an import's uses
_OF_THE_CXX_LIBRARY = re.compile(r"_ZZ?N?K?(S[abdiost]|9__gnu_cxx)")


class LeadSearch:
    def __init__(self, facts: Facts, leads: Iterable[Lead]) -> None:
        self._facts = facts
        names = {name for lead in leads for name in lead.symbols}
        imports = [symbol for symbol in facts.imports if symbol.name in names]
        self._uses = self._uses_of(imports) if imports and facts.machine in PROCESSORS else {}
        self._definitions = self._definitions_of(names - {symbol.name for symbol in imports})
        self._is_in_checkout = cache(lambda unit: own_place([unit]).is_in_checkout)
        self._places = None
        with suppress(InputError), reading_dwarf():
            if dwarf := open_dwarf(facts, with_lines=True):
                self._places = Places(dwarf, set(self._definitions.values()))

    def follow(self, lead: Lead) -> tuple[list[Frames], bool]:
        """The places, and whether some sites were left out."""
        sites = [*lead.sites, *(site for name in lead.symbols for site in self._uses.get(name, ()))]
        sites.sort(key=self._remoteness)
        found = [self._of_site(site) for site in sites[:MOST_SITES]]
        defined = [self._definitions[name] for name in lead.symbols if name in self._definitions]
        with suppress(InputError), reading_dwarf():
            if self._places:
                found += map(self._places.of_definition, defined)
        return [frames for frames in found if frames], len(sites) > MOST_SITES

    def _uses_of(self, imports: Sequence[Symbol]) -> dict[str, list[int]]:
        search = ReferenceSearch(self._facts)
        targets = {symbol.number: address_map(self._facts).address_of(symbol) for symbol in imports}
        sites = defaultdict(list)
        for reference in search.find(set(targets.values()), targets):
            if reference.in_code and reference.certain:
                sites[reference.target].append(reference.site)
            if len(sites[reference.target]) >= _MOST_WEIGHED:
                search.finish_with(reference.target)
        return {symbol.name: sites[targets[symbol.number]] for symbol in imports}

    def _definitions_of(self, names: set[str]) -> dict[str, Address]:
        facts = self._facts
        starts = dict(enumerate(section_addresses(facts.headers))) if facts.kind == "object" else {}
        symbols = [*facts.static_symbols.holding(names), *facts.exports(names)]
        return {
            symbol.name: _address_of(symbol, starts.get(symbol.section, 0))
            for symbol in symbols
            if symbol.name in names and symbol.section and not is_made_by_tools(symbol)
        }

    def _remoteness(self, site: int) -> tuple[bool, bool]:
        """Lines take long to read, so the function and its unit choose whose are."""
        owner = address_map(self._facts).owner(site)
        is_template = bool(owner and _OF_THE_CXX_LIBRARY.match(owner.name))
        with suppress(InputError), reading_dwarf():
            if self._places:
                unit = self._places.of_unit(self._as_in_dwarf(site))
                return is_template, not self._is_in_checkout(unit)
        return is_template, True

    def _of_site(self, site: int) -> Frames:
        owner = address_map(self._facts).owner(site)
        name = brief(source_name(owner.name)) if owner else None
        with suppress(InputError), reading_dwarf():
            if self._places and (frames := self._places.of_instruction(self._as_in_dwarf(site))):
                return [replace(frame, function=frame.function or name) for frame in frames]
        return [SourcePlace(function=name)] if name else []

    def _as_in_dwarf(self, site: int) -> int:
        """In an object file, a site is an offset in the file."""
        headers = self._facts.headers
        if self._facts.kind == "object":
            for section, start in zip(headers.sections, section_addresses(headers), strict=True):
                if section.executable and 0 <= site - section.offset < section.size:
                    return start + site - section.offset
        return site


def _address_of(symbol: Symbol, section_start: int) -> Address:
    if symbol.type == "tls":
        return Address("thread", symbol.value)
    return Address("data" if symbol.type == "object" else "code", section_start + symbol.value)
