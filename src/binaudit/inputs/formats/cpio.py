"""cpio archives in the forms newc, crc and odc, and several in a row as in an initramfs."""

import re
import stat
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.io import magic
from binaudit.io.stream import Stream
from binaudit.names.encoding import decode

MAGIC_SIZE = 6
TRAILER = "TRAILER!!!"
LONGEST_PATH = 4096

_CRC = magic.CPIO + b"2"
_ODC = magic.CPIO + b"7"
_START = re.compile(magic.CPIO + rb"(?:[12][0-9A-Fa-f]{104}|7[0-7]{70})")
_NEWC_SIZE = 104
_NEWC_FIELDS = re.compile(
    rb"(?P<inode>.{8})(?P<mode>.{8}).{16}(?P<links>.{8}).{8}(?P<size>.{8})"
    rb"(?P<device>.{16}).{16}(?P<name_size>.{8})(?P<checksum>.{8})"
)
_ODC_SIZE = 70
_ODC_FIELDS = re.compile(rb".{12}(?P<mode>.{6}).{35}(?P<name_size>.{6})(?P<size>.{11})")


@dataclass(kw_only=True, slots=True)
class Record:
    """The header of a member."""

    name: str
    mode: int
    size: int
    alignment: int = 4
    inode: tuple[int, int] | None = None  # with its device; set if hard links share the data
    checksum: int | None = None


class Cpio(Format):
    def recognises(self, content: Content) -> bool:
        return _START.match(content.head) is not None

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        stream = Stream(content.pieces())
        yield from _archives_in_a_row(stream, budget)
        rest = Content("", stream.rest(), spool=content.spool)
        if rest.codec:  # an initramfs starts with a plain archive of microcode
            stream = Stream(rest.expanded.pieces())
            yield from _archives_in_a_row(stream, budget)
            rest = Content("", stream.rest(), spool=content.spool)
        if rest.head:
            raise InputError(
                "data that binaudit cannot read follows the end of the cpio archive; "
                "unpack it and check the directory"
            )


def _archives_in_a_row(stream: Stream, budget: Budget) -> Iterator[Member]:
    while _START.match(stream.peek(MAGIC_SIZE + _NEWC_SIZE)):
        stream.position = 0  # each archive is aligned from its own start
        yield from _one_archive(stream, budget)
        skip_padding(stream, budget)


def skip_padding(stream: Stream, budget: Budget) -> None:
    while count := stream.skip_some_zeros():
        budget.spend(size=count)


def read_record(mark: bytes, stream: Stream) -> Record:
    is_odc = mark == _ODC
    header = stream.read(_ODC_SIZE if is_odc else _NEWC_SIZE, "a member's header")
    match = (_ODC_FIELDS if is_odc else _NEWC_FIELDS).match(header)
    if match is None or not _START.match(mark + header):
        raise InputError("corrupt: a member of the cpio archive has no valid header")
    base = 8 if is_odc else 16
    fields = {name: int(digits, base) for name, digits in match.groupdict().items()}
    record = Record(
        name=_read_path(stream, fields["name_size"]),
        mode=fields["mode"],
        size=fields["size"],
        alignment=1 if is_odc else 4,
    )
    stream.align(record.alignment)
    if is_odc or not stat.S_ISREG(record.mode):  # in odc, each hard link has a copy of the data
        return record
    if fields["links"] > 1:
        record.inode = (fields["device"], fields["inode"])
    if mark == _CRC:
        record.checksum = fields["checksum"]
    return record


def _read_path(stream: Stream, size: int) -> str:
    if size > LONGEST_PATH:
        raise InputError("corrupt: a path in the cpio archive is far too long")
    return decode(stream.read(size, "a path").partition(b"\0")[0])


def _one_archive(stream: Stream, budget: Budget) -> Iterator[Member]:
    links = HardLinks()
    while True:
        start = stream.position
        record = read_record(stream.read(MAGIC_SIZE, "a member's header"), stream)
        budget.spend(members=1, size=stream.position - start + record.size)
        if record.name == TRAILER:
            break
        if stat.S_ISLNK(record.mode):
            yield Member(name=record.name, type="link", link_target=_read_path(stream, record.size))
        else:
            yield from _checked_members(record, stream, links)
        stream.align(record.alignment)
    yield from links.empty_files()


def _checked_members(record: Record, stream: Stream, links: "HardLinks") -> Iterator[Member]:
    total = 0

    def add(piece: bytes) -> None:
        nonlocal total
        if record.checksum is not None:
            total += sum(piece)

    yield from members_of(record, stream, links, observe=add)
    if record.checksum not in (None, total & 0xFFFFFFFF):
        raise InputError(f"corrupt: the checksum of {record.name} is not what the archive states")


def members_of(
    record: Record, stream: Stream, links: "HardLinks", *, observe: Callable[[bytes], None]
) -> Iterator[Member]:
    """For any record but a symbolic link. `observe` sees all its data, whoever else reads it."""

    def observed(piece: bytes) -> bytes:
        observe(piece)
        return piece

    end = stream.position + record.size
    data = map(observed, stream.pieces(record.size, record.name))
    if stat.S_ISREG(record.mode):
        file = Member(name=record.name, size=record.size, mode=record.mode, pieces=lambda: data)
        yield from links.add(file, record.inode)
    elif stat.S_ISDIR(record.mode):
        yield Member(name=record.name, type="directory")
    elif record.size:
        raise InputError(f"corrupt: {record.name} holds data, but is no regular file")
    else:
        yield Member(name=record.name, type="special")
    deque(data, maxlen=0)
    if stream.position != end:  # whoever read the member met the fault, and may have let it go
        raise InputError(f"cut short or corrupt: the data ends inside {record.name}")


class HardLinks:
    """Only one name of a file carries its data, usually the last. The others wait for it."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, int], list[Member]] = {}
        self._carriers: dict[tuple[int, int], str] = {}

    def add(self, file: Member, inode: tuple[int, int] | None) -> Iterator[Member]:
        if inode is None:
            yield file
        elif file.size:
            self._carriers[inode] = file.name
            yield file
            for other in self._waiting.pop(inode, []):
                yield Member(name=other.name, type="hard link", link_target=file.name)
        elif inode in self._carriers:
            yield Member(name=file.name, type="hard link", link_target=self._carriers[inode])
        else:
            self._waiting.setdefault(inode, []).append(file)

    def empty_files(self) -> Iterator[Member]:
        """Those for which no data came."""
        return chain.from_iterable(self._waiting.values())
