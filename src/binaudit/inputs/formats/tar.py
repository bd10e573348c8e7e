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
from binaudit.inputs.formats.tar_count import count_small_members
from binaudit.inputs.formats.tar_header import BLOCK, Header, is_tar, usual_header, without_gnu_time
from binaudit.inputs.members import Budget, LimitError, Member, MemberType
from binaudit.inputs.sources import Spool
from binaudit.io.compression import inflate
from binaudit.io.file_slice import CHUNK
from binaudit.io.stream import Stream

_NAME = re.compile(r"\.(?:tar(?:\.\w+)?|t[gx]z|tbz2?|tzst)$")
_LISTED_DIRECTORY = b"D"  # of an incremental archive: its data names what it holds
_MANY_MEMBERS = 5000
_FIRST_PIECE = 8192  # of most members only the first bytes are wanted
_LARGEST_READ = 16 << 20  # `tarfile` reads an extended header whole, whatever size it claims


class Tar(Format):
    def recognises(self, content: Content) -> bool:
        if is_tar(content.head):
            return True
        return content.codec is not None and is_tar(content.expanded.head)

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        # A member's name comes first in a plain archive, and may look like a compression's mark.
        plain = content if is_tar(content.head) else content.expanded
        for listed, member in enumerate(tar_members(plain.pieces(CHUNK), budget), 1):
            if listed == _MANY_MEMBERS:
                _count_ahead(content, listed, budget)
            yield member


def _count_ahead(content: Content, listed: int, budget: Budget) -> None:
    """Refuses an archive of too many members now, instead of after listing them."""
    if content.known_source is None:  # a stream cannot be read twice
        return
    pieces = content.pieces()
    if content.codec and not is_tar(content.head):
        pieces = inflate(pieces, content.codec)
    count = count_small_members(pieces, known=listed, enough=budget.limits.members)
    budget.require_room(members=count - listed)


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
        except LimitError:
            raise
        except InputError as error:
            raise InputError(f"{part.name}: {error}") from None


def tar_members(pieces: Iterator[bytes], budget: Budget) -> Iterator[Member]:
    return members_in(Stream(pieces), budget)


def members_in(stream: Stream, budget: Budget) -> Iterator[Member]:
    reader = _ForwardReader(stream)
    with _as_damage(), tarfile.TarFile(fileobj=cast(IO[bytes], reader), encoding="utf-8") as tar:
        while record := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # or it would keep every record
            header_size = record.offset_data - record.offset
            budget.spend(members=1, size=header_size + max(0, record.size))
            yield _member_of_record(record, tar, reader)
            yield from _usual_members(tar, reader, budget)
    _verify_end(reader, budget)


def _usual_members(
    tar: tarfile.TarFile, reader: "_ForwardReader", budget: Budget
) -> Iterator[Member]:
    """Those that come next and need nothing of `tarfile`, which then goes on after them."""
    if tar.pax_headers.keys() - {"comment"}:  # a global header may change every later member
        return
    while header := usual_header(reader.block_at(tar.offset)):
        budget.spend(members=1, size=BLOCK + header.size)
        start = tar.offset + BLOCK
        tar.offset = start + header.size + -header.size % BLOCK
        yield _member(header, start, reader)


def _verify_end(reader: "_ForwardReader", budget: Budget) -> None:
    # `tarfile` also stops, without a word, at a cut or damaged header.
    if reader.last_read != bytes(BLOCK):
        raise InputError("cut short or corrupt: the tar archive has no end mark")
    # Reading on verifies the checksum of the compression, and finds an appended archive.
    while padding := reader.read(CHUNK):
        budget.spend(size=len(padding))
        if padding.count(0) != len(padding):
            raise InputError("corrupt: data follows the end of the tar archive")


def _member_of_record(
    record: tarfile.TarInfo, tar: tarfile.TarFile, reader: "_ForwardReader"
) -> Member:
    access = (record.uid, record.gid, record.mode)
    name = without_gnu_time(record.name, reader.last_read)
    header = Header(name, _type_of(record), record.size, record.linkname, access)
    member = _member(header, record.offset_data, reader)
    if member.type == "file" and record.issparse():
        return replace(member, pieces=partial(_sparse_pieces, record, tar), offset=None)
    return member


def _type_of(record: tarfile.TarInfo) -> MemberType:
    if record.issym():
        return "link"
    if record.islnk():
        return "hard link"
    if record.isdir() or record.type == _LISTED_DIRECTORY:
        return "directory"
    return "special" if record.isdev() else "file"


def _member(header: Header, start: int, reader: "_ForwardReader") -> Member:
    if header.type == "directory":
        return Member(name=header.name, type="directory", access=header.access)
    if header.type == "special":
        return Member(name=header.name, type="special")
    if header.type != "file":
        return Member(name=header.name, type=header.type, link_target=header.link_target)
    _, _, mode = header.access
    return Member(
        name=header.name,
        size=header.size,
        mode=mode,
        access=header.access,
        pieces=partial(_pieces, start, start + header.size, reader),
        offset=start,
    )


def _pieces(position: int, end: int, reader: "_ForwardReader") -> Iterator[bytes]:
    """Not through `extractfile`, which copies each byte three more times."""
    step = _FIRST_PIECE
    while position < end:
        piece = reader.piece_at(position, min(step, end - position))
        if not piece:
            raise _damage("unexpected end of data")
        yield piece
        position += len(piece)
        step = CHUNK


def _sparse_pieces(record: tarfile.TarInfo, tar: tarfile.TarFile) -> Iterator[bytes]:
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
        raise _damage(str(error)) from None


def _damage(why: str) -> InputError:
    return InputError(f"cut short or corrupt: the tar archive cannot be read ({why})")


class _ForwardReader(io.RawIOBase):
    """A stream as a file that can only be read and skipped forward."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.last_read = b""

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise InputError("corrupt: a tar header is far too long")
        taken = []
        while size and (piece := self._stream.take(size)):
            taken.append(piece)
            size -= len(piece)
        self.last_read = b"".join(taken)
        return self.last_read

    def block_at(self, offset: int) -> bytes:
        """It stays to be read. Empty if the stream is already past it."""
        if offset < self._stream.position:
            return b""
        self.seek(offset)
        return self._stream.peek(BLOCK)

    def piece_at(self, offset: int, most: int) -> bytes:
        """Empty at the end."""
        self.seek(offset)
        return self._stream.take(most)

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence or offset < self._stream.position:
            raise InputError("corrupt: the tar members overlap")
        self._stream.skip(offset - self._stream.position)
        return self._stream.position

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.position
