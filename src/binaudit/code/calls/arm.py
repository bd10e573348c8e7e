"""References in AArch64 code.

Every instruction is one aligned word, so the operands of a whole chunk are computed at once. A
hit's site is the address of the instruction.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import capstone
import numpy as np
from numpy.typing import NDArray

from binaudit.code.calls.addresses import AddressMap
from binaudit.code.calls.arrays import Numbers, Positions, positions_in
from binaudit.code.calls.code import Confirmation, Hit
from binaudit.code.regions import Region


@dataclass(frozen=True, kw_only=True)
class _Opcode:
    mask: int
    value: int

    def matches(self, words: Numbers) -> NDArray[np.bool_]:
        matching: NDArray[np.bool_] = words & self.mask == self.value
        return matching

    def positions(self, words: Numbers) -> Positions:
        return np.flatnonzero(self.matches(words))


@dataclass(frozen=True, kw_only=True)
class _Field:
    """Some bits of an instruction."""

    lowest_bit: int
    width: int

    def unsigned(self, words: Numbers) -> Numbers:
        return (words >> self.lowest_bit) & ((1 << self.width) - 1)

    def signed(self, words: Numbers) -> Numbers:
        sign = 1 << (self.width - 1)
        return (self.unsigned(words) ^ sign) - sign


# The encodings and field names are those of the Arm Architecture Reference Manual.
_B_OR_BL = _Opcode(mask=0x7C000000, value=0x14000000)
_B_COND = _Opcode(mask=0xFF000010, value=0x54000000)
_CBZ_OR_CBNZ = _Opcode(mask=0x7E000000, value=0x34000000)
_TBZ_OR_TBNZ = _Opcode(mask=0x7E000000, value=0x36000000)
_LDR_LITERAL = _Opcode(mask=0xFF000000, value=0x58000000)
_ADR = _Opcode(mask=0x9F000000, value=0x10000000)
_ADRP = _Opcode(mask=0x9F000000, value=0x90000000)
_ADD_IMMEDIATE = _Opcode(mask=0xFFC00000, value=0x91000000)
_SUB_IMMEDIATE = _Opcode(mask=0xFFC00000, value=0xD1000000)
_LDR_IMMEDIATE = _Opcode(mask=0xFFC00000, value=0xF9400000)
_LDR_LAST_BYTE = b"\xf9"
_BTI_C = b"\x5f\x24\x03\xd5"

_RD = _Field(lowest_bit=0, width=5)  # the register that is written
_RN = _Field(lowest_bit=5, width=5)  # the register that is read
_IMM12 = _Field(lowest_bit=10, width=12)
_IMM14 = _Field(lowest_bit=5, width=14)
_IMM19 = _Field(lowest_bit=5, width=19)
_IMM26 = _Field(lowest_bit=0, width=26)
_IMMHI = _Field(lowest_bit=5, width=19)
_IMMLO = _Field(lowest_bit=29, width=2)

# The instructions that hold a distance in words, and the field that holds it.
_DISTANCE_FIELDS = {
    _B_OR_BL: _IMM26,
    _B_COND: _IMM19,
    _CBZ_OR_CBNZ: _IMM19,
    _TBZ_OR_TBNZ: _IMM14,
    _LDR_LITERAL: _IMM19,
}

_WORD_SIZE = 4
_LDR_SCALE = 8  # its offset counts 64-bit values
_PAGE_SIZE = 4096
_WITHIN_PAGE = _PAGE_SIZE - 1
_ADRP_REACH = 4096  # how far an ADRP is followed where no symbol bounds its function
_LONGEST_ADD_CHAIN = 2
_LAST_NUMBER = re.compile(r"#(0x[0-9a-f]+|\d+)\]?$")

# The assembler's mapping symbols mark where data starts among code, and where code resumes.
_DATA_MARK = "$d"
_CODE_MARK = "$x"


class _Mark(NamedTuple):
    """A tuple, so that marks sort by address, with data before code."""

    address: int
    starts_code: bool


@dataclass(frozen=True, kw_only=True)
class _Page:
    """The page that an ADRP put in the register that an ADD or LDR reads."""

    address: int
    is_latest: bool  # false if only a jump could lead from that ADRP to the ADD or LDR


_NO_PAGE = _Page(address=0, is_latest=True)


class ArmReader:
    def __init__(self, symbols: AddressMap) -> None:
        self._symbols = symbols
        self._disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        self._pages: dict[Hit, _Page] = {}

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        target_pages = {target & ~_WITHIN_PAGE for target in targets}
        searched = range(0)
        for offset, chunk in region.contents.chunks():
            words = _words(chunk)
            base = region.address + offset
            yield from _single_instruction_hits(words, base, targets)
            for site in _adrp_sites(words, base, target_pages):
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
        words = _words(region.read(start, span.stop))
        adrps = _ADRP.positions(words)
        pages = _adrp_pages(words, adrps, start)
        page_registers = _RD.unsigned(words[adrps])

        is_load = _LDR_IMMEDIATE.matches(words)
        uses = np.flatnonzero(is_load | _ADD_IMMEDIATE.matches(words))
        offsets = _IMM12.unsigned(words[uses]) * np.where(is_load[uses], _LDR_SCALE, 1)
        target_offsets = {target & _WITHIN_PAGE for target in targets}

        for use in positions_in(offsets & _WITHIN_PAGE, target_offsets):
            position = int(uses[use])
            same_register = page_registers == _RN.unsigned(words[position])
            earlier_pages = pages[same_register & (adrps < position)]
            for page in set(pages[same_register].tolist()):
                target = page + int(offsets[use])
                if target not in targets:
                    continue
                hit = Hit(site=start + _WORD_SIZE * position, target=target)
                is_latest = len(earlier_pages) > 0 and earlier_pages[-1] == page
                self._pages[hit] = _Page(address=page, is_latest=is_latest)
                yield hit

    def confirm(self, region: Region, hit: Hit) -> Confirmation:
        """MAYBE if it depends on the path that is taken through the function."""
        if self._is_data(hit.site):
            return Confirmation.NO
        page = self._pages.get(hit, _NO_PAGE)
        number = self._last_operand(region, hit.site)
        if number is None or page.address + number != hit.target:
            return Confirmation.NO
        if page.is_latest:
            return Confirmation.YES
        return Confirmation.MAYBE

    def _last_operand(self, region: Region, site: int) -> int | None:
        """The address or offset that ends an instruction; None if the word is no instruction."""
        word = region.read(site, site + _WORD_SIZE)
        for _address, _size, _mnemonic, operands in self._disassembler.disasm_lite(word, site):
            number = _LAST_NUMBER.search(operands)
            return int(number[1], 0) if number else 0  # an offset of zero is not written
        return None

    @cached_property
    def _marks(self) -> list[_Mark]:
        marks = []
        for symbol in self._symbols.table.holding({_DATA_MARK, _CODE_MARK}):
            if symbol.name.startswith((_DATA_MARK, _CODE_MARK)):
                address = self._symbols.address_of(symbol)
                marks.append(_Mark(address=address, starts_code=symbol.name.startswith(_CODE_MARK)))
        return sorted(marks)

    def _is_data(self, site: int) -> bool:
        marks_so_far = bisect_right(self._marks, _Mark(address=site, starts_code=True))
        if not marks_so_far:
            return False
        mark = self._marks[marks_so_far - 1]
        if mark.starts_code:
            return False
        function = self._symbols.extent(site)
        return function is None or mark.address >= function.start

    def stub_entry(self, region: Region, site: int) -> int | None:
        """A stub starts with an ADRP and the LDR of its slot, perhaps after a BTI."""
        word = region.read(site, site + _WORD_SIZE)
        if word[_WORD_SIZE - 1 :] != _LDR_LAST_BYTE:
            return None
        adrp = site - _WORD_SIZE
        if region.has_before(adrp, _BTI_C):
            return adrp - _WORD_SIZE
        return adrp


def _words(code: bytes) -> Numbers:
    return np.frombuffer(code, "<u4", len(code) // _WORD_SIZE).astype(np.int64)


def _single_instruction_hits(words: Numbers, base: int, targets: Set[int]) -> Iterator[Hit]:
    for opcode, field in _DISTANCE_FIELDS.items():
        positions = opcode.positions(words)
        distances = _WORD_SIZE * field.signed(words[positions])
        yield from _hits(base + _WORD_SIZE * positions, distances, targets)
    positions = _ADR.positions(words)
    yield from _hits(base + _WORD_SIZE * positions, _adr_distances(words[positions]), targets)


def _hits(sites: Numbers, distances: Numbers, targets: Set[int]) -> Iterator[Hit]:
    reached = sites + distances
    for position in positions_in(reached, targets):
        yield Hit(site=int(sites[position]), target=int(reached[position]))


def _adr_distances(words: Numbers) -> Numbers:
    """In bytes for an ADR, and in pages for an ADRP."""
    return (_IMMHI.signed(words) << _IMMLO.width) | _IMMLO.unsigned(words)


def _adrp_pages(words: Numbers, adrps: Positions, base: int) -> Numbers:
    own_pages = (base + _WORD_SIZE * adrps) & ~_WITHIN_PAGE
    return own_pages + _PAGE_SIZE * _adr_distances(words[adrps])


def _adrp_sites(words: Numbers, base: int, wanted_pages: Set[int]) -> list[int]:
    """The address of each ADRP that loads one of these pages."""
    adrps = _ADRP.positions(words)
    wanted = adrps[positions_in(_adrp_pages(words, adrps, base), wanted_pages)]
    return [base + _WORD_SIZE * position for position in wanted.tolist()]


def address_loads(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the result of each ADR, and each ADD to what an ADRP, ADR or ADD gave.

    GCC reaches a constant from a section anchor, by a second ADD or a SUB. Jumps are not followed,
    and other writes to a register are not seen, so some results are wrong.
    """
    words = _words(code)
    is_add = _ADD_IMMEDIATE.matches(words) | _SUB_IMMEDIATE.matches(words)
    positions = np.flatnonzero(is_add | _ADRP.matches(words) | _ADR.matches(words))
    sites = base + _WORD_SIZE * positions
    steps = words[positions]
    is_add = is_add[positions]
    added = _IMM12.unsigned(steps) * np.where(_SUB_IMMEDIATE.matches(steps), -1, 1)
    is_page = _ADRP.matches(steps)
    results = np.where(is_page, _adrp_pages(words, positions, base), sites + _adr_distances(steps))

    # With the steps in order of register and then position, a search finds the latest writer.
    writes = _RD.unsigned(steps) * len(words) + positions
    order = np.argsort(writes)
    reads = _RN.unsigned(steps) * len(words) + positions
    writer = order[np.searchsorted(writes[order], reads) - 1]
    has_writer = (_RD.unsigned(steps[writer]) == _RN.unsigned(steps)) & (sites[writer] < sites)

    is_known = ~is_add
    for _ in range(_LONGEST_ADD_CHAIN):
        follows = is_add & has_writer & is_known[writer]
        results = np.where(follows, results[writer] + added, results)
        is_known = is_known | follows
    is_address = is_known & ~is_page
    return sites[is_address], results[is_address]


def branches(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the destination of each B and BL."""
    words = _words(code)
    positions = _B_OR_BL.positions(words)
    sites = base + _WORD_SIZE * positions
    return sites, sites + _WORD_SIZE * _IMM26.signed(words[positions])
