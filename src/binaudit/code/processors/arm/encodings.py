"""The bits of AArch64 instructions.

Every instruction is one aligned word, so the operands of a whole chunk are computed at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from binaudit.code.arrays import Numbers, Positions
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
_MOVZ_OR_MOVK = _Opcode(mask=0x5F800000, value=0x52800000)
_LDR_LAST_BYTE = b"\xf9"
_BTI_C = b"\x5f\x24\x03\xd5"

_RD = _Field(lowest_bit=0, width=5)  # the register that is written
_RN = _Field(lowest_bit=5, width=5)  # the register that is read
_IMM12 = _Field(lowest_bit=10, width=12)
_IMM14 = _Field(lowest_bit=5, width=14)
_IMM16 = _Field(lowest_bit=5, width=16)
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
WITHIN_PAGE = _PAGE_SIZE - 1
_LONGEST_ADD_CHAIN = 2


class RegisterUses(NamedTuple):
    """Some instructions: where each is, the register that it names, and a number that it holds."""

    sites: Numbers
    registers: Numbers
    values: Numbers


def words_of(code: bytes) -> Numbers:
    return np.frombuffer(code, "<u4", len(code) // _WORD_SIZE).astype(np.int64)


def branches(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the destination of each B and BL."""
    return _destinations(words_of(code), base, _B_OR_BL)


def relative_references(words: Numbers, base: int) -> Iterator[tuple[Numbers, Numbers]]:
    """For each kind of instruction that reaches an address by itself, the sites and addresses."""
    for opcode in _DISTANCE_FIELDS:
        yield _destinations(words, base, opcode)
    positions = _ADR.positions(words)
    sites = base + _WORD_SIZE * positions
    yield sites, sites + _adr_distances(words[positions])


def _destinations(words: Numbers, base: int, opcode: _Opcode) -> tuple[Numbers, Numbers]:
    positions = opcode.positions(words)
    sites = base + _WORD_SIZE * positions
    return sites, sites + _WORD_SIZE * _DISTANCE_FIELDS[opcode].signed(words[positions])


def page_loads(words: Numbers, base: int) -> RegisterUses:
    """Each ADRP, the register that it writes and the page that it puts there."""
    positions = _ADRP.positions(words)
    sites, adrps = base + _WORD_SIZE * positions, words[positions]
    return RegisterUses(sites, _RD.unsigned(adrps), _adrp_pages(sites, adrps))


def page_uses(words: Numbers, base: int) -> RegisterUses:
    """Each ADD and LDR, the register that it reads and the offset that it adds."""
    positions = np.flatnonzero(_LDR_IMMEDIATE.matches(words) | _ADD_IMMEDIATE.matches(words))
    uses = words[positions]
    offsets = _IMM12.unsigned(uses) * np.where(_LDR_IMMEDIATE.matches(uses), _LDR_SCALE, 1)
    return RegisterUses(base + _WORD_SIZE * positions, _RN.unsigned(uses), offsets)


def wide_moves(words: Numbers, base: int) -> tuple[Numbers, Numbers]:
    """The site of each MOVZ and MOVK, and the two bytes that it holds."""
    positions = _MOVZ_OR_MOVK.positions(words)
    return base + _WORD_SIZE * positions, _IMM16.unsigned(words[positions])


def _adr_distances(words: Numbers) -> Numbers:
    """In bytes for an ADR, and in pages for an ADRP."""
    return (_IMMHI.signed(words) << _IMMLO.width) | _IMMLO.unsigned(words)


def _adrp_pages(sites: Numbers, words: Numbers) -> Numbers:
    return (sites & ~WITHIN_PAGE) + _PAGE_SIZE * _adr_distances(words)


def address_loads(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the result of each ADR, and each ADD to what an ADRP, ADR or ADD gave.

    GCC reaches a constant from a section anchor, by a second ADD or a SUB. Jumps are not followed,
    and other writes to a register are not seen, so some results are wrong.
    """
    words = words_of(code)
    is_add = _ADD_IMMEDIATE.matches(words) | _SUB_IMMEDIATE.matches(words)
    positions = np.flatnonzero(is_add | _ADRP.matches(words) | _ADR.matches(words))
    sites = base + _WORD_SIZE * positions
    steps = words[positions]
    is_add = is_add[positions]
    added = _IMM12.unsigned(steps) * np.where(_SUB_IMMEDIATE.matches(steps), -1, 1)
    is_page = _ADRP.matches(steps)
    results = np.where(is_page, _adrp_pages(sites, steps), sites + _adr_distances(steps))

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


def stub_entry(region: Region, site: int) -> int | None:
    """A stub starts with an ADRP and the LDR of its slot, perhaps after a BTI."""
    word = region.read(site, site + _WORD_SIZE)
    if word[_WORD_SIZE - 1 :] != _LDR_LAST_BYTE:
        return None
    adrp = site - _WORD_SIZE
    if region.has_before(adrp, _BTI_C):
        return adrp - _WORD_SIZE
    return adrp
