"""Where a file's bytes lie, and how to get at them.

Whatever has to be expanded goes to a temporary file that never has a name, so nothing is left behind
however the run ends, and nothing is ever written under a member's own name.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

from binaudit.errors import InputError, cause
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import CHUNK, FileSlice

Stamp = tuple[int, ...]


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class ZipData:
    codec: Codec | None
    size: int
    crc: int


@dataclass(frozen=True)
class Source:
    file: str | int  # a path, or the descriptor of the spool
    offset: int
    stored_size: int
    zipped: ZipData | None = None

    @property
    def size(self) -> int:
        return self.zipped.size if self.zipped else self.stored_size

    def member(self, offset: int, stored_size: int, zipped: ZipData | None = None) -> "Source":
        return Source(self.file, self.offset + offset, stored_size, zipped)

    @contextmanager
    def open(self) -> Iterator[FileSlice]:
        with ExitStack() as stack:
            if isinstance(self.file, int):
                descriptor = self.file
            else:
                descriptor = os.open(
                    self.file, os.O_RDONLY | os.O_NONBLOCK
                )  # a FIFO must not block the run
                stack.callback(os.close, descriptor)
            window = FileSlice(descriptor, self.offset, self.stored_size)
            if self.zipped:
                spool = stack.enter_context(Spool())
                window = stack.enter_context(spool.keep(unzip(window, self.zipped)).open())
            yield window


def unzip(stored: FileSlice, data: ZipData, step: int = CHUNK) -> Iterator[bytes]:
    """A zip member's bytes. Its size and checksum are verified once they have all been taken."""
    from isal.isal_zlib import crc32

    pieces = stored.pieces(step)
    if data.codec == "lzma":  # zip has its own header; the decoder wants that of a .lzma file
        header = stored.read(4, 5, "a member's header") + b"\xff" * 8
        pieces = chain([header], stored.part(9, stored.size - 9, "a member").pieces(step))
    size = crc = 0
    for piece in inflate(pieces, data.codec, step) if data.codec else pieces:
        size += len(piece)
        if size > data.size:
            break
        crc = crc32(piece, crc)
        yield piece
    if (size, crc) != (data.size, data.crc):
        raise InputError("corrupt: the member's size or checksum is not what the archive states")


class Spool:
    """One nameless temporary file that holds many members, so that a large archive needs one descriptor."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def keep(self, pieces: Iterable[bytes]) -> Source:
        with _temporary_storage():
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            start = self._file.tell()
        for piece in pieces:
            with _temporary_storage():
                rest = memoryview(piece)
                while rest:
                    rest = rest[self._file.write(rest) :]
        return Source(self._file.fileno(), start, self._file.tell() - start)


@contextmanager
def _temporary_storage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write a temporary file: {cause(error)}; set TMPDIR to a place with room"
        ) from None
