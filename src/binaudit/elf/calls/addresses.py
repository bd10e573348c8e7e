"""A 64-bit little-endian file as an address space: its code, its data, and the symbol at each address."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol, SymbolTable
from binaudit.io.file_slice import FileSlice

HIGHEST_ADDRESS = 1 << 59  # sums of addresses must fit numpy's signed integers

_SYMBOL = np.dtype(
    [
        ("name", "<u4"),
        ("info", "u1"),
        ("other", "u1"),
        ("section", "<u2"),
        ("value", "<u8"),
        ("size", "<u8"),
    ]
)
_RESERVED_SECTIONS, _EXTENDED_SECTION = 0xFF00, 0xFFFF
_OBJECT, _FUNC, _IFUNC = 1, 2, 10
# Unwind and tracing tables list every function, and device code holds no host address.
_NOT_PROGRAM_DATA = (
    *(
        ".eh_frame",
        ".sframe",
        ".gcc_except_table",
        ".interp",
        ".nv_fatbin",
        "__nv_relfatbin",
        ".hip_fatbin",
    ),
    *("__patchable_function_entries", "__mcount_loc"),
)
_DATA_TYPES = ("PROGBITS", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY")


class Region(NamedTuple):
    name: str
    address: int
    window: FileSlice
    executable: bool

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.window.size

    def read(self, start: int, end: int) -> bytes:
        return self.window.peek(start - self.address, end - start)


def regions(facts: Facts) -> list[Region]:
    """The program's own code and data. In an object file, file offsets stand in for addresses."""
    headers = facts.headers
    if not headers.sections:
        return [
            Region(
                "",
                load.address,
                headers.window.part(load.offset, load.file_size, ""),
                "X" in load.permissions,
            )
            for load in headers.loads
        ]
    return [
        Region(
            s.name,
            s.offset if facts.kind == "object" else s.address,
            headers.contents(s),
            s.executable,
        )
        for s in headers.sections
        if s.allocated
        and s.size
        and s.type in _DATA_TYPES
        and not s.name.startswith(_NOT_PROGRAM_DATA)
    ]


def positions_in(values: NDArray[np.integer], wanted: Iterable[int]) -> NDArray[np.intp]:
    """Where `values` holds a wanted number. A bit table makes this one pass, however many are wanted."""
    keys = np.fromiter(wanted, dtype=np.int64).astype(values.dtype)
    low_bits = np.zeros(1 << 16, dtype=bool)
    low_bits[keys.astype(np.uint16)] = True
    likely = np.flatnonzero(low_bits[values.astype(np.uint16)])
    return likely[np.isin(values[likely], keys)]


class AddressMap:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.table: SymbolTable = (
            facts.static_symbols if len(facts.static_symbols) else facts.dynamic_symbols
        )
        rows = np.frombuffer(self.table.entries.read_all(), _SYMBOL)
        self.addresses = rows["value"].astype(np.int64)
        placed = (rows["section"] > 0) & (
            (rows["section"] < _RESERVED_SECTIONS) | (rows["section"] == _EXTENDED_SECTION)
        )
        if facts.kind == "object":
            self.addresses += self._section_offsets(rows["section"].astype(np.int64))
        self.addresses[~placed] = -np.flatnonzero(~placed)  # an import's stand-in address
        types = rows["info"] & 15
        sized = np.flatnonzero(
            placed & (rows["size"] > 0) & np.isin(types, (_OBJECT, _FUNC, _IFUNC))
        )
        self._numbers = sized[np.argsort(self.addresses[sized], kind="stable")]
        self._starts = self.addresses[self._numbers]
        self._ends = self._starts + rows["size"][self._numbers].astype(np.int64)
        self._symbol = cache(lambda number: self.table.pick([number])[0])

    def _section_offsets(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        headers = self._facts.headers
        for section in headers.sections_of("SYMTAB_SHNDX"):
            extended = np.frombuffer(
                headers.contents(section).read(0, 4 * len(indices), section.name), "<u4"
            )
            indices = np.where(indices == _EXTENDED_SECTION, extended, indices)
        # A section that takes no room in the file must not overlap the next, and its offset may be any number.
        offsets = np.array(
            [s.offset if s.in_file and s.size else 1 << 60 for s in headers.sections],
            dtype=np.int64,
        )
        return offsets[np.minimum(indices, len(offsets) - 1)]

    def address_of(self, symbol: Symbol) -> int:
        if self._facts.kind == "object":
            return int(self.addresses[symbol.number])
        return symbol.value if symbol.section else -symbol.number

    def _slot(self, address: int) -> int | None:
        after = int(np.searchsorted(self._starts, address, side="right"))
        # Symbols may nest, so the nearest one is not always the one that reaches this far.
        return next(
            (at for at in range(after - 1, max(-1, after - 5), -1) if address < self._ends[at]),
            None,
        )

    def extent(self, address: int) -> range | None:
        """The addresses of the function or variable that holds this one."""
        slot = self._slot(address)
        return None if slot is None else range(int(self._starts[slot]), int(self._ends[slot]))

    def owner(self, address: int) -> Symbol | None:
        slot = self._slot(address)
        return None if slot is None else self._symbol(int(self._numbers[slot]))
