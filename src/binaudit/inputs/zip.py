"""Zip archives. Listing one inflates only the first bytes of each member."""

import io
import stat
import struct
import zipfile
from collections.abc import Iterator
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source, ZipData, unzip
from binaudit.io.compression import Codec, first_bytes
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

_CODECS: dict[int, Codec | None] = {0: None, 8: "deflate", 12: "bzip2", 14: "lzma", 93: "zstd"}
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_STEP = 2048
_LONGEST_LINK = 4096


class _DirectoryReader(io.RawIOBase):
    """Lets `zipfile` read the central directory, but refuses one too long to hold in memory."""

    def __init__(self, window: FileSlice, budget: Budget) -> None:
        self._window, self._budget, self._position = window, budget, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._window.size)[whence]
        if position < 0:
            raise OSError("before the start of the archive")
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        size = max(
            0, min(size if size >= 0 else self._window.size, self._window.size - self._position)
        )
        part = self._window.part(self._position, size, "the zip directory")
        if size > 1 << 17:  # more than the search for the end record reads
            self._budget.foresee(
                members=max(size // 1024, sum(p.count(b"PK\1\2") for p in part.pieces()))
            )
        self._position += size
        return part.read_all()


def zip_members(window: FileSlice, source: Source, budget: Budget) -> list[Member]:
    try:
        with zipfile.ZipFile(_DirectoryReader(window, budget)) as archive:
            records = archive.infolist()
    except (
        zipfile.BadZipFile,
        NotImplementedError,
        ValueError,
        OverflowError,
        OSError,
        struct.error,
    ) as error:
        raise InputError(
            f"cut short or corrupt: the zip directory cannot be read ({error})"
        ) from None
    _verify_directory(window, records)
    budget.spend(len(records), sum(record.file_size for record in records))
    return [_member(record, window, source) for record in records]


def _verify_directory(window: FileSlice, records: list[zipfile.ZipInfo]) -> None:
    """`zipfile` takes the last directory that it finds, and as many records as fit in it."""
    tail = window.peek(max(0, window.size - (1 << 16) - 22), 1 << 17)
    at = tail.rfind(b"PK\5\6")
    stated = int.from_bytes(tail[at + 10 : at + 12], "little")
    if stated not in (len(records) & 0xFFFF, 0xFFFF):
        raise InputError(f"corrupt: the zip directory lists {len(records)} of {stated} members")
    # An archive cut just after a stored zip inside it would otherwise read as that inner one.
    first = min((record.header_offset for record in records), default=window.size)
    if window.peek(0, 4) == b"PK\3\4" and first:
        raise InputError("cut short or corrupt: the zip directory does not list the first member")


def _member(record: zipfile.ZipInfo, window: FileSlice, source: Source) -> Member:
    what = f"the header of {record.filename}"
    mark, name_size, extra_size = _LOCAL_HEADER.unpack(
        window.read(record.header_offset, _LOCAL_HEADER.size, what)
    )
    raw_name = window.read(record.header_offset + _LOCAL_HEADER.size, name_size, what)
    if mark != b"PK\3\4" or raw_name != record.orig_filename.encode(
        "utf-8" if record.flag_bits & _UTF8_NAME else "cp437"
    ):
        raise InputError(f"corrupt: {what} does not agree with the zip directory")
    name = decode(raw_name).partition("\0")[0]
    if name.endswith("/") and not record.file_size:
        return Member(name, "directory")
    if record.flag_bits & _ENCRYPTED or record.compress_type not in _CODECS:
        how = (
            "encrypted"
            if record.flag_bits & _ENCRYPTED
            else f"compressed with method {record.compress_type}"
        )
        return Member(name, size=record.file_size, content=partial(_unreadable, how))
    offset = record.header_offset + _LOCAL_HEADER.size + name_size + extra_size
    stored = window.part(offset, record.compress_size, name)
    data = ZipData(_CODECS[record.compress_type], record.file_size, record.CRC)
    mode = record.external_attr >> 16
    if stat.S_ISLNK(mode) and data.size <= _LONGEST_LINK:
        return Member(
            name, "link", link_target=decode(first_bytes(unzip(stored, data), _LONGEST_LINK + 1))
        )
    content = partial(unzip, stored, data, _STEP)
    return Member(
        name,
        "file",
        data.size,
        "",
        bool(mode & 0o111),
        content,
        source.member(offset, stored.size, data),
    )


def _unreadable(how: str) -> Iterator[bytes]:
    raise InputError(f"the member is {how}, which binaudit does not read")
