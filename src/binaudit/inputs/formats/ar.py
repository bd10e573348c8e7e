"""The `ar` format of static libraries and Debian packages, in its GNU and BSD forms."""

from collections.abc import Iterator
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

_HEADER_SIZE = 60
_NAME_FIELD = slice(0, 16)
_SIZE_FIELD = slice(48, 58)
_HEADER_END = b"`\n"
_GNU_NAME_TABLE = b"//"
_GNU_INDEX_WIDTHS = {b"/": 4, b"/SYM64/": 8}
_BSD_INDEX = b"__.SYMDEF"
_BSD_LONG_NAME = b"#1/"
_LONGEST_NAME = 4096


class Ar(Format):
    holds_objects = True

    def recognises(self, content: Content) -> bool:
        return content.head.startswith(magic.AR)

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        source = content.plain_source()
        with source.open() as archive:
            yield from ar_members(archive, source, budget)

    def is_executable(self, mode: int | None) -> bool:
        return False  # the members are linked, and never installed


def ar_members(archive: FileSlice, source: Source, budget: Budget) -> Iterator[Member]:
    long_names = archive.part(0, 0, "")
    for field, stored in _records(archive):
        budget.spend(members=1)
        if field == _GNU_NAME_TABLE:
            long_names = stored
            continue
        if field in _GNU_INDEX_WIDTHS:
            _verify_index(stored, _GNU_INDEX_WIDTHS[field], archive.size)
            continue
        name, data = _name_and_data(field, stored, long_names)
        if name.startswith(_BSD_INDEX):
            continue
        yield Member(
            name=decode(name).rpartition("/")[2],  # `ar P` keeps directories; extraction does not
            size=data.size,
            pieces=partial(data.pieces, 4096),
            source=source.part(data.start - archive.start, data.size),
        )


def _records(archive: FileSlice) -> Iterator[tuple[bytes, FileSlice]]:
    """The name field of each header, and the bytes that follow it."""
    offset = len(magic.AR)
    while offset < archive.size:
        header = archive.read(offset, _HEADER_SIZE, "a member's header")
        size = header[_SIZE_FIELD].strip()
        if not header.endswith(_HEADER_END) or not size.isdigit():
            raise InputError(f"corrupt: there is no member header at byte {offset}")
        stored = archive.part(offset + _HEADER_SIZE, int(size), "a member")
        yield header[_NAME_FIELD].rstrip(b" "), stored
        offset += _HEADER_SIZE + stored.size + stored.size % 2


def _name_and_data(
    field: bytes, stored: FileSlice, long_names: FileSlice
) -> tuple[bytes, FileSlice]:
    """BSD puts a long name before the data, and GNU in a table."""
    length = field.removeprefix(_BSD_LONG_NAME)
    if field.startswith(_BSD_LONG_NAME) and length.isdigit():
        data = stored.part(int(length), stored.size - int(length), "a member")
        name = stored.read(0, min(int(length), _LONGEST_NAME), "a member's name")
        return name.rstrip(b"\0"), data
    if field.startswith(b"/") and field[1:].isdigit():
        line = long_names.peek(int(field[1:]), _LONGEST_NAME).partition(b"\n")[0]
        field = line.partition(b"\0")[0]
        if not field:
            raise InputError("corrupt: a member's name lies outside the table of names")
    return field.removesuffix(b"/"), stored


def _verify_index(index: FileSlice, width: int, archive_size: int) -> None:
    """The format has no end mark, so only the symbol index reveals a cut between two members."""
    count = int.from_bytes(index.peek(0, width))
    # Windows libraries have a second index, whose little-endian count reads as far too large.
    if not 0 < count < index.size // width:
        return
    last_member = int.from_bytes(index.read(count * width, width))
    if last_member >= archive_size:
        raise InputError("cut short: the symbol index names a member that is missing")
