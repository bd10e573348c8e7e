"""Where a file's bytes lie, and how to get at them.

Whatever has to be expanded goes to a temporary file that never has a name. So nothing is left
behind however the run ends, and nothing is ever written under a member's own name.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

from isal.isal_zlib import crc32

from binaudit.errors import InputError
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import CHUNK, FileSlice
from binaudit.io.temporary import temporary_storage

# A zip member that is compressed with LZMA starts with a version and a length, then the settings.
_LZMA_SETTINGS = range(4, 9)
_LZMA_UNKNOWN_SIZE = b"\xff" * 8
# If a FIFO has taken a file's place, it must not block the run. Windows has O_BINARY instead.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
HOLE = bytes(1 << 16)  # this very piece takes no room in a spool


# These two are not frozen, since one is made for each member of an archive.
@dataclass(kw_only=True, slots=True)
class ZipData:
    codec: Codec | None
    size: int
    crc: int | None = None


@dataclass(kw_only=True, slots=True)
class Source:
    file: str | int  # a path, or the descriptor of a spool
    offset: int = 0
    stored_size: int
    zipped: ZipData | None = None

    @property
    def size(self) -> int:
        return self.zipped.size if self.zipped else self.stored_size

    def part(self, offset: int, stored_size: int, zipped: ZipData | None = None) -> "Source":
        start = self.offset + offset
        return Source(file=self.file, offset=start, stored_size=stored_size, zipped=zipped)

    @contextmanager
    def open_stored(self) -> Iterator[FileSlice]:
        """The bytes as they lie in the file, compressed or not."""
        if isinstance(self.file, int):
            yield FileSlice(self.file, start=self.offset, size=self.stored_size)
            return
        descriptor = os.open(self.file, _OPEN_FLAGS)
        try:
            yield FileSlice(descriptor, start=self.offset, size=self.stored_size)
        finally:
            os.close(descriptor)

    @contextmanager
    def open(self) -> Iterator[FileSlice]:
        with Spool() as spool:
            plain = spool.keep(self.pieces()) if self.zipped else self
            with plain.open_stored() as file:
                yield file

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes; fewer at the end."""
        with self.open() as file:
            return file.peek(offset, size)

    def pieces(self, step: int = CHUNK) -> Iterator[bytes]:
        with self.open_stored() as stored:
            if self.zipped:
                yield from unzip(stored, self.zipped, step)
            else:
                yield from stored.pieces(step)


def unzip(stored: FileSlice, data: ZipData, step: int = CHUNK) -> Iterator[bytes]:
    """A member's bytes. Its size and checksum are verified once they have all been taken."""
    size = crc = 0
    for piece in _expand(stored, data.codec, step):
        size += len(piece)
        if size > data.size:
            break
        crc = crc32(piece, crc)
        yield piece
    if size != data.size or data.crc not in (None, crc):
        raise InputError("corrupt: the member's size or checksum is not what the archive states")


def _expand(stored: FileSlice, codec: Codec | None, step: int) -> Iterator[bytes]:
    if codec is None:
        return stored.pieces(step)
    if codec != "lzma":
        return inflate(stored.pieces(step), codec, step)
    # The decoder wants the header of a .lzma file.
    settings = stored.read(_LZMA_SETTINGS.start, len(_LZMA_SETTINGS), "a member's header")
    stream = stored.part(_LZMA_SETTINGS.stop, stored.size - _LZMA_SETTINGS.stop, "a member")
    return inflate(chain([settings + _LZMA_UNKNOWN_SIZE], stream.pieces(step)), codec, step)


class Spool:
    """One nameless temporary file for many members, so that an archive needs one descriptor."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def create(self) -> IO[bytes]:
        if self._file is None:
            with temporary_storage() as directory:
                self._file = tempfile.TemporaryFile(buffering=0, dir=directory)  # noqa: SIM115
        return self._file

    def keep(self, pieces: Iterable[bytes]) -> Source:
        file = self.create()
        start = file.tell()
        size = 0
        for piece in pieces:
            if piece is HOLE:
                file.seek(len(HOLE), os.SEEK_CUR)
            else:
                _write_all(file, piece)
            size += len(piece)
        return Source(file=file.fileno(), offset=start, stored_size=size)


def _write_all(file: IO[bytes], piece: bytes) -> None:
    rest = memoryview(piece)
    with temporary_storage():
        while rest:
            rest = rest[file.write(rest) :]
