"""What the reader of any archive format gives for each member."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from binaudit.errors import InputError
from binaudit.inputs.model import Limits
from binaudit.inputs.sources import Source
from binaudit.model.units import show_size


@dataclass(slots=True)
class Member:
    name: str
    type: Literal["file", "link", "hard link", "directory", "special"] = "file"
    size: int = 0
    link_target: str = ""
    executable: bool = False
    # Its bytes from the start. In a streamed archive they can be taken once, before the next member.
    content: Callable[[], Iterator[bytes]] = lambda: iter(())
    source: Source | None = None  # set if the bytes can be found again later


class LimitError(InputError):
    """Reading stops for the whole archive, not just for one member."""


class Budget:
    """Counts what one archive holds, with all that it nests."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._members = 0
        self._size = 0

    def spend(self, members: int = 0, size: int = 0) -> None:
        self.foresee(members, size)
        self._members += members
        self._size += size

    def foresee(self, members: int = 0, size: int = 0) -> None:
        if self._members + members > self.limits.members:
            raise LimitError(
                f"it has more than {self.limits.members} members; --max-members raises the limit"
            )
        if self._size + size > self.limits.expanded_size:
            limit = show_size(self.limits.expanded_size)
            raise LimitError(f"it expands to more than {limit}; --max-expanded raises the limit")
