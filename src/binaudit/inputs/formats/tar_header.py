"""The usual tar header, read in one step. `tarfile` takes several times as long for each.

Whatever is extended, old, unusual or damaged does not match here, and is left to `tarfile`.
"""

import re
from typing import NamedTuple

from binaudit.inputs.members import MemberType
from binaudit.names.encoding import decode

BLOCK = 512
_MAGIC_FIELD = slice(257, 262)
_CHECKSUM_FIELD = slice(148, 156)
_TYPES: dict[bytes, MemberType] = {b"0": "file", b"1": "hard link", b"2": "link", b"5": "directory"}
_USUAL = re.compile(
    rb"""
    (.{100})                                    # name
    ([0-7]{7})\0 ([0-7]{7})\0 ([0-7]{7})\0      # mode, owner and group
    ([0-7]{11})\0 [0-7]{11}\0                   # size and time
    ([0-7]{6})\0[ ]                             # checksum
    ([0125]) (.{100})                           # type, and a link's target
    ustar.{67} (?:[0-7]{7}\0|\0{8}){2}          # version, names of owner and group, device
    (.{155}) .{12}                              # the directory that stands before the name
    """,
    re.DOTALL | re.VERBOSE,
)
# In an incremental archive, GNU tar keeps two times where POSIX has that directory.
_TIMES = re.compile(rb"ustar  \0.{80}(?=[0-7]{11}[\0 ]|[\x80\xff])([^\0]*)", re.DOTALL)


class Header(NamedTuple):
    name: str
    type: MemberType
    size: int
    link_target: str
    access: tuple[int, int, int]  # its owner, group and mode


def usual_header(block: bytes) -> Header | None:
    match = _USUAL.fullmatch(block)
    if match is None:
        return None
    name, mode, owner, group, size, stated, flag, target, directory = match.groups()
    type = _TYPES[flag]
    if int(stated, 8) != _checksum(block) or (type != "file" and int(size, 8)):
        return None
    path = _text(name)
    if directory[0] and not _TIMES.match(block, _MAGIC_FIELD.start):
        path = f"{_text(directory)}/{path}"
    if type == "directory":
        path = path.rstrip("/")
    access = (int(owner, 8), int(group, 8), int(mode, 8))
    return Header(path, type, int(size, 8), _text(target), access)


def without_gnu_time(name: str, block: bytes) -> str:
    """`tarfile` takes such a time for a directory."""
    time = _TIMES.match(block, _MAGIC_FIELD.start)
    return name.removeprefix(f"{decode(time[1])}/") if time else name


def is_tar(head: bytes) -> bool:
    if head[_MAGIC_FIELD] == b"ustar":
        return True
    # The oldest form has no magic number, only a checksum.
    stated = head[_CHECKSUM_FIELD].strip(b"\0 ")
    if len(head) < BLOCK or not stated.isdigit():
        return False
    return stated.lstrip(b"0") == b"%o" % _checksum(head[:BLOCK])


def _checksum(block: bytes) -> int:
    """Its own field counts as blanks."""
    field = block[_CHECKSUM_FIELD]
    filled = block.translate(None, b"\0")  # most bytes are zero, and dropping them is faster
    return sum(filled) - sum(field) + ord(" ") * len(field)


def _text(field: bytes) -> str:
    return decode(field.partition(b"\0")[0])
