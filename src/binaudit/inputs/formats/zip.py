"""Zip archives. Listing one inflates only the first bytes of each member."""

import io
import re
import stat
import struct
import zipfile
from collections.abc import Iterator
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.content import HEAD, Content
from binaudit.inputs.elf_outline import end_of_section_table
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.installers import LONGEST_SCRIPT, is_script, refuse_installer
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import Package
from binaudit.inputs.sources import Source, ZipData, unzip
from binaudit.io import magic
from binaudit.io.compression import Codec, first_bytes
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

_DIRECTORY_MARK = b"PK\1\2"
_END_MARK = b"PK\5\6"
_SPLIT_MARK = b"PK\7\x08"
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the mark, and the sizes of the name and extra field
_END_RECORD = struct.Struct("<10xH10x")  # the number of members
_LONGEST_COMMENT = 1 << 16
LONGEST_END = _END_RECORD.size + _LONGEST_COMMENT
_JMOD_MARK = b"JM\1\0"
# Android's tools fill a gap with a header that has no name and no data, only an extra field.
_HOLE = re.compile(magic.ZIP + rb".{10}\0{14}", re.DOTALL)
_NAMES = (".zip", ".jar", ".war", ".ear", ".jmod", ".apk", ".pyz", ".pex", ".par", ".crx", ".exe")
_CODECS: dict[int, Codec | None] = {0: None, 8: "deflate", 12: "bzip2", 14: "lzma", 93: "zstd"}
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_STEP = 2048
_LONGEST_LINK = 4096
_FAULTS = (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error)


class Zip(Format):
    def recognises(self, content: Content) -> bool:
        head = content.head
        if head.startswith(b"#!"):  # a launcher script may stand in front
            has_member = magic.ZIP in head and b"\0" in head  # not just the mark, quoted
            return has_member or content.name.endswith((".jar", ".pyz", ".pex"))
        return head.startswith((magic.ZIP, _END_MARK, _SPLIT_MARK, _JMOD_MARK))

    def package(self, content: Content) -> Package | None:
        return Package(format="jar") if content.name.endswith((".jar", ".war", ".ear")) else None

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        source = content.plain_source()
        with source.open() as archive:
            records = _read_directory(archive, budget)
            budget.spend(members=len(records), size=sum(record.file_size for record in records))
            prefix_size = _first_offset(archive, records)
            records.reverse()
            while records:  # each is dropped once it is used
                yield _member(records.pop(), archive, source)
            if is_script(content.head):  # a launcher may carry more than the archive
                refuse_installer(archive.peek(0, min(prefix_size, LONGEST_SCRIPT)))


class PrefixedZip(Zip):
    """Known by its end, so it is asked last: a tar or `ar` archive may end in a zip too."""

    def recognises(self, content: Content) -> bool:
        if len(content.head) < HEAD:
            return ends_a_zip(content.head)
        if may_have_a_prefix(content):
            tail_size = LONGEST_END
        elif content.known_source and not content.known_source.zipped:
            tail_size = HEAD
        else:
            return False
        source = content.plain_source()
        return ends_a_zip(source.peek(max(0, source.size - tail_size), tail_size))


def may_have_a_prefix(content: Content) -> bool:
    """Whether it is worth expanding all of it to see its end."""
    head = content.head
    return is_script(head) or magic.ZIP in head or content.name.endswith(_NAMES)


def ends_a_zip(tail: bytes) -> bool:
    """Whether these bytes end with the last record of a directory, its end record and a comment."""
    end = tail.rfind(_END_MARK + bytes(4))  # on the first disk of one
    comment = end + _END_RECORD.size
    if end < 0 or comment > len(tail):
        return False
    comment_size = int.from_bytes(tail[comment - 2 : comment], "little")
    return comment + comment_size == len(tail) and _DIRECTORY_MARK in tail[:end]


def first_member_name(head: bytes) -> str:
    """Empty unless these are the first bytes of a zip archive."""
    if not head.startswith(magic.ZIP) or len(head) < _LOCAL_HEADER.size:
        return ""
    _, name_size, _ = _LOCAL_HEADER.unpack_from(head)
    return decode(head[_LOCAL_HEADER.size :][:name_size])


def _read_directory(archive: FileSlice, budget: Budget) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(_DirectoryReader(archive, budget)) as reader:
            records = reader.infolist()
    except (*_FAULTS, OSError) as error:
        raise InputError(
            f"cut short or corrupt: the zip directory cannot be read ({error})"
        ) from None
    _verify_directory(archive, records)
    return records


def _verify_directory(archive: FileSlice, records: list[zipfile.ZipInfo]) -> None:
    """`zipfile` takes the last directory that it finds, and as many records as fit in it."""
    tail_size = min(archive.size, LONGEST_END)
    tail = archive.read(archive.size - tail_size, tail_size)
    end_record = tail[tail.rfind(_END_MARK) :].ljust(_END_RECORD.size, b"\0")
    (stated,) = _END_RECORD.unpack_from(end_record)
    if stated not in (len(records) & 0xFFFF, 0xFFFF):
        raise InputError(f"corrupt: the zip directory lists {len(records)} of {stated} members")
    # An archive cut just after a stored zip inside it would otherwise read as that inner one.
    start = _usual_start(archive)
    first = _first_offset(archive, records)
    while start < first and _HOLE.match(header := archive.peek(start, _LOCAL_HEADER.size)):
        start += _LOCAL_HEADER.size + int.from_bytes(header[28:], "little")
    if start < first and archive.peek(start, len(magic.ZIP)) == magic.ZIP:
        raise InputError("cut short or corrupt: the zip directory does not list the first member")


def _first_offset(archive: FileSlice, records: list[zipfile.ZipInfo]) -> int:
    return min((record.header_offset for record in records), default=archive.size)


def _usual_start(archive: FileSlice) -> int:
    head = archive.peek(0, 64)
    if head.startswith(magic.ELF):
        return end_of_section_table(head)
    return len(_JMOD_MARK) if head.startswith(_JMOD_MARK) else 0


def _member(record: zipfile.ZipInfo, archive: FileSlice, source: Source) -> Member:
    name, offset = _read_local_header(record, archive)
    if name.endswith("/") and not record.file_size:
        return Member(name=name, type="directory")
    if record.flag_bits & _ENCRYPTED:
        return _unreadable(name, record, "encrypted")
    if record.compress_type not in _CODECS:
        return _unreadable(name, record, f"compressed with method {record.compress_type}")
    stored = archive.part(offset, record.compress_size, name)
    data = ZipData(codec=_CODECS[record.compress_type], size=record.file_size, crc=record.CRC)
    mode = record.external_attr >> 16
    if stat.S_ISLNK(mode) and data.size <= _LONGEST_LINK:
        target = first_bytes(unzip(stored, data), _LONGEST_LINK + 1)
        return Member(name=name, type="link", link_target=decode(target))
    return Member(
        name=name,
        size=data.size,
        mode=mode or None,
        pieces=partial(unzip, stored, data, _STEP),
        source=source.part(offset, stored.size, data),
    )


def _read_local_header(record: zipfile.ZipInfo, archive: FileSlice) -> tuple[str, int]:
    """The member's name, and where its data starts."""
    what = f"the header of {record.filename}"
    header = archive.read(record.header_offset, _LOCAL_HEADER.size, what)
    mark, name_size, extra_size = _LOCAL_HEADER.unpack(header)
    name_offset = record.header_offset + _LOCAL_HEADER.size
    name = archive.read(name_offset, name_size, what)
    encoding = "utf-8" if record.flag_bits & _UTF8_NAME else "cp437"
    if mark != magic.ZIP or name != record.orig_filename.encode(encoding):
        raise InputError(f"corrupt: {what} does not agree with the zip directory")
    return decode(name).partition("\0")[0], name_offset + name_size + extra_size


def _unreadable(name: str, record: zipfile.ZipInfo, obstacle: str) -> Member:
    def refuse() -> Iterator[bytes]:
        raise InputError(f"the member is {obstacle}, which binaudit does not read")

    return Member(name=name, size=record.file_size, pieces=refuse)


class _DirectoryReader(io.RawIOBase):
    """Lets `zipfile` read the central directory, but refuses one too long to hold in memory."""

    def __init__(self, archive: FileSlice, budget: Budget) -> None:
        self._archive = archive
        self._budget = budget
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._archive.size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("before the start of the archive")
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._archive.size - self._position)
        if size < 0 or size > left:
            size = left
        part = self._archive.part(self._position, size, "the zip directory")
        if size > 2 * _LONGEST_COMMENT:  # more than the search for the end record reads
            records = sum(piece.count(_DIRECTORY_MARK) for piece in part.pieces())
            self._budget.require_room(members=max(records, size // 1024))
        self._position += size
        return part.read_all()
