"""The address of each symbol, and the symbol at each address, in a 64-bit little-endian file."""

from collections.abc import Iterable

import numpy as np

from binaudit.code.arrays import Numbers
from binaudit.elf.facts import Facts
from binaudit.elf.recovered import RecoveredNames
from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.symbols import Symbol, SymbolTable

HIGHEST_ADDRESS = 1 << 59  # sums of addresses must fit numpy's signed integers
_BEYOND_EVERY_ADDRESS = 2 * HIGHEST_ADDRESS

_ELF64_SYM = np.dtype(
    [
        ("name", "<u4"),
        ("info", "u1"),
        ("other", "u1"),
        ("section", "<u2"),
        ("value", "<u8"),
        ("size", "<u8"),
    ]
)
_SHN_LORESERVE = 0xFF00  # from here on, a section number has a special meaning
_SHN_XINDEX = 0xFFFF  # the real number is in the SYMTAB_SHNDX section
_TYPE_BITS = 0xF
_STT_OBJECT = 1
_STT_FUNC = 2
_STT_GNU_IFUNC = 10
_DEEPEST_NESTING = 4

# The Linux Standard Base gives the format of `.eh_frame_hdr`, under "Exception Frames". This is
# version 1, then the encodings that every linker uses: each number has four bytes, and those in
# the table count from the start of the header.
_USUAL_HEADER = b"\x01\x1b\x03\x3b"
_COUNT_AT = 8
_TABLE_AT = 12
_ENTRY = np.dtype([("start", "<i4"), ("description", "<i4")])


class AddressMap:
    """An import has no address, so the negative of its number in the table stands in for one."""

    def __init__(
        self, facts: Facts, names: Iterable[RecoveredNames], *, has_stripped_runtime: bool
    ) -> None:
        self._is_object = facts.kind == "object"
        self.table = _fullest_table(facts)
        rows = np.frombuffer(self.table.entries.read_all(), _ELF64_SYM)
        sections = rows["section"]
        is_ordinary = (sections > 0) & (sections < _SHN_LORESERVE)
        in_section = is_ordinary | (sections == _SHN_XINDEX)

        self.addresses = rows["value"].astype(np.int64)  # by symbol number
        if self._is_object:
            self.addresses += _section_offsets(facts.headers, sections.astype(np.int64))
        self.addresses[~in_section] = -np.flatnonzero(~in_section)

        # The functions and variables that have a size, in order of address.
        has_type = np.isin(rows["info"] & _TYPE_BITS, (_STT_OBJECT, _STT_FUNC, _STT_GNU_IFUNC))
        sized = np.flatnonzero(in_section & has_type & (rows["size"] > 0))
        recovered = _recovered_functions(names)  # they are numbered on from the table's end
        self._decoded = dict(enumerate(recovered, start=len(rows)))
        numbers = _joined(sized, list(self._decoded))
        starts = _joined(self.addresses[sized], [symbol.value for symbol in recovered])
        sizes = _joined(rows["size"][sized].astype(np.int64), [symbol.size for symbol in recovered])
        order = np.argsort(starts, kind="stable")
        self._numbers = numbers[order]
        self._starts = starts[order]
        self._ends = self._starts + sizes[order]

        # Without bounds, the runtime's many private functions would seem to use its names.
        self._unnamed_starts = np.zeros(0, dtype=np.int64)
        if has_stripped_runtime:
            self._unnamed_starts = function_starts(facts.headers)

    def address_of(self, symbol: Symbol) -> int:
        if self._is_object:
            return int(self.addresses[symbol.number])
        if not symbol.section:
            return -symbol.number
        return symbol.value

    def extent(self, address: int) -> range | None:
        """The addresses of the function or variable that holds this one."""
        position = self._position(address)
        if position is None:
            return self._unnamed_extent(address)
        return range(int(self._starts[position]), int(self._ends[position]))

    def _unnamed_extent(self, address: int) -> range | None:
        after = int(np.searchsorted(self._unnamed_starts, address, side="right"))
        if not 0 < after < len(self._unnamed_starts):
            return None
        return range(int(self._unnamed_starts[after - 1]), int(self._unnamed_starts[after]))

    def owner(self, address: int) -> Symbol | None:
        """The function or variable that holds this address."""
        position = self._position(address)
        if position is None:
            return None
        number = int(self._numbers[position])
        if number not in self._decoded:
            self._decoded[number] = self.table.pick([number])[0]
        return self._decoded[number]

    def _position(self, address: int) -> int | None:
        after = int(np.searchsorted(self._starts, address, side="right"))
        # Symbols may nest, so the nearest one is not always the one that reaches this far.
        for position in reversed(range(max(0, after - _DEEPEST_NESTING), after)):
            if address < self._ends[position]:
                return position
        return None


def function_starts(headers: Headers) -> Numbers:
    """In order, from the unwinder's search table, which stripping leaves alone.

    There are none if the table is missing or cut short. Code may also lie between them.
    """
    none = np.zeros(0, dtype=np.int64)
    segment = headers.segment("GNU_EH_FRAME")
    if segment is None:
        return none
    data = headers.window.peek(segment.offset, segment.file_size)
    count = int.from_bytes(data[_COUNT_AT:_TABLE_AT], "little")
    if not data.startswith(_USUAL_HEADER) or _TABLE_AT + count * _ENTRY.itemsize > len(data):
        return none
    entries = np.frombuffer(data, _ENTRY, count, _TABLE_AT)
    return np.sort(entries["start"].astype(np.int64) + segment.address)


def _recovered_functions(recovered: Iterable[RecoveredNames]) -> list[Symbol]:
    return [
        symbol
        for names in recovered
        for symbol in names.holding(None)
        if symbol.size and symbol.value + symbol.size < HIGHEST_ADDRESS
    ]


def _joined(first: Numbers, second: list[int]) -> Numbers:
    return np.concatenate([first, np.array(second, dtype=np.int64)])


def _fullest_table(facts: Facts) -> SymbolTable:
    if len(facts.static_symbols):
        return facts.static_symbols
    return facts.dynamic_symbols


def _section_offsets(headers: Headers, section_numbers: Numbers) -> Numbers:
    """For each symbol of an object file, where its section starts in the file."""
    for section in headers.sections_of("SYMTAB_SHNDX"):
        data = headers.contents(section).read(0, 4 * len(section_numbers), section.name)
        extended = np.frombuffer(data, "<u4")
        section_numbers = np.where(section_numbers == _SHN_XINDEX, extended, section_numbers)
    offsets = np.array([_offset_of(section) for section in headers.sections], dtype=np.int64)
    return offsets[np.minimum(section_numbers, len(offsets) - 1)]


def _offset_of(section: Section) -> int:
    if section.in_file and section.size:
        return section.offset
    # Its offset may be any number, and its symbols must not seem to lie in another section.
    return _BEYOND_EVERY_ADDRESS
