"""The files of an rpm package. Its header says what they are, and a cpio archive holds the data."""

import hashlib
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.errors import InputError
from binaudit.inputs.formats import cpio
from binaudit.inputs.formats.rpm_header import Header, Tag
from binaudit.inputs.members import Budget, Member
from binaudit.io import magic
from binaudit.io.stream import Stream

# In format 6, and any package with a file of 4 GiB, a member's header is only a file's number.
_INDEX_MAGIC = magic.CPIO + b"X"
_INDEX = re.compile(rb"[0-9A-Fa-f]{8}")
_GHOST = 0x40  # the package owns the path, and installs nothing there
_MD5 = 1
_ALGORITHMS = {
    _MD5: "md5",
    2: "sha1",
    8: "sha256",
    9: "sha384",
    10: "sha512",
    11: "sha224",
    12: "sha3_256",
    14: "sha3_512",
}


@dataclass(kw_only=True, slots=True, eq=False)
class _File:
    path: str
    mode: int
    size: int
    digest: str
    link_target: str
    is_ghost: bool
    inode: tuple[int, int] | None  # with its device; None if it cannot be a hard link
    stored_size: int = 0  # of a file's hard links, only the last has data


def payload_members(header: Header, stream: Stream, budget: Budget) -> Iterator[Member]:
    budget.spend(members=max(header.count(Tag.BASE_NAMES), header.count(Tag.WHOLE_PATHS)))
    files = _listed_files(header)
    algorithm = _digest_algorithm(header)
    links = cpio.HardLinks()
    for file, size in _stored_files(files, stream):
        budget.spend(size=size)
        if stat.S_ISLNK(file.mode):
            stream.read(min(size, cpio.LONGEST_PATH), file.path)
            yield Member(name=file.path, type="link", link_target=file.link_target)
            continue
        digest = hashlib.new(algorithm, usedforsecurity=False)
        record = cpio.Record(name=file.path, mode=file.mode, size=size, inode=file.inode)
        yield from cpio.members_of(record, stream, links, observe=digest.update)
        if size and file.digest not in ("", digest.hexdigest()):
            raise InputError(f"corrupt: the digest of {file.path} is not what the package states")
    yield from links.empty_files()
    cpio.skip_padding(stream, budget)
    if stream.peek(1):
        raise InputError("corrupt: data follows the end of the rpm's payload")


def _stored_files(files: list[_File], stream: Stream) -> Iterator[tuple[_File, int]]:
    """Each file and the size of its data, which the caller must take from the stream."""
    by_path = {file.path: file for file in files}
    seen: set[_File] = set()
    while found := _next_file(stream, files, by_path):
        file, size = found
        if file in seen or size != file.stored_size:
            raise InputError(f"corrupt: the rpm's header and payload disagree about {file.path}")
        seen.add(file)
        yield found
        stream.align(4)
    for file in files:
        if file not in seen and not file.is_ghost:
            raise InputError(f"corrupt: the rpm lists {file.path}, but its payload lacks it")


def _next_file(
    stream: Stream, files: list[_File], by_path: dict[str, _File]
) -> tuple[_File, int] | None:
    mark = stream.read(cpio.MAGIC_SIZE, "a member's header")
    if mark == _INDEX_MAGIC:
        digits = stream.read(8, "a member's header")
        stream.align(4)
        if not _INDEX.fullmatch(digits) or int(digits, 16) >= len(files):
            raise InputError("corrupt: the rpm's payload holds a file that it does not list")
        file = files[int(digits, 16)]
        return file, file.stored_size
    record = cpio.read_record(mark, stream)
    if record.name == cpio.TRAILER:
        return None
    path = record.name.removeprefix("./").lstrip("/")
    if path not in by_path:
        raise InputError(f"corrupt: the rpm's payload holds {path}, which it does not list")
    file = by_path[path]
    # Some packagers give each hard link the data, or disagree about the size of what is no file.
    if stat.S_ISREG(file.mode) and record.size == file.size:
        file.stored_size = file.size
    elif not stat.S_ISREG(file.mode) and record.size <= cpio.LONGEST_PATH:
        file.stored_size = record.size
    return file, record.size


def _listed_files(header: Header) -> list[_File]:
    paths = _paths(header)
    count = len(paths)
    modes = header.numbers(Tag.FILE_MODES)
    sizes = header.numbers(Tag.LONG_FILE_SIZES) or header.numbers(Tag.FILE_SIZES)
    digests = header.strings(Tag.FILE_DIGESTS) or [""] * count
    targets = header.strings(Tag.LINK_TARGETS) or [""] * count
    flags = header.numbers(Tag.FILE_FLAGS) or [0] * count
    devices = header.numbers(Tag.FILE_DEVICES) or [0] * count
    inodes = header.numbers(Tag.FILE_INODES) or [0] * count
    columns = (modes, sizes, digests, targets, flags, devices, inodes)
    if any(len(column) != count for column in columns):
        raise InputError("corrupt: the rpm's lists of files differ in length")
    files = []
    for index, path in enumerate(paths):
        is_ghost = bool(flags[index] & _GHOST)
        may_share = stat.S_ISREG(modes[index]) and inodes[index] and sizes[index] and not is_ghost
        file = _File(
            path=path.lstrip("/"),
            mode=modes[index],
            size=sizes[index],
            digest=digests[index].lower(),
            link_target=targets[index],
            is_ghost=is_ghost,
            inode=(devices[index], inodes[index]) if may_share else None,
        )
        files.append(file)
    _set_stored_sizes(files)
    return files


def _set_stored_sizes(files: list[_File]) -> None:
    last_links = {file.inode: file for file in files}
    for file in files:
        has_data = stat.S_ISREG(file.mode) or stat.S_ISLNK(file.mode)
        if has_data and (file.inode is None or last_links[file.inode] is file):
            file.stored_size = file.size


def _paths(header: Header) -> list[str]:
    names = header.strings(Tag.BASE_NAMES)
    if not names:
        return header.strings(Tag.WHOLE_PATHS)
    directories = header.strings(Tag.DIRECTORY_NAMES)
    indexes = header.numbers(Tag.DIRECTORY_INDEXES)
    if len(indexes) != len(names) or max(indexes) >= len(directories):
        raise InputError("corrupt: a file of the rpm has no directory")
    if max(map(len, directories)) > cpio.LONGEST_PATH:
        raise InputError("corrupt: a path in the rpm is far too long")
    return [directories[index] + name for index, name in zip(indexes, names, strict=True)]


def _digest_algorithm(header: Header) -> str:
    number, *_ = header.numbers(Tag.FILE_DIGEST_ALGORITHM) or [_MD5]
    if number not in _ALGORITHMS:
        raise InputError(f"an rpm with digests of kind {number}, which binaudit does not read")
    return _ALGORITHMS[number]
