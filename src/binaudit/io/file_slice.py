"""Bounds-checked reading of part of an open file.

Nothing is mapped, so a file that shrinks gives an error instead of a signal, and memory stays flat.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from binaudit.errors import InputError

CHUNK = 1 << 20


@dataclass(frozen=True)
class FileSlice:
    descriptor: int
    start: int
    size: int

    def _require(self, offset: int, size: int, what: str) -> None:
        if size and (offset < 0 or size < 0 or offset + size > self.size):
            raise InputError(
                f"cut short or damaged: {what} ends at byte {offset + size}, but there are only {self.size}"
            )

    def part(self, offset: int, size: int, what: str) -> "FileSlice":
        self._require(offset, size, what)
        return FileSlice(self.descriptor, self.start + offset, size)

    def read(self, offset: int, size: int, what: str = "the data") -> bytes:
        self._require(offset, size, what)
        data = b""
        while len(data) < size:  # one call reads 2 GiB at most
            piece = os.pread(
                self.descriptor, min(size - len(data), 1 << 30), self.start + offset + len(data)
            )
            if not piece:
                raise InputError("the file changed while it was being read")
            data += piece
        return data

    def read_all(self) -> bytes:
        return self.read(0, self.size)

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes; fewer at the end."""
        return self.read(offset, max(0, min(size, self.size - offset)))

    def chunks(self, overlap: int = 0, size: int = CHUNK) -> Iterator[tuple[int, bytes]]:
        for offset in range(0, self.size, size):
            yield offset, self.peek(offset, size + overlap)

    def pieces(self, size: int = CHUNK) -> Iterator[bytes]:
        return (chunk for _, chunk in self.chunks(size=size))

    def holds(self, *needles: bytes) -> bool:
        overlap = max(map(len, needles))
        return any(needle in chunk for _, chunk in self.chunks(overlap) for needle in needles)

    def records(self, separators: bytes = b"\0") -> Iterator[tuple[int, bytes]]:
        """Chunks that each end in a separator, so that no string is split between two."""
        offset = 0
        while offset < self.size:
            size = CHUNK
            while True:
                chunk = self.peek(offset, size)
                end = len(chunk) if offset + size >= self.size else _after_last(chunk, separators)
                if end:
                    break
                size *= 2
            yield offset, chunk[:end]
            offset += end


def _after_last(chunk: bytes, separators: bytes) -> int:
    return next((at + 1 for separator in separators if (at := chunk.rfind(separator)) >= 0), 0)


def strings_holding(data: bytes, fragments: set[bytes]) -> Iterator[tuple[int, int]]:
    """The start and end of each NUL-delimited string that holds a fragment, once for each fragment."""
    for fragment in sorted(fragments):
        end = 0
        while (at := data.find(fragment, end)) >= 0:
            end = data.find(b"\0", at + len(fragment))
            end = len(data) if end < 0 else end
            yield data.rfind(b"\0", 0, at) + 1, end


def padded_records(window: FileSlice, length_of: Callable[[FileSlice], int]) -> Iterator[FileSlice]:
    """Records that follow each other with zero bytes between them. There must be at least one."""
    offset, count = 0, 0
    while data := window.peek(offset, 4096):
        rest = data.lstrip(b"\0")
        offset += len(data) - len(rest)
        if rest:
            record = window.part(
                offset, length_of(window.part(offset, window.size - offset, "")), "a record"
            )
            yield record
            offset += max(record.size, 1)
            count += 1
    if not count:
        raise InputError("it holds only zero bytes")
