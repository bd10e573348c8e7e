"""What the reader of any archive format gives for each member, and the limits on all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from binaudit.errors import BinauditError
from binaudit.inputs.model import EntryType, Limits
from binaudit.inputs.package import Package
from binaudit.inputs.sources import Source
from binaudit.model.units import show_size

MemberType = EntryType | Literal["hard link"]


@dataclass(kw_only=True, slots=True)
class Member:
    name: str
    type: MemberType = "file"
    size: int = 0
    link_target: str = ""
    mode: int | None = None  # None if the archive records no Unix mode
    access: tuple[int, int, int] | None = None  # in a tar archive: its owner, group and mode
    # Its bytes from the start. In a stream they can be taken once, before the next member.
    pieces: Callable[[], Iterator[bytes]] = lambda: iter(())
    source: Source | None = None  # set if the bytes can be found again later
    is_installed: bool = True  # false for a package's metadata and maintainer scripts
    is_data: bool = False  # it is known to be no binary and no archive, under this name
    offset: int | None = None  # where its bytes lie in a tar archive, if they lie in one piece
    # Set if it is no file, but a tree in the archive. With no name, that is the archive's own.
    part: "Part | None" = None
    notice: str = ""  # set if it is no member, but says what the format passed over


@dataclass(frozen=True, kw_only=True)
class Part:
    """A tree of files with no bytes of its own, such as one of the images in a file."""

    members: Callable[[], Iterator[Member]]
    package: Package


def has_execute_bit(mode: int | None) -> bool:
    return mode is not None and bool(mode & 0o111)


class LimitError(BinauditError):
    """Not an InputError, since reading stops for the whole archive and not just for one member."""


class Budget:
    """Counts what one archive holds, with all that it nests."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._members = 0
        self._size = 0

    def spend(self, *, members: int = 0, size: int = 0) -> None:
        self.require_room(members=members, size=size)
        self._members += members
        self._size += size

    def require_room(self, *, members: int = 0, size: int = 0) -> None:
        if self._members + members > self.limits.members:
            limit = self.limits.members
            raise LimitError(f"it has more than {limit} members; --max-members raises the limit")
        if self._size + size > self.limits.expanded_size:
            room = show_size(self.limits.expanded_size)
            raise LimitError(f"it expands to more than {room}; --max-expanded raises the limit")

    def require_depth(self, depth: int) -> None:
        if depth > self.limits.depth:
            limit = self.limits.depth
            raise LimitError(f"archives nest more than {limit} deep; --max-depth raises the limit")
