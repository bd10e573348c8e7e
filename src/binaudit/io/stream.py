"""Reading a stream of pieces from start to end, in the amounts that a format asks for."""

from collections.abc import Iterator

from binaudit.errors import InputError
from binaudit.io.file_slice import CHUNK

_PADDING_STEP = 4096


class Stream:
    """`what` names the thing that is read, for the message if the stream ends first."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = b""
        self._offset = 0  # in the piece
        self.position = 0

    def take(self, most: int) -> bytes:
        """Empty at the end."""
        if self._offset == len(self._piece):
            self._piece = next(self._pieces, b"")
            self._offset = 0
        taken = self._piece[self._offset : self._offset + most]
        self._offset += len(taken)
        self.position += len(taken)
        return taken

    def up_to(self, most: int) -> Iterator[bytes]:
        """It stops at the end."""
        while most and (piece := self.take(most)):
            most -= len(piece)
            yield piece

    def pieces(self, size: int, what: str) -> Iterator[bytes]:
        for piece in self.up_to(size):
            size -= len(piece)
            yield piece
        if size:
            raise InputError(f"cut short: the data ends inside {what}")

    def read(self, size: int, what: str) -> bytes:
        return b"".join(self.pieces(size, what))

    def align(self, multiple: int) -> None:
        self.read(-self.position % multiple, "the padding")

    def peek(self, size: int) -> bytes:
        """Up to `size` bytes, which stay to be read; fewer at the end."""
        while len(self._piece) - self._offset < size and (more := next(self._pieces, b"")):
            self._piece = self._piece[self._offset :] + more
            self._offset = 0
        return self._piece[self._offset : self._offset + size]

    def skip_some_zeros(self) -> int:
        """How many were skipped: 0 only before another byte, or at the end."""
        ahead = self.peek(_PADDING_STEP)
        return len(self.read(len(ahead) - len(ahead.lstrip(b"\0")), "the padding"))

    def rest(self) -> Iterator[bytes]:
        while piece := self.take(CHUNK):
            yield piece
