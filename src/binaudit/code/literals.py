"""String literals that the compiler split into pieces, which code puts together in memory.

Array scans find the likely instructions, and the stores are followed only around those.
"""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from binaudit.code.processors.pieces import WantedPieces
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.processors.state import State
from binaudit.code.regions import program_regions
from binaudit.elf.facts import Facts

_DECODED_BEFORE = 256
_DECODED_AFTER = 512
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
    processor = PROCESSORS.get(facts.machine)
    if processor is None or facts.headers.order != "<":
        return
    regions = program_regions(facts)
    constants = [region for region in regions if not region.is_only_code]
    wanted = WantedPieces(fragments, constants)
    for region in regions:
        if not region.executable:
            continue
        for first, last in _runs(processor.literal_sites(region, wanted)):
            start = max(region.address, first - _DECODED_BEFORE)
            state = State(constants)
            processor.follow_stores(state, region.read(start, last + _DECODED_AFTER), start)
            state.leave()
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
