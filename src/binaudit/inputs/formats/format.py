"""What a format must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from binaudit.inputs.content import Content
from binaudit.inputs.members import Budget, Member, has_execute_bit
from binaudit.inputs.package import Package


class Format(ABC):
    """Its methods raise InputError for damage. The caller names the file."""

    # A static library is one file of a build, not a release, and its members may share a name.
    holds_objects: ClassVar[bool] = False

    def recognises(self, content: Content) -> bool:
        """Asked of every file, so `content.head` and `content.name` should settle most."""
        return False

    @abstractmethod
    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        """What would be installed. Each member is charged to `budget` before it is expanded."""

    def package(self, content: Content) -> Package | None:
        """Its install layout and metadata; None for a plain archive."""
        return None

    def is_executable(self, mode: int | None) -> bool | None:
        """Whether a member with this mode can be run once installed; None if nothing says."""
        if mode is None:
            return None
        return has_execute_bit(mode)
