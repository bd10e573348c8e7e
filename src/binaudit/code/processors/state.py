"""What a run of instructions is known to leave in registers and memory."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from binaudit.code.regions import Region, region_at

VECTOR = 16

_TEXT = re.compile(rb"[ -~]{4,}")
_LONGEST_TEXT = 1024


class MemoryPlace(NamedTuple):
    base: int  # stands for an address that is not known
    offset: int


class State:
    """Collects in `texts` what is stored. A register holds bytes, or else counts as a pointer."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.texts: set[bytes] = set()
        self.vectors: set[int] = set()  # the addresses of the 16-byte constants that were read
        self._regions = regions
        self._registers: dict[str, bytes | MemoryPlace] = {}
        self._bases = count()
        self._buffers: dict[int, dict[int, int]] = defaultdict(dict)
        self._starts: set[MemoryPlace] = set()

    def constant(self, address: int, size: int) -> bytes | None:
        self.vectors.update(range(address, address + size - VECTOR + 1, VECTOR))
        return constant_at(self._regions, address, size)

    def value(self, register: str) -> bytes | None:
        held = self._registers.get(register)
        return held if isinstance(held, bytes) else None

    def pointer(self, register: str, offset: int = 0) -> MemoryPlace:
        held = self._registers.get(register)
        if not isinstance(held, MemoryPlace):
            held = self._registers[register] = MemoryPlace(next(self._bases), 0)
        return MemoryPlace(held.base, held.offset + offset)

    def set(self, register: str, value: bytes | MemoryPlace | None) -> None:
        if value is None:
            self._registers.pop(register, None)
        else:
            self._registers[register] = value

    def copy(self, target: str, source: str) -> None:
        self.set(target, self.value(source) or self.pointer(source))

    def store(self, place: MemoryPlace, data: bytes) -> None:
        buffer = self._buffers[place.base]
        new = dict(enumerate(data, start=place.offset))
        if any(buffer.get(offset) not in (None, 0, byte) for offset, byte in new.items()):
            self._read_out(place.base)  # the buffer is being used again
        buffer.update(new)
        # A lone byte begins no literal: libc++ keeps a string's length there.
        if len(data) > 1:
            self._starts.add(place)

    def leave(self, clobbered: Iterable[str] = ()) -> None:
        """At a call or a jump, after which memory may hold anything."""
        for base in self._buffers:
            self._read_out(base)
        self._buffers.clear()
        self._starts.clear()
        for register in clobbered:
            self.set(register, None)

    def _read_out(self, base: int) -> None:
        buffer = self._buffers[base]
        end = None
        for start in sorted(place.offset for place in self._starts if place.base == base):
            if end is not None and start < end:
                continue
            data = bytearray()
            while buffer.get(start + len(data)) and len(data) < _LONGEST_TEXT:
                data.append(buffer[start + len(data)])
            if text := _TEXT.match(bytes(data)):
                self.texts.add(text[0])
                end = start + text.end()


def constant_at(regions: Sequence[Region], address: int, size: int) -> bytes | None:
    region = region_at(regions, address)
    return region.read(address, address + size).ljust(size, b"\0") if region else None


def little_endian(number: int, size: int) -> bytes:
    return (number % (1 << 8 * size)).to_bytes(size, "little")
