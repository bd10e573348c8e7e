"""Where the functions lie, by the unwind tables. A stripped file still has them."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.records import numbers
from binaudit.errors import InputError

# Version 1, and entries of two 32-bit numbers that count from the header. All linkers write this.
_USUAL_HEADER = b"\x01\x1b\x03\x3b"
_HEADER_SIZE = 12
_RECORD = struct.Struct("<IIiI")  # its length, the distance to its CIE, its start and its size
_START_AT = 8


class Functions:
    """For a little-endian file. Hand-written code may be in no table."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        index = headers.segment("GNU_EH_FRAME")
        self._base = index.address if index else 0

    def __len__(self) -> int:
        return len(self._table) // 2

    def __getitem__(self, number: int) -> range:
        """In the order of their addresses."""
        start, record = (self._base + value for value in self._table[2 * number : 2 * number + 2])
        data = self._headers.at(record, "an unwind record").read(
            0, _RECORD.size, "an unwind record"
        )
        *_, distance, size = _RECORD.unpack(data)
        if record + _START_AT + distance != start:  # a rare encoding, as in the large code model
            return range(start, start)
        return range(start, start + size)

    def holding(self, address: int) -> range | None:
        number = bisect_right(self._starts, address - self._base) - 1
        return self[number] if number >= 0 and address in self[number] else None

    @cached_property
    def _starts(self) -> Sequence[int]:
        return self._table[::2]

    @cached_property
    def _table(self) -> Sequence[int]:
        """The start of each function, and the address of its record."""
        index = self._headers.segment("GNU_EH_FRAME")
        if index is None or not index.file_size:  # as in a static program
            self._base = 0
            return [value for pair in sorted(self._records()) for value in pair]
        data = self._headers.at(index.address, "the unwind index")
        if not data.starts_with(_USUAL_HEADER):
            return []
        count = int.from_bytes(data.read(8, 4, "the unwind index"), "little")
        return numbers(data.read(_HEADER_SIZE, 8 * count, "the unwind index"), "i", "<")

    def _records(self) -> Iterator[tuple[int, int]]:
        section = self._headers.section(".eh_frame")
        if section is None:
            return
        data = self._headers.contents(section).read_all()
        offset = 0
        while offset + _RECORD.size <= len(data):
            length, is_of_function, distance, _ = _RECORD.unpack_from(data, offset)
            if offset + length > len(data):
                raise InputError("damaged: an unwind record ends outside its section")
            if length and is_of_function:
                record = section.address + offset
                yield record + _START_AT + distance, record
            offset += 4 + length
