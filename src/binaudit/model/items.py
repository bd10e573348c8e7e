"""The things that patterns match, and lists of them that may be known only in part."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.model.file_paths import FilePath
from binaudit.model.location import Location

Evidence = tuple[str, ...]  # short clauses, which a report joins or sets one a line


class Item(NamedTuple):
    """A tuple, since a symbol table makes millions. Give all but the name by keyword."""

    name: str
    evidence: Evidence = ()
    identity: str = ""  # items that share one count once; by default, the name
    defined: bool = True  # false for an undefined symbol, or a link that leads nowhere

    # Symbols
    version: str = ""
    hidden: bool = False  # its version is not the default: `f@V`, not `f@@V`
    binding: str = ""
    type: str = ""
    section: int = 0  # the number of the one that it lies in
    sites: tuple[int, ...] = ()  # the addresses of instructions that use it

    # Libraries
    aliases: tuple[str, ...] = ()  # other names, such as the SONAME

    # Things in a bundle
    location: Location | None = None  # the file to report
    path: FilePath | None = None  # what patterns for paths see


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The items that are there, those that may be, and why there may be more."""

    certain: Iterable[Item] = ()
    possible: Iterable[Item] = ()
    gap: Evidence = ()


def listing_of(names: Iterable[str | None], gap: Evidence = ()) -> Listing:
    return Listing(certain=[Item(name) for name in names if name is not None], gap=gap)
