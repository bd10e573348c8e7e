"""The archive in a PyInstaller program: the files, a table of them, and a closing record."""

import struct
from collections.abc import Iterator
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.elf_outline import section_named
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import InstallLayout, Package
from binaudit.inputs.sources import ZipData, unzip
from binaudit.io.compression import first_bytes
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

SECTION = "pydata"
MARK = b"MEI\x0c\x0b\x0a\x0b\x0e"

_CLOSING = struct.Struct("!8xIII68x")  # the archive's size, and its table's offset and size
# The record's size; the file's offset, stored size and size; whether it is compressed; its type.
_RECORD = struct.Struct("!IIII?c")
_TAIL = 1 << 17  # a signature may follow the archive
_LONGEST_NAME = 4096
_NO_FILES = (b"o", b"d")  # an option, and a reference to another program's archive
_LINK = b"n"
_BINARY = b"b"
_STEP = 1 << 14


class _Unpacked(InstallLayout):
    is_on_library_path = True


class PyInstaller(Format):
    """It is not in FORMATS, since it is found through the program that carries it."""

    def package(self, content: Content) -> Package:
        return Package(layout=_Unpacked())

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        with content.plain_source().open() as host:
            yield from _members(section_named(host, SECTION) or host, budget)


def _members(data: FileSlice, budget: Budget) -> Iterator[Member]:
    """`data` ends with the archive, or nearly."""
    archive, table = _archive_and_table(data)
    position = 0
    while position < table.size:
        record = table.read(position, _RECORD.size, "a PyInstaller record")
        length, offset, stored_size, size, is_compressed, kind = _RECORD.unpack(record)
        if not _RECORD.size < length <= _LONGEST_NAME:
            raise InputError("corrupt: a PyInstaller record has an impossible length")
        field = table.read(position + _RECORD.size, length - _RECORD.size, "a member's name")
        name = decode(field.partition(b"\0")[0])
        position += length
        budget.spend(members=1, size=size)
        if kind in _NO_FILES:
            continue
        stored = archive.part(offset, stored_size, name)
        packed = ZipData(codec="zlib" if is_compressed else None, size=size)
        pieces = partial(unzip, stored, packed, _STEP)
        if kind == _LINK:
            target = first_bytes(pieces(), _LONGEST_NAME).partition(b"\0")[0]
            yield Member(name=name, type="link", link_target=decode(target))
        else:
            mode = 0o700 if kind == _BINARY else 0o600
            yield Member(name=name, size=size, mode=mode, pieces=pieces)


def _archive_and_table(data: FileSlice) -> tuple[FileSlice, FileSlice]:
    tail_start = max(0, data.size - _TAIL)
    found = data.peek(tail_start, _TAIL).rfind(MARK)
    if found < 0:
        raise InputError("cut short or corrupt: the PyInstaller archive has no closing record")
    closing = data.read(tail_start + found, _CLOSING.size, "the closing PyInstaller record")
    size, table_offset, table_size = _CLOSING.unpack(closing)
    end = tail_start + found + _CLOSING.size
    if size > end or table_offset + table_size + _CLOSING.size != size:
        raise InputError("cut short or corrupt: the PyInstaller archive is not the size it states")
    archive = data.part(end - size, size, "the PyInstaller archive")
    return archive, archive.part(table_offset, table_size, "the PyInstaller table")
