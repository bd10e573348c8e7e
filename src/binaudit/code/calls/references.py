"""Who refers to an address: code directly or through the PLT and GOT, and pointers in data.

A *target* is an address that is searched for, and a *site* is a place that refers to one. A
*route* is an address by which code reaches a target: its own, its GOT slot's or its PLT stub's.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace

from binaudit.code.addresses import AddressMap
from binaudit.code.calls.distance_tables import could_be_a_table, possible_entries
from binaudit.code.names import recovered_names, stripped_runtime
from binaudit.code.pointers import find_pointers
from binaudit.code.processors.hits import Confirmation
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.regions import program_regions, region_at
from binaudit.elf.facts import Facts, per_file
from binaudit.elf.tables.relocations import section_relocations
from binaudit.elf.tables.symbols import Symbol
from binaudit.errors import InputError

_VTABLE_PREFIX = "_ZTV"


@dataclass(frozen=True, kw_only=True)
class Reference:
    target: int
    site: int
    owner: Symbol | None  # the function or variable that holds the site
    in_code: bool
    certain: bool = True


@per_file
def address_map(facts: Facts) -> AddressMap:
    has_runtime = stripped_runtime(facts) is not None
    return AddressMap(facts, recovered_names(facts), has_stripped_runtime=has_runtime)


class ReferenceSearch:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._symbols = address_map(facts)
        self._regions = program_regions(facts)
        self._processor = PROCESSORS[facts.machine]
        self._reader = self._processor.references(facts, self._symbols)
        self._finished_targets: set[int] = set()

    def find(self, targets: Set[int], symbol_targets: Mapping[int, int]) -> Iterator[Reference]:
        """`symbol_targets` gives the target that each dynamic symbol's number stands for."""
        if self._facts.kind == "object":
            return self._find_in_object(targets)
        return self._find_in_linked_file(targets, symbol_targets)

    def finish_with(self, target: int) -> None:
        """Call this while iterating over `find`, and no more code is decoded for the target."""
        self._finished_targets.add(target)

    def _find_in_linked_file(
        self, targets: Set[int], symbol_targets: Mapping[int, int]
    ) -> Iterator[Reference]:
        own_targets = _without_imports(targets)

        got_slots: dict[int, int] = {}
        for pointer in find_pointers(self._facts, self._regions, own_targets, symbol_targets):
            region = region_at(self._regions, pointer.site)
            if region is None:
                continue
            if region.is_got:
                got_slots[pointer.site] = pointer.target
            else:
                yield self._reference(pointer.target, pointer.site, in_code=region.executable)

        routes = {target: target for target in own_targets} | got_slots | self._stubs(got_slots)

        tables: dict[int, set[int]] = defaultdict(set)  # the targets in each, by its start
        loads = self._facts.headers.loads
        span = range(max((load.address + load.memory_size for load in loads), default=0) + 1)
        for entry in possible_entries(self._regions, own_targets):
            if self._is_in_vtable(entry.site, entry.table_start):
                yield self._reference(entry.target, entry.site, in_code=False)
            elif entry.table_start not in routes and could_be_a_table(entry, self._regions, span):
                tables[entry.table_start].add(entry.target)

        used_targets = set()
        for reference in self._in_code(routes | {start: start for start in tables}):
            if reference.target in tables:  # code refers to its start, so it may be a real table
                for target in sorted(tables[reference.target]):
                    yield replace(reference, target=target, certain=False)
            else:
                used_targets.add(reference.target)
                yield reference

        # The linker makes a slot only for code that uses it, even if that code was not recognised.
        for slot, target in got_slots.items():
            if target not in used_targets:
                yield Reference(target=target, site=slot, owner=None, in_code=False)

    def _reference(self, target: int, site: int, *, in_code: bool) -> Reference:
        return Reference(target=target, site=site, owner=self._symbols.owner(site), in_code=in_code)

    def _stubs(self, got_slots: Mapping[int, int]) -> dict[int, int]:
        """The entry of each PLT stub that jumps through one of the slots, and its target."""
        if not got_slots:
            return {}
        stubs = {}
        for region in self._regions:
            if not region.is_plt:
                continue
            for hit in self._reader.candidates(region, got_slots.keys()):
                entry = self._processor.stub_entry(region, hit.site)
                if entry is not None:
                    stubs[entry] = got_slots[hit.target]
        return stubs

    def _is_in_vtable(self, site: int, table_start: int) -> bool:
        owner = self._symbols.owner(site)
        if owner is None:
            return False
        return owner.name.startswith(_VTABLE_PREFIX) and owner.value <= table_start

    def _in_code(
        self, routes: Mapping[int, int], skipped_sites: Set[int] = frozenset()
    ) -> Iterator[Reference]:
        for region in self._regions:
            if not region.executable or region.is_plt:
                continue
            wanted: Set[int] = routes.keys()
            if self._facts.kind == "object":
                # Only a reference within one section can do without a relocation.
                wanted = set(filter(region.holds, routes))
            if not wanted:
                continue
            for hit in self._reader.candidates(region, wanted):
                target = routes[hit.target]
                if target in self._finished_targets or hit.site in skipped_sites:
                    continue
                confirmation = self._reader.confirm(region, hit)
                if confirmation is Confirmation.NO:
                    continue
                owner = self._symbols.owner(hit.site)
                if owner and owner.type == "object":  # data that is kept among the code
                    continue
                certain = confirmation is Confirmation.YES
                yield Reference(
                    target=target, site=hit.site, owner=owner, in_code=True, certain=certain
                )

    def _find_in_object(self, targets: Set[int]) -> Iterator[Reference]:
        headers = self._facts.headers
        region_starts = {region.address for region in self._regions}
        addresses = self._symbols.addresses.tolist()
        relocated_sites: set[int] = set()
        for table in headers.sections_of("RELA"):
            if table.info >= len(headers.sections):
                continue
            patched = headers.sections[table.info]
            if not patched.allocated or patched.offset not in region_starts:
                continue
            shortfalls = self._processor.end_relative_sizes if patched.executable else {}
            for row in section_relocations(headers, table):
                if row.symbol >= len(addresses):
                    raise InputError(
                        f"damaged: {table.name} refers to a symbol that is not in the symbol table"
                    )
                site = patched.offset + row.address
                relocated_sites.add(site)
                reached = addresses[row.symbol]
                if reached >= 0:  # no addend may move an import to another import's address
                    reached += row.addend + shortfalls.get(row.type, 0)
                if reached in targets:
                    yield self._reference(reached, site, in_code=patched.executable)
        routes = {target: target for target in _without_imports(targets)}
        yield from self._in_code(routes, skipped_sites=relocated_sites)


def _without_imports(targets: Set[int]) -> set[int]:
    return {target for target in targets if target > 0}
