"""Tar archives, read once from start to end."""

import io
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import IO, cast

from binaudit.errors import InputError
from binaudit.inputs.members import Budget, Member
from binaudit.io.file_slice import CHUNK

_LARGEST_READ = 16 << 20  # `tarfile` reads an extended header whole, whatever size it claims
_FAULTS = (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError)


class _ForwardReader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = memoryview(b"")
        self._position = 0
        self.last_read = b""

    def take(self, size: int) -> Iterator[memoryview]:
        while size:
            self._piece = self._piece or memoryview(next(self._pieces, b""))
            if not self._piece:
                return
            taken, self._piece = self._piece[:size], self._piece[size:]
            self._position += len(taken)
            size -= len(taken)
            yield taken

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise InputError("corrupt: a tar header is far too long")
        self.last_read = b"".join(self.take(size))
        return self.last_read

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence or offset < self._position:
            raise InputError("corrupt: the tar members overlap")
        for _ in self.take(offset - self._position):
            pass
        return self._position

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position


def tar_members(pieces: Iterator[bytes], budget: Budget) -> Iterator[Member]:
    reader = _ForwardReader(pieces)
    try:
        with tarfile.TarFile(fileobj=cast(IO[bytes], reader), encoding="utf-8") as archive:
            while record := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                budget.spend(1, max(0, record.size) + record.offset_data - record.offset)
                yield _member(record, archive)
    except _FAULTS as error:
        raise InputError(
            f"cut short or corrupt: the tar archive cannot be read ({error})"
        ) from None
    # `tarfile` also stops, without a word, at a cut or damaged header.
    if reader.last_read != bytes(tarfile.BLOCKSIZE):
        raise InputError("cut short or corrupt: the tar archive has no end mark")
    # Reading on verifies the checksum of the compression, and finds an archive appended to this one.
    while padding := reader.read(CHUNK):
        budget.spend(size=len(padding))
        if padding.count(0) != len(padding):
            raise InputError("corrupt: data follows the end of the tar archive")


def _member(record: tarfile.TarInfo, archive: tarfile.TarFile) -> Member:
    if record.issym() or record.islnk():
        return Member(
            record.name, "link" if record.issym() else "hard link", link_target=record.linkname
        )
    if record.isdir() or record.isdev():
        return Member(record.name, "directory" if record.isdir() else "special")
    return Member(record.name, size=record.size, content=partial(_content, record, archive))


def _content(record: tarfile.TarInfo, archive: tarfile.TarFile) -> Iterator[bytes]:
    try:
        file = archive.extractfile(record)
        size = 4096
        while file and (piece := file.read(size)):
            yield piece
            size = CHUNK
    except _FAULTS as error:
        raise InputError(
            f"cut short or corrupt: the tar archive cannot be read ({error})"
        ) from None
