"""The architecture version of each AArch64 instruction, by its encoding."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from binaudit.code.processors.dialect import Dialect, Step
from binaudit.code.processors.instructions import AARCH64
from binaudit.names.cpu_levels import LEVELS, Level

_V8_1, _V8_2, _SVE = (LEVELS[name] for name in ("armv8.1-a", "armv8.2-a", "armv8-a+sve"))
# A mask, the bits under it, and the level. The first that fits counts. CRC32 is left out, since
# nearly every Armv8.0 processor has it.
_ENCODINGS: tuple[tuple[int, int, Level | None], ...] = (
    (0x3FFFFC00, 0x38BFC000, _V8_2),  # ldapr, which processors have had since Armv8.2
    (0x3F200C00, 0x38200000, _V8_1),  # ldadd, swp and the other atomic operations
    (0x3FA07C00, 0x08A07C00, _V8_1),  # cas
    (0xBFA07C00, 0x08207C00, _V8_1),  # casp
    (0xAF20F400, 0x2E008400, _V8_1),  # sqrdmlah and sqrdmlsh
    (0x9F20FC00, 0x0E009400, _V8_2),  # sdot and udot
    (0x9F00F400, 0x0F00E000, _V8_2),  # the same, by element
    (0xFFFE7C00, 0x1EE24000, None),  # fcvt from half precision is in the first version
    (0x7EC00000, 0x1EC00000, _V8_2),  # other arithmetic in half precision
    (0x9F60C400, 0x0E400400, _V8_2),  # the same, on vectors
    (0x1E000000, 0x04000000, _SVE),
)
_EXCLUSIVE_LOAD = re.compile(r"lda?x[rp]")
_PAGE = re.compile(r"(x\d+), #(\w+)")
_IN_PAGE = re.compile(r"x\d+, \[?(x\d+)(?:, #(\w+))?\]?")
_HALF_WORD = re.compile(r"x0, #(\w+)(?:, lsl #(\d+))?")


@lru_cache(maxsize=1 << 14)
def _level_of(code: bytes) -> Level | None:
    word = int.from_bytes(code, "little")
    return next((level for mask, bits, level in _ENCODINGS if word & mask == bits), None)


def _count_likely_newer(code: bytes) -> int:
    words = np.frombuffer(code, "<u4", len(code) // 4)
    return sum(int((words & mask == bits).sum()) for mask, bits, level in _ENCODINGS if level)


def _addresses_in(steps: Sequence[Step]) -> Iterator[int]:
    pages = {}
    first_argument = 0  # as a program at a fixed address builds it, 16 bits at a time
    for step in steps:
        if step.mnemonic in ("adrp", "adr") and (found := _PAGE.fullmatch(step.operands)):
            pages[found[1]] = int(found[2], 0)
            if step.mnemonic == "adr":
                yield pages[found[1]]
        elif step.mnemonic in ("add", "ldr") and (found := _IN_PAGE.fullmatch(step.operands)):
            if found[1] in pages:
                yield pages[found[1]] + int(found[2] or "0", 0)
        elif step.mnemonic.startswith("mov") and (found := _HALF_WORD.fullmatch(step.operands)):
            first_argument |= int(found[1], 0) << int(found[2] or 0)
    if first_argument > 0:
        yield first_argument


ARM_DIALECT = Dialect(
    instructions=AARCH64,
    call=re.compile(r"bl(r\w*)? "),
    branch_on_flag=re.compile(r"(b\.(eq|ne)|[ct]bn?z) "),
    reads_global=lambda step: step.mnemonic in ("adrp", "adr", "mrs"),
    asking=re.compile(rb"(?s).[\0-\7]\x38\xd5"),  # mrs from an ID register
    level_of=lambda step: _level_of(step.code),
    is_older_form=lambda step: _EXCLUSIVE_LOAD.match(step.mnemonic) is not None,
    newer_form=_V8_1,
    may_be_chosen=lambda step: True,
    count_likely_newer=_count_likely_newer,
    addresses_in=_addresses_in,
)
