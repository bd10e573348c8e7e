"""The `ar` format of static libraries and Debian packages, in its GNU and BSD forms."""

from collections.abc import Iterator
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

_HEADER = 60
_INDEX_WIDTHS = {b"/": 4, b"/SYM64/": 8}
_LONGEST_NAME = 4096


def ar_members(window: FileSlice, source: Source, budget: Budget) -> Iterator[Member]:
    offset, long_names = len(b"!<arch>\n"), window.part(0, 0, "")
    while offset < window.size:
        header = window.read(offset, _HEADER, "a member's header")
        name, size = header[:16].rstrip(b" "), header[48:58].strip()
        if header[58:] != b"`\n" or not size.isdigit():
            raise InputError(f"corrupt: there is no member header at byte {offset}")
        data = window.part(offset + _HEADER, int(size), "a member")
        offset += _HEADER + data.size + data.size % 2
        budget.spend(members=1)
        if name == b"//":
            long_names = data
        elif name in _INDEX_WIDTHS:
            _verify_index(data, _INDEX_WIDTHS[name], window.size)
        else:
            name, data = _full_name(name, data, long_names)
            if not name.startswith(b"__.SYMDEF"):
                stored = source.member(data.start - window.start, data.size)
                # `ar P` keeps directories in a name; extraction drops them.
                text = decode(name).rpartition("/")[2]
                yield Member(
                    text, size=data.size, content=partial(data.pieces, 4096), source=stored
                )


def _full_name(name: bytes, data: FileSlice, long_names: FileSlice) -> tuple[bytes, FileSlice]:
    if name.startswith(b"#1/") and name[3:].isdigit():
        length = int(name[3:])
        rest = data.part(length, data.size - length, "a member")
        return data.read(0, min(length, _LONGEST_NAME), "a member's name").rstrip(b"\0"), rest
    if name.startswith(b"/") and name[1:].isdigit():
        name = long_names.peek(int(name[1:]), _LONGEST_NAME).partition(b"\n")[0].partition(b"\0")[0]
        if not name:
            raise InputError("corrupt: a member's name lies outside the table of names")
    return name.removesuffix(b"/"), data


def _verify_index(index: FileSlice, width: int, archive_size: int) -> None:
    """The format has no end mark, so only the symbol index reveals a cut between two members."""
    count = int.from_bytes(index.peek(0, width))
    # Members are indexed in order. Windows libraries have a second index, little-endian, that does not fit.
    if (
        0 < count < index.size // width
        and int.from_bytes(index.read(count * width, width)) >= archive_size
    ):
        raise InputError("cut short: the symbol index names a member that is missing")
