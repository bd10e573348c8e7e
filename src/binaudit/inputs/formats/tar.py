"""Tar archives, plain or compressed, read once from start to end."""

import io
import re
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, cast

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Spool
from binaudit.io import magic
from binaudit.io.compression import inflate
from binaudit.io.file_slice import CHUNK
from binaudit.io.stream import Stream
from binaudit.names.encoding import decode

BLOCK = 512

_NAME = re.compile(r"\.(?:tar(?:\.\w+)?|t[gx]z|tbz2?|tzst)$")
_CHECKSUM_FIELD = slice(148, 156)
# In an incremental archive, GNU tar keeps two times where POSIX has a member's directory.
_TIMES = re.compile(rb"ustar  \0.{80}(?=[0-7]{11}[\0 ]|[\x80\xff])([^\0]*)", re.DOTALL)
_LISTED_DIRECTORY = b"D"  # of an incremental archive: its data names what it holds
_FIRST_PIECE = 8192  # of most members only the first bytes are wanted
_LARGEST_READ = 16 << 20  # `tarfile` reads an extended header whole, whatever size it claims


class Tar(Format):
    def recognises(self, content: Content) -> bool:
        if is_tar(content.head):
            return True
        return content.codec is not None and is_tar(content.expanded.head)

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        return tar_members(plain_tar(content).pieces(CHUNK), budget)


def is_tar(head: bytes) -> bool:
    if head.startswith(magic.TAR, magic.TAR_OFFSET):
        return True
    # The oldest form has no magic number, only a checksum, whose own field counts as blanks.
    field = head[_CHECKSUM_FIELD]
    stated = field.strip(b"\0 ")
    if len(head) < BLOCK or not stated.isdigit():
        return False
    checksum = sum(head[:BLOCK]) - sum(field) + ord(" ") * len(field)
    return stated.lstrip(b"0") == b"%o" % checksum


def plain_tar(content: Content) -> Content:
    """A member's name comes first in a plain archive, and may look like a compression's mark."""
    return content if is_tar(content.head) else content.expanded


def named_like_tar(name: str) -> bool:
    return _NAME.search(name) is not None


def payload_members(payloads: Sequence[Member], budget: Budget) -> Iterator[Member]:
    """The members of the one tar archive that a package carries."""
    if len(payloads) != 1 or payloads[0].source is None:
        raise InputError("cut short or corrupt: the package does not have one readable payload")
    name = payloads[0].name
    with Spool() as spool:
        content = Content(name, payloads[0].source.pieces(), spool=spool)
        pieces = content.expanded.pieces()
        if content.codec is None and name.endswith(".lzma"):  # it has no magic number
            pieces = inflate(pieces, "lzma")
        yield from tar_members(pieces, budget)


def metadata_members(parts: Sequence[Member], directory: str, budget: Budget) -> Iterator[Member]:
    """The files of the tar archives in which a package describes itself."""
    for part in parts:
        if not part.size:
            continue
        try:
            for member in payload_members([part], budget):
                if member.type == "file":
                    yield replace(member, name=f"{directory}/{member.name}", is_installed=False)
        except InputError as error:
            raise InputError(f"{part.name}: {error}") from None


def tar_members(pieces: Iterator[bytes], budget: Budget) -> Iterator[Member]:
    reader = _ForwardReader(Stream(pieces))
    with _as_damage(), tarfile.TarFile(fileobj=cast(IO[bytes], reader), encoding="utf-8") as tar:
        while record := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # or it would keep every record
            header_size = record.offset_data - record.offset
            budget.spend(members=1, size=header_size + max(0, record.size))
            name = _without_gnu_time(record.name, reader.last_read)
            yield _member(name, record, tar)
    _verify_end(reader, budget)


def _verify_end(reader: "_ForwardReader", budget: Budget) -> None:
    # `tarfile` also stops, without a word, at a cut or damaged header.
    if reader.last_read != bytes(BLOCK):
        raise InputError("cut short or corrupt: the tar archive has no end mark")
    # Reading on verifies the checksum of the compression, and finds an appended archive.
    while padding := reader.read(CHUNK):
        budget.spend(size=len(padding))
        if padding.count(0) != len(padding):
            raise InputError("corrupt: data follows the end of the tar archive")


def _without_gnu_time(name: str, header: bytes) -> str:
    """`tarfile` takes such a time for a directory."""
    time = _TIMES.match(header, magic.TAR_OFFSET)
    return name.removeprefix(f"{decode(time[1])}/") if time else name


def _member(name: str, record: tarfile.TarInfo, tar: tarfile.TarFile) -> Member:
    access = (record.uid, record.gid, record.mode)
    if record.issym():
        return Member(name=name, type="link", link_target=record.linkname)
    if record.islnk():
        return Member(name=name, type="hard link", link_target=record.linkname)
    if record.isdir() or record.type == _LISTED_DIRECTORY:
        return Member(name=name, type="directory", access=access)
    if record.isdev():
        return Member(name=name, type="special")
    return Member(
        name=name,
        size=record.size,
        mode=record.mode,
        access=access,
        pieces=partial(_pieces, record, tar),
        offset=None if record.issparse() else record.offset_data,
    )


def _pieces(record: tarfile.TarInfo, tar: tarfile.TarFile) -> Iterator[bytes]:
    with _as_damage():
        file = tar.extractfile(record)
        size = _FIRST_PIECE
        while file and (piece := file.read(size)):
            yield piece
            size = CHUNK


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError) as error:
        raise InputError(
            f"cut short or corrupt: the tar archive cannot be read ({error})"
        ) from None


class _ForwardReader(io.RawIOBase):
    """A stream as a file that can only be read and skipped forward."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.last_read = b""

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise InputError("corrupt: a tar header is far too long")
        self.last_read = b"".join(self._stream.up_to(size))
        return self.last_read

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence or offset < self._stream.position:
            raise InputError("corrupt: the tar members overlap")
        for _ in self._stream.up_to(offset - self._stream.position):
            pass
        return self._stream.position

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.position
