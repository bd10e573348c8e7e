"""The things that patterns match, and lists of them that may be known only in part."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Item(NamedTuple):
    name: str
    detail: str = ""  # evidence shown beside the name
    version: str = ""  # symbols
    binding: str = ""  # symbols
    type: str = ""  # symbols
    defined: bool = True  # false: an undefined symbol, or a library's link that leads nowhere
    aliases: tuple[str, ...] = ()  # libraries: the SONAME; paths: see `path_item`
    path: str = ""  # the file to report, for an item of a bundle
    identity: str = ""  # items that share one count once; by default, the name


@dataclass(frozen=True)
class Listing:
    """What a subject knows: the items that are there, those that may be, and why there may be more."""

    certain: Iterable[Item] = ()
    possible: Iterable[Item] = ()
    gap: str = ""


def listing_of(names: Iterable[str | None], gap: str = "") -> Listing:
    return Listing([Item(name) for name in names if name is not None], gap=gap)


def path_item(inner: str, reached: str, near: str) -> Item:
    """A path as patterns see it: inside its bundle, as the user reached it, and as far up as `**` looks."""
    return Item(inner, aliases=(reached, near), path=reached)
