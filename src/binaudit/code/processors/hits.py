"""Places that refer to an address, and how a processor's reader finds them."""

from collections.abc import Iterator, Set
from enum import Enum, auto
from typing import NamedTuple, Protocol

from binaudit.code.arrays import Numbers, positions_in
from binaudit.code.regions import Region


class Hit(NamedTuple):
    """A place in the file that seems to refer to an address. A large file has millions."""

    site: int
    target: int


class Confirmation(Enum):
    YES = auto()
    NO = auto()
    MAYBE = auto()


class ReferenceReader(Protocol):
    """Disassembling everything is too slow, so a reader guesses first and confirms afterwards."""

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        """Each place that may refer to a target."""

    def confirm(self, region: Region, hit: Hit) -> Confirmation:
        """Whether the instruction at a candidate's site does refer to its target."""


def hits_among(sites: Numbers, reached: Numbers, targets: Set[int]) -> Iterator[Hit]:
    """`reached` holds the address that each site refers to."""
    for position in positions_in(reached, targets):
        yield Hit(site=int(sites[position]), target=int(reached[position]))
