"""References in AArch64 code. Operands are computed for all words at once, and the disassembler confirms."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Set

import capstone
import numpy as np
from numpy.typing import NDArray

from binaudit.elf.calls.addresses import AddressMap, Region, positions_in

Words = NDArray[np.int64]

_PAGE = 0xFFF
_REACH = 4096  # how far an ADRP is followed where no symbol bounds its function
# Mask, value, and the position and width of the offset field.
_BRANCHES = (
    (0x7C000000, 0x14000000, 0, 26),  # B, BL
    (0xFF000010, 0x54000000, 5, 19),  # B.cond
    (0x7E000000, 0x34000000, 5, 19),  # CBZ, CBNZ
    (0x7E000000, 0x36000000, 5, 14),  # TBZ, TBNZ
    (0xFF000000, 0x58000000, 5, 19),  # LDR (literal)
)
_LAST_NUMBER = re.compile(r"#(0x[0-9a-f]+|\d+)\]?$")


def _signed(values: Words, width: int) -> Words:
    sign = 1 << (width - 1)
    return ((values & (2 * sign - 1)) ^ sign) - sign


def _words(code: bytes) -> Words:
    return np.frombuffer(code, "<u4", len(code) // 4).astype(np.int64)


def _pc_relative(words: Words) -> Words:
    """The operand of ADR in bytes, which is that of ADRP in pages."""
    return _signed((words >> 5 << 2) | (words >> 29 & 3), 21)


def _pages(words: Words, base: int) -> tuple[NDArray[np.intp], Words]:
    at = np.flatnonzero(words & 0x9F000000 == 0x90000000)
    return at, ((base + 4 * at) & ~_PAGE) + (_pc_relative(words[at]) << 12)


class ArmCode:
    def __init__(self, symbols: AddressMap) -> None:
        self._symbols = symbols
        self._disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        self._page_of_site: dict[tuple[int, int], tuple[int, bool]] = {}
        self._marks: list[tuple[int, bool]] | None = None

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[tuple[int, int]]:
        """Each place that may refer to a target, and that target."""
        by_page = defaultdict(set)
        for target in targets:
            by_page[target & ~_PAGE].add(target)
        followed = range(0)
        for offset, chunk in region.window.chunks():
            words, base = _words(chunk), region.address + offset
            for mask, value, shift, width in _BRANCHES:
                at = np.flatnonzero(words & mask == value)
                yield from _hits(base + 4 * at, 4 * _signed(words[at] >> shift, width), targets)
            at = np.flatnonzero(words & 0x9F000000 == 0x10000000)
            yield from _hits(base + 4 * at, _pc_relative(words[at]), targets)
            at, pages = _pages(words, base)
            for site in (base + 4 * at[positions_in(pages, by_page)]).tolist():
                if site not in followed:
                    function = self._symbols.extent(site)
                    followed = function or range(site, site + _REACH // 2)
                    yield from self._pairs(region, function or range(site, site + _REACH), targets)

    def _pairs(self, region: Region, span: range, targets: Set[int]) -> Iterator[tuple[int, int]]:
        """An ADRP puts a page in a register, and an ADD or LDR elsewhere in the function completes it."""
        start = max(span.start, region.address)
        words = _words(region.read(start, span.stop))
        loads_at, pages = _pages(words, start)
        is_load = words & 0xFFC00000 == 0xF9400000
        uses_at = np.flatnonzero((words & 0xFFC00000 == 0x91000000) | is_load)
        offsets = (words[uses_at] >> 10 & _PAGE) * np.where(is_load[uses_at], 8, 1)
        for use in positions_in(offsets & _PAGE, {target & _PAGE for target in targets}):
            at = int(uses_at[use])
            same_register = words[loads_at] & 31 == words[at] >> 5 & 31
            earlier = pages[same_register & (loads_at < at)]
            for page in set(pages[same_register].tolist()):
                if (target := page + int(offsets[use])) in targets:
                    nearest = len(earlier) > 0 and earlier[-1] == page
                    self._page_of_site[start + 4 * at, target] = page, nearest
                    yield start + 4 * at, target

    def confirm(self, region: Region, site: int, target: int) -> bool | None:
        """Whether the instruction at `site` refers to the target; None if that depends on the path taken."""
        if self._is_literal(site):
            return False
        page, nearest = self._page_of_site.get((site, target), (0, True))
        for _, _, _, operands in self._disassembler.disasm_lite(region.read(site, site + 4), site):
            number = _LAST_NUMBER.search(operands)
            if page + (int(number[1], 0) if number else 0) == target:
                return True if nearest else None
        return False

    def _is_literal(self, site: int) -> bool:
        """The assembler marks where data starts among code with `$d`, and where code resumes with `$x`."""
        if self._marks is None:
            marks = (
                s for s in self._symbols.table.holding({"$d", "$x"}) if s.name[:2] in ("$d", "$x")
            )
            self._marks = sorted((self._symbols.address_of(s), s.name[1] == "x") for s in marks)
        before = bisect_right(self._marks, (site, True))
        if not before or self._marks[before - 1][1]:
            return False
        function = self._symbols.extent(site)
        return function is None or self._marks[before - 1][0] >= function.start

    def stub_entries(self, region: Region, site: int) -> list[int]:
        """Where callers enter the PLT stub that loads its GOT slot at `site`: its ADRP, or a BTI before it."""
        has_landing_pad = (
            site - 8 >= region.address and region.read(site - 8, site - 4) == b"\x5f\x24\x03\xd5"
        )
        is_load = region.read(site, site + 4)[3:] == b"\xf9"
        return [site - 8 if has_landing_pad else site - 4] if is_load else []


def _hits(sites: Words, distances: Words, targets: Set[int]) -> Iterator[tuple[int, int]]:
    reached = sites + distances
    return ((int(sites[at]), int(reached[at])) for at in positions_in(reached, targets))
