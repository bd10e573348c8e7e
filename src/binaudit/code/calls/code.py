"""What the search needs from the reader of an instruction set."""

from collections.abc import Iterator, Set
from enum import Enum, auto
from typing import NamedTuple, Protocol

from binaudit.code.regions import Region


class Hit(NamedTuple):
    """A place in the file that seems to refer to an address. A large file has millions."""

    site: int
    target: int


class Confirmation(Enum):
    YES = auto()
    NO = auto()
    MAYBE = auto()


class CodeReader(Protocol):
    """Disassembling everything is too slow, so a reader guesses first and confirms afterwards."""

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        """Each place that may refer to a target."""

    def confirm(self, region: Region, hit: Hit) -> Confirmation:
        """Whether the instruction at a candidate's site does refer to its target."""

    def stub_entry(self, region: Region, site: int) -> int | None:
        """Where callers enter the PLT stub that reads its GOT slot at `site`."""
