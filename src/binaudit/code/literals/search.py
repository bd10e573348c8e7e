"""Finds likely instructions with array scans, and follows the stores only around those."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from binaudit.code.literals.arm import ArmReader
from binaudit.code.literals.x86 import X86Reader
from binaudit.code.regions import program_regions
from binaudit.elf.facts import Facts

_READERS: dict[str, type[X86Reader | ArmReader]] = {"x86_64": X86Reader, "aarch64": ArmReader}
_NEAR = 512  # sites that are closer are decoded in one go
_LONGEST_RUN = 1 << 16


@dataclass(frozen=True, kw_only=True)
class SplitLiteral:
    text: str
    address: int  # of code near that which stores it
    vectors: Set[int]  # the addresses of the 16-byte constants that this code reads


def split_literals(facts: Facts, fragments: Set[bytes]) -> Iterator[SplitLiteral]:
    """The printable strings that code stores piece by piece, and that hold one of the fragments.

    A fragment needs three bytes or more, or none to find every string. Only x86-64 and AArch64 are
    read, and a piece that was loaded far from its store is missed.
    """
    if facts.machine not in _READERS or facts.headers.order != "<":
        return
    regions = program_regions(facts)
    constants = [region for region in regions if not region.is_only_code]
    reader = _READERS[facts.machine](constants, fragments)
    for region in regions:
        if not region.executable:
            continue
        for first, last in _runs(reader.sites(region)):
            state = reader.follow(region, first=first, last=last)
            for text in sorted(state.texts):
                if any(fragment in text for fragment in fragments):
                    yield SplitLiteral(text=text.decode(), address=first, vectors=state.vectors)


def _runs(sites: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each group of sites that lie close together."""
    run = None
    for site in sites:
        if run and site - run[1] <= _NEAR and site - run[0] <= _LONGEST_RUN:
            run = (run[0], site)
            continue
        if run:
            yield run
        run = (site, site)
    if run:
        yield run
