"""Reading a stream of pieces from start to end, in the amounts that a format asks for."""

from collections.abc import Iterator

from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

_PADDING_STEP = 4096
_SLICE_STEP = 1 << 16


class Stream:
    """`what` names the thing that is read, for the message if the stream ends first."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = b""
        self._offset = 0  # in the piece
        self.position = 0

    def take(self, most: int) -> bytes:
        """Empty at the end."""
        self._refill()
        taken = self._piece[self._offset : self._offset + most]
        self._offset += len(taken)
        self.position += len(taken)
        return taken

    def skip(self, size: int) -> None:
        """It stops at the end."""
        while size and self._refill():
            step = min(size, len(self._piece) - self._offset)
            self._offset += step
            self.position += step
            size -= step

    def _refill(self) -> bool:
        """Whether any bytes are left."""
        if self._offset == len(self._piece):
            self._piece = next(self._pieces, b"")
            self._offset = 0
        return bool(self._piece)

    def pieces(self, size: int, what: str) -> Iterator[bytes]:
        while size:
            piece = self.take(size)
            if not piece:
                raise InputError(f"cut short: the data ends inside {what}")
            size -= len(piece)
            yield piece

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
        yield self._piece[self._offset :]
        yield from self._pieces


class SliceStream(Stream):
    """Of bytes that lie in a file, so that what is skipped need not be read."""

    def __init__(self, file: FileSlice) -> None:
        super().__init__(file.pieces(_SLICE_STEP))
        self._file = file

    def skip(self, size: int) -> None:
        if size <= len(self._piece) - self._offset:
            super().skip(size)
            return
        self.position = min(self.position + size, self._file.size)
        rest = self._file.part(self.position, self._file.size - self.position, "the rest")
        self._pieces = filter(None, rest.pieces(_SLICE_STEP))
        self._piece = b""
        self._offset = 0
