"""The files that an image is made of, in a directory or a tar archive, reachable in any order."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from binaudit.errors import InputError, cause
from binaudit.inputs.content import HEAD, Content
from binaudit.inputs.formats.tar import plain_tar, tar_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source, Spool
from binaudit.io.file_slice import CHUNK
from binaudit.io.stream import Stream

# Whether a file is no binary and no archive, and not a broken one either.
DataTest = Callable[[Content], bool]

LARGEST_DOCUMENT = 16 << 20
_MOST_LINKS = 40


class Store:
    def __init__(self, members: Iterable[Member]) -> None:
        self.members = list(members)
        self._by_name = {tidy(member.name): member for member in self.members}
        self._used: set[int] = set()

    def find(self, name: str, *, claims: bool = True) -> Member | None:
        """The file, with links followed. With `claims` it counts as part of an image."""
        for _ in range(_MOST_LINKS):
            member = self._by_name.get(tidy(name))
            if member is None:
                return None
            if claims:
                self._used.add(id(member))
            if member.type == "link":
                name = posixpath.join(posixpath.dirname(name), member.link_target)
            elif member.type == "hard link":
                name = member.link_target
            else:
                return member if member.type == "file" else None
        return None

    def unused_files(self) -> list[Member]:
        return [one for one in self.members if one.type == "file" and id(one) not in self._used]


def tidy(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


def stored_at(member: Member, source: Source) -> Member:
    """Changes the member itself: a copy of each would slow a large image down."""
    member.source = source
    member.pieces = partial(source.pieces, HEAD)  # with a source, no more is ever taken
    return member


def in_place(member: Member, archive: Source | None) -> Source | None:
    """Where a member's bytes lie, if its tar archive lies somewhere uncompressed."""
    if archive is None or archive.zipped or member.offset is None:
        return None
    return archive.part(member.offset, member.size)


def archive_files(content: Content, budget: Budget, spool: Spool) -> Iterator[Member]:
    """A large file of a compressed archive gets no source: it is expanded again when it is read."""
    tar = plain_tar(content)
    again = _Replay(content)
    for member in tar_members(tar.pieces(CHUNK), budget):
        if member.type != "file":
            yield member
        elif stored := in_place(member, tar.known_source):
            yield stored_at(member, stored)
        elif member.size > LARGEST_DOCUMENT and content.known_source and member.offset:
            yield replace(member, pieces=partial(again.pieces, member.offset, member.size))
        else:
            yield stored_at(member, spool.keep(member.pieces()))


class _Replay:
    """Parts of a compressed tar archive. Taken in their order, they cost one pass together."""

    def __init__(self, archive: Content) -> None:
        self._archive = archive
        self._stream: Stream | None = None

    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        if self._stream is None or self._stream.position > offset:
            archive = Content(self._archive.name, self._archive.pieces(), spool=self._archive.spool)
            self._stream = Stream(plain_tar(archive).pieces())
        for _ in self._stream.up_to(offset - self._stream.position):
            pass
        return self._stream.pieces(size, "a member")


def directory_files(root: str, budget: Budget) -> Iterator[Member]:
    real_root = os.path.realpath(root)
    for directory, subdirectories, names in os.walk(root, onerror=_refuse):
        for name in sorted(names + subdirectories):
            path = os.path.join(directory, name)
            inner = os.path.relpath(path, root)
            budget.spend(members=1)
            real = os.path.relpath(os.path.realpath(path), real_root)
            if os.path.islink(path) and not real.startswith(".."):
                yield Member(name=inner, type="link", link_target=f"/{real}")
            elif os.path.isfile(path):
                status = os.stat(path)
                member = Member(name=inner, size=status.st_size, mode=status.st_mode)
                yield stored_at(member, Source(file=path, stored_size=status.st_size))
            elif os.path.islink(path) and os.path.isdir(path):
                yield Member(name="", notice=f"'{inner}' is a link to a directory elsewhere")


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot list the directory {error.filename}: {cause(error)}")
