"""Plugins with the same needs load the same libraries, which need be loaded only once."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from binaudit.inputs.model import Binary

Process = TypeVar("Process")


class Sharing(Generic[Process]):
    """The first process of each sort.

    `role` gives all that a root means to the verdict on its libraries, apart from how they are
    found: which of their imports it defines, say.
    """

    def __init__(self, role: Callable[[Binary], Hashable]) -> None:
        self._role = role
        self._first: dict[Hashable, Process] = {}

    def first_like(self, process: Process, root: Binary, start: Hashable) -> Process:
        """`start` is all that decides the rest of the loading. This process may be the first."""
        return self._first.setdefault((start, self._role(root)), process)

    def forget(self) -> None:
        self._first.clear()
