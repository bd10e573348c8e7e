"""References in AArch64 code. A hit's site is the address of the instruction."""

from bisect import bisect_right
from collections.abc import Iterator, Set
from functools import cached_property

from binaudit.code.addresses import AddressMap
from binaudit.code.arrays import positions_in
from binaudit.code.processors.arm.encodings import (
    WITHIN_PAGE,
    page_loads,
    page_uses,
    relative_references,
    words_of,
)
from binaudit.code.processors.hits import Confirmation, Hit, hits_among
from binaudit.code.regions import Region
from binaudit.elf.facts import Facts

_ADRP_REACH = 4096  # how far an ADRP is followed where no symbol bounds its function

# The assembler's mapping symbols mark where data starts among code, and where code resumes.
_DATA_MARK = "$d"
_CODE_MARK = "$x"


class ArmReferences:
    def __init__(self, facts: Facts, symbols: AddressMap) -> None:
        self._symbols = symbols
        # False for a pair if only a jump could lead from its ADRP to its ADD or LDR.
        self._is_direct: dict[Hit, bool] = {}

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        target_pages = {target & ~WITHIN_PAGE for target in targets}
        searched = range(0)
        for base, chunk in region.chunks():
            words = words_of(chunk)
            for sites, reached in relative_references(words, base):
                yield from hits_among(sites, reached, targets)
            adrps = page_loads(words, base)
            for site in adrps.sites[positions_in(adrps.values, target_pages)].tolist():
                if site in searched:
                    continue
                function = self._symbols.extent(site)
                span = function or range(site, site + _ADRP_REACH)
                # An ADRP in the second half of a guessed span gets a span of its own.
                searched = function or range(site, site + _ADRP_REACH // 2)
                yield from self._pair_hits(region, span, targets)

    def _pair_hits(self, region: Region, span: range, targets: Set[int]) -> Iterator[Hit]:
        """An ADRP puts a page in a register, and an ADD or LDR in the span adds the rest."""
        start = max(span.start, region.address)
        words = words_of(region.read(start, span.stop))
        adrps, uses = page_loads(words, start), page_uses(words, start)
        target_offsets = {target & WITHIN_PAGE for target in targets}
        for use in positions_in(uses.values & WITHIN_PAGE, target_offsets):
            same_register = adrps.registers == uses.registers[use]
            earlier_pages = adrps.values[same_register & (adrps.sites < uses.sites[use])]
            for page in set(adrps.values[same_register].tolist()):
                hit = Hit(site=int(uses.sites[use]), target=page + int(uses.values[use]))
                if hit.target in targets:
                    self._is_direct[hit] = len(earlier_pages) > 0 and earlier_pages[-1] == page
                    yield hit

    def confirm(self, region: Region, hit: Hit) -> Confirmation:
        """MAYBE if it depends on the path that is taken through the function."""
        if self._is_data(hit.site):
            return Confirmation.NO
        if self._is_direct.get(hit, True):
            return Confirmation.YES
        return Confirmation.MAYBE

    @cached_property
    def _marks(self) -> list[tuple[int, bool]]:
        """Each address, and whether code starts there. At one address, data comes first."""
        marks = []
        for symbol in self._symbols.table.holding({_DATA_MARK, _CODE_MARK}):
            if symbol.name.startswith((_DATA_MARK, _CODE_MARK)):
                marks.append((self._symbols.address_of(symbol), symbol.name.startswith(_CODE_MARK)))
        return sorted(marks)

    def _is_data(self, site: int) -> bool:
        marks_so_far = bisect_right(self._marks, (site, True))
        if not marks_so_far:
            return False
        address, starts_code = self._marks[marks_so_far - 1]
        if starts_code:
            return False
        function = self._symbols.extent(site)
        return function is None or address >= function.start
