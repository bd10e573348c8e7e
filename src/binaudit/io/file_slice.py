"""Bounds-checked reading of part of an open file.

Nothing is mapped, so a file that shrinks gives an error instead of a signal, and memory stays flat.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from binaudit.errors import InputError

CHUNK = 1 << 20
_LARGEST_READ = 1 << 30  # one system call reads less than 2 GiB
_PADDING_STEP = 4096


def _seek_and_read(descriptor: int, size: int, offset: int) -> bytes:
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, offset, os.SEEK_SET)
    data = os.read(descriptor, size)
    os.lseek(descriptor, position, os.SEEK_SET)  # a spool goes on writing there
    return data


# Windows has no pread, and no workers that would share a file's position.
_read_at = getattr(os, "pread", _seek_and_read)


# Not frozen, which would triple the cost of making one.
@dataclass(slots=True)
class FileSlice:
    """`size` bytes of a file, from `start` on. Offsets in the methods count from `start`.

    `what` names the thing that is read, for the message if it does not fit.
    """

    descriptor: int
    start: int
    size: int

    def _require(self, offset: int, size: int, what: str) -> None:
        if size == 0:  # an empty table may have any offset
            return
        end = offset + size
        if offset < 0 or size < 0 or end > self.size:
            raise InputError(
                f"cut short or damaged: {what} ends at byte {end}, but there are only {self.size}"
            )

    def part(self, offset: int, size: int, what: str) -> "FileSlice":
        self._require(offset, size, what)
        return FileSlice(self.descriptor, self.start + offset, size)

    def read(self, offset: int, size: int, what: str = "the data") -> bytes:
        self._require(offset, size, what)
        data = b""
        while len(data) < size:
            count = min(size - len(data), _LARGEST_READ)
            piece = _read_at(self.descriptor, count, self.start + offset + len(data))
            if not piece:
                raise InputError("the file changed while it was being read")
            data += piece
        return data

    def read_all(self) -> bytes:
        return self.read(0, self.size)

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes; fewer at the end."""
        return self.read(offset, max(0, min(size, self.size - offset)))

    def starts_with(self, prefix: bytes) -> bool:
        return self.peek(0, len(prefix)) == prefix

    def chunks(self, overlap: int = 0, size: int = CHUNK) -> Iterator[tuple[int, bytes]]:
        """Each chunk's offset and bytes, which run `overlap` bytes into the next chunk."""
        for offset in range(0, self.size, size):
            yield offset, self.peek(offset, size + overlap)

    def pieces(self, size: int = CHUNK) -> Iterator[bytes]:
        """The chunks without their offsets."""
        for offset in range(0, self.size, size):
            yield self.read(offset, min(size, self.size - offset))

    def holds(self, *needles: bytes) -> bool:
        """Whether any of them occurs anywhere."""
        for _, chunk in self.chunks(overlap=max(map(len, needles))):
            if any(needle in chunk for needle in needles):
                return True
        return False

    def records(self, separators: bytes = b"\0") -> Iterator[tuple[int, bytes]]:
        """Like `chunks`, but each ends in a separator, so that no string is split between two."""
        offset = 0
        while offset < self.size:
            chunk = self._whole_strings_from(offset, separators)
            yield offset, chunk
            offset += len(chunk)

    def _whole_strings_from(self, offset: int, separators: bytes) -> bytes:
        size = CHUNK
        while True:
            chunk = self.peek(offset, size)
            if offset + size >= self.size:
                return chunk
            for separator in separators:
                last = chunk.rfind(separator)
                if last >= 0:
                    return chunk[: last + 1]
            size *= 2  # one string fills the whole chunk


@dataclass(slots=True)
class MemorySlice(FileSlice):
    """Expanded bytes, for a reader that takes part of a file. It has no descriptor."""

    data: bytes

    @classmethod
    def of(cls, data: bytes) -> "MemorySlice":
        return cls(-1, 0, len(data), data)

    def part(self, offset: int, size: int, what: str) -> "MemorySlice":
        self._require(offset, size, what)
        return MemorySlice(self.descriptor, self.start + offset, size, self.data)

    def read(self, offset: int, size: int, what: str = "the data") -> bytes:
        self._require(offset, size, what)
        return self.data[self.start + offset : self.start + offset + size]


def strings_holding(data: bytes, fragments: set[bytes]) -> Iterator[tuple[int, int]]:
    """The start and end of each NUL-delimited string that holds a fragment.

    A string that holds several fragments is given once for each.
    """
    for fragment in sorted(fragments):
        found = data.find(fragment)
        while found >= 0:
            start = data.rfind(b"\0", 0, found) + 1
            end = data.find(b"\0", found + len(fragment))
            if end < 0:
                end = len(data)
            yield start, end
            found = data.find(fragment, end)


def padded_records(data: FileSlice, length_of: Callable[[FileSlice], int]) -> Iterator[FileSlice]:
    """Records that follow each other with zero bytes between them. There must be at least one.

    `length_of` is given everything from the start of a record on.
    """
    offset = _skip_zeros(data, 0)
    if offset == data.size:
        raise InputError("it holds only zero bytes")
    while offset < data.size:
        rest = data.part(offset, data.size - offset, "the rest")
        record = data.part(offset, length_of(rest), "a record")
        yield record
        step = max(record.size, 1)  # a damaged record may claim to be empty
        offset = _skip_zeros(data, offset + step)


def _skip_zeros(data: FileSlice, offset: int) -> int:
    """The offset of the next byte that is not zero, or else of the end."""
    while piece := data.peek(offset, _PADDING_STEP):
        rest = piece.lstrip(b"\0")
        offset += len(piece) - len(rest)
        if rest:
            break
    return offset
