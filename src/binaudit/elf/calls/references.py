"""Who refers to an address: code directly or through the PLT and GOT, and pointers in data."""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from binaudit.elf.calls.addresses import AddressMap, Region, positions_in, regions
from binaudit.elf.calls.arm import ArmCode
from binaudit.elf.calls.x86 import X86Code
from binaudit.elf.facts import Facts
from binaudit.elf.tables.dynamic import Tag
from binaudit.elf.tables.relocations import dynamic_tables
from binaudit.elf.tables.symbols import Symbol
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

READABLE_MACHINES = ("x86_64", "aarch64")

_RELA = np.dtype([("address", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_X86_PC_RELATIVE = (
    2,
    4,
    9,
    41,
    42,
)  # the addend is four short: the operand counts from its own end
_LONGEST_TABLE = 1024
_PLT = (".plt", ".plt.got", ".plt.sec", ".iplt")
_GOT = (".got", ".got.plt")


class Reference(NamedTuple):
    target: int
    site: int
    owner: Symbol | None  # the function or variable that holds the site
    in_code: bool
    certain: bool = True


class ReferenceSearch:
    """Add a target to `settled` while iterating, and no more time is spent on it."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.symbols = AddressMap(facts)
        self._regions = regions(facts)
        self.settled: set[int] = set()
        self._code: X86Code | ArmCode
        if facts.machine == "x86_64":
            got = facts.dynamic.values.get(Tag.PLTGOT)
            self._code = X86Code(
                self.symbols, fixed_addresses=facts.headers.type == "EXEC", got=got
            )
        else:
            self._code = ArmCode(self.symbols)

    def find(self, targets: Set[int], dynamic_symbols: dict[int, int]) -> Iterator[Reference]:
        """`dynamic_symbols` gives the target that each symbol number stands for in relocations."""
        if self._facts.kind == "object":
            return self._find_in_object(targets)
        return self._find_in_linked_file(targets, dynamic_symbols)

    def _find_in_linked_file(
        self, targets: Set[int], dynamic_symbols: dict[int, int]
    ) -> Iterator[Reference]:
        local = {target for target in targets if target > 0}
        slots: dict[int, int] = {}
        for site, target in self._pointers(local, dynamic_symbols):
            region = next((region for region in self._regions if region.holds(site)), None)
            if region and region.name in _GOT:
                slots[site] = target
            elif region:
                yield Reference(target, site, self.symbols.owner(site), in_code=region.executable)
        routes = {target: target for target in local} | slots
        for region in self._regions:
            if region.name in _PLT and slots:
                for site, slot in self._code.candidates(region, slots.keys()):
                    routes |= dict.fromkeys(self._code.stub_entries(region, site), slots[slot])
        tables: dict[int, set[int]] = defaultdict(set)
        for site, start, target in self._relative_entries(local):
            owner = self.symbols.owner(site)
            if owner and owner.name.startswith("_ZTV") and owner.value <= start:
                yield Reference(target, site, owner, in_code=False)
            elif start not in routes:  # it is a table of distances only if code refers to its start
                tables[start].add(target)
        unexplained = set(slots.values())
        for reference in self._in_code(routes | {start: start for start in tables}, set()):
            if reference.target in tables:
                yield from (
                    reference._replace(target=target, certain=False)
                    for target in sorted(tables[reference.target])
                )
                continue
            unexplained.discard(reference.target)
            yield reference
        # The linker makes a slot only for code that asks for one, even if that code was not recognised.
        yield from (
            Reference(target, site, None, False)
            for site, target in slots.items()
            if target in unexplained
        )

    def _in_code(self, routes: dict[int, int], relocated: Set[int]) -> Iterator[Reference]:
        for region in self._regions:
            if not region.executable or region.name in _PLT:
                continue
            # In an object file, only a reference within one section can do without a relocation.
            wanted = (
                set(filter(region.holds, routes)) if self._facts.kind == "object" else routes.keys()
            )
            for site, route in self._code.candidates(region, wanted) if wanted else ():
                if routes[route] in self.settled or site in relocated:
                    continue
                verdict = self._code.confirm(region, site, route)
                if verdict is not False and not (
                    (owner := self.symbols.owner(site)) and owner.type == "object"
                ):
                    yield Reference(routes[route], site, owner, in_code=True, certain=bool(verdict))

    def _pointers(
        self, targets: Set[int], dynamic_symbols: dict[int, int]
    ) -> Iterator[tuple[int, int]]:
        facts = self._facts
        tables = [table for table, addends in dynamic_tables(facts.dynamic) if addends] or [
            facts.headers.contents(section)
            for section in facts.headers.sections_of("RELA")
            if section.allocated
        ]
        for rows in (rows for table in tables for rows in _relocations(table)):
            for row in rows[positions_in(rows["symbol"], dynamic_symbols)]:
                yield int(row["address"]), dynamic_symbols[int(row["symbol"])]
            for row in rows[positions_in(rows["addend"], targets)]:
                if not row["symbol"]:
                    yield int(row["address"]), int(row["addend"])
        if facts.headers.type == "EXEC":
            yield from self._stored_addresses(targets)
        elif Tag.RELR in facts.dynamic and (stored := list(self._stored_addresses(targets))):
            # In position-independent code a number is an address only if it is relocated.
            packed = facts.dynamic.table(Tag.RELR, facts.dynamic.values.get(Tag.RELRSZ, 0))
            relocated = set(_packed_addresses(packed))
            yield from (pointer for pointer in stored if pointer[0] in relocated)

    def _relative_entries(self, targets: Set[int]) -> Iterator[tuple[int, int, int]]:
        """clang stores a table of pointers as 32-bit distances from its start. Gives entry, start and target."""
        ordered = sorted(targets)
        for region in (region for region in self._regions if ordered and not region.executable):
            for offset, chunk in region.window.chunks() if region.address % 4 == 0 else ():
                distances = np.frombuffer(chunk, "<i4", len(chunk) // 4)
                reached = distances + (region.address + offset + 4 * np.arange(len(distances)))
                near = (
                    (reached >= ordered[0])
                    & (reached < ordered[-1] + _LONGEST_TABLE)
                    & (distances != 0)
                )
                at = np.flatnonzero(near)
                first, last = (
                    np.searchsorted(ordered, reached[at] - back, "right")
                    for back in (_LONGEST_TABLE, 0)
                )
                for hit in np.flatnonzero(first < last):
                    distance, site = (
                        int(distances[at[hit]]),
                        region.address + offset + 4 * int(at[hit]),
                    )
                    for target in ordered[first[hit] : last[hit]]:
                        if (start := target - distance) % 4 == 0 and region.holds(start):
                            yield site, start, target

    def _stored_addresses(self, targets: Set[int]) -> Iterator[tuple[int, int]]:
        for region in self._regions if targets else ():
            if (
                not region.executable or not region.name or self._facts.machine == "aarch64"
            ):  # literal pools
                yield from _eight_byte_values(region, targets)

    def _find_in_object(self, targets: Set[int]) -> Iterator[Reference]:
        headers = self._facts.headers
        starts = {region.address for region in self._regions}
        relocated: set[int] = set()
        for section in headers.sections_of("RELA"):
            patched = (
                headers.sections[section.info] if section.info < len(headers.sections) else None
            )
            if patched is None or not patched.allocated or patched.offset not in starts:
                continue
            for rows in _relocations(headers.contents(section)):
                if (rows["symbol"] >= len(self.symbols.addresses)).any():
                    raise InputError(
                        f"damaged: {section.name} refers to a symbol that is not in the symbol table"
                    )
                sites = rows["address"] + patched.offset
                named = self.symbols.addresses[rows["symbol"]]
                reached = named + rows["addend"]
                if patched.executable and self._facts.machine == "x86_64":
                    reached += 4 * np.isin(rows["type"], _X86_PC_RELATIVE)
                reached = np.where(named < 0, named, reached)
                relocated.update(sites.tolist())
                for at in positions_in(reached, targets):
                    site = int(sites[at])
                    yield Reference(
                        int(reached[at]), site, self.symbols.owner(site), patched.executable
                    )
        yield from self._in_code({target: target for target in targets if target > 0}, relocated)


def _relocations(table: FileSlice) -> Iterator[NDArray[np.void]]:
    for chunk in table.pieces(_RELA.itemsize << 16):
        yield np.frombuffer(chunk, _RELA, len(chunk) // _RELA.itemsize)


def _eight_byte_values(region: Region, targets: Set[int]) -> Iterator[tuple[int, int]]:
    for offset, chunk in region.window.chunks(overlap=7):
        if len(chunk) >= 8:
            values = np.ndarray((len(chunk) - 7,), "<i8", chunk, strides=(1,))
            yield from (
                (region.address + offset + int(at), int(values[at]))
                for at in positions_in(values, targets)
            )


def _packed_addresses(table: FileSlice) -> Iterator[int]:
    """DT_RELR: an even entry is an address, and an odd one a bitmap of the 63 words after it."""
    address = 0
    for entry in np.frombuffer(table.read_all(), "<u8", table.size // 8).tolist():
        if entry & 1:
            yield from (address + 8 * bit for bit in range(63) if entry >> (bit + 1) & 1)
            address += 8 * 63
        else:
            yield entry
            address = entry + 8
