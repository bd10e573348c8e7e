"""The x86-64 level of each instruction, after the table in the x86-64 psABI."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from binaudit.code.processors.dialect import Dialect, Step
from binaudit.code.processors.instructions import UNDECODED, X86_64
from binaudit.names.cpu_levels import LEVELS, Level

_V2, _V3, _V4 = (LEVELS[f"x86-64-v{number}"] for number in (2, 3, 4))
# Older processors run tzcnt and lzcnt as other instructions. AES and SHA belong to no level.
_BY_MNEMONIC = {
    _V2: re.compile(
        r"popcnt|crc32|(lock )?cmpxchg16b|lddqu|fisttp|movddup|movs[hl]dup|(addsub|hadd|hsub)p[sd]"
        r"|pshufb|palignr|ph(add|sub|min)\w+|pmaddubsw|pmulhrsw|p(sign|abs)\w|p?blend\w+|dpp[sd]"
        r"|(extract|insert)ps|movntdqa|mpsadbw|packusdw|pcmp(eq|gt)q|pcmp[ei]str[im]|ptest"
        r"|p(extr|insr)[bdq]|pm(ax|in)(sb|sd|ud|uw)|pmov[sz]x\w+|pmul(dq|ld)|round[ps][sd]"
    ),
    _V3: re.compile(r"andn|bextr|bls(i|msk|r)|bzhi|mulx|pdep|pext|(ror|sar|sh[lr])x|movbe"),
    _V4: re.compile(r"k[a-z]+"),  # those of the mask registers
}
_VEX = (0xC4, 0xC5)
_EVEX = 0x62
# The commonest forms of each level. Each starts with a fixed byte, which is quick to search for.
_LIKELY_NEWER = [
    re.compile(pattern)
    for pattern in (
        rb"\xc5[\x78-\x7f\xf0-\xff][\x10\x11\x28-\x2f\x51\x57-\x5f\x6e\x6f\x77\x7e\x7f\xd6\xef]",
        rb"\xc4[\xe2\xe3\xc2\x62\x42][^\0-\3\xff][^\xff]",
        rb"\x62[\xf1-\xf3][\x7c-\x7f\xfc-\xff][^\xff\0]",
        rb"\x0f(?:(?<=[\x66\x40-\x4f]\x0f)[\x38\x3a][\0-\x63]|\x38[\xf0\xf1]"
        rb"|(?<=[\xf3\x40-\x4f]\x0f)\xb8[^\0]|(?<=[\x48\x49]\x0f)\xc7[\x08-\x0f\x48-\x4f]"
        rb"|(?<=\xf2\x0f)[\x12\x7c\xd0\xf0]|(?<=\xf3\x0f)[\x12\x16])",
    )
]
_FROM_RIP = re.compile(r"\[rip ([+-]) (\w+)\]")
_IMMEDIATE = re.compile(r"[er]di, (0x[0-9a-f]+)")


@cache
def _level_by_mnemonic(mnemonic: str) -> Level | None:
    return next((level for level, names in _BY_MNEMONIC.items() if names.fullmatch(mnemonic)), None)


def _level_of(step: Step) -> Level | None:
    """The encoding tells the level even of an instruction that capstone does not know."""
    if step.code[0] == _EVEX:
        return _V4
    by_mnemonic = _level_by_mnemonic(step.mnemonic)
    if by_mnemonic is None and step.code[0] in _VEX:
        return _V3
    return by_mnemonic


def _is_older_form(step: Step) -> bool:
    return "xmm" in step.operands and not step.mnemonic.startswith(("v", UNDECODED))


def _reads_global(step: Step) -> bool:
    if step.mnemonic in ("cpuid", "xgetbv"):
        return True
    return "[rip" in step.operands and "mm" not in step.operands and step.mnemonic != "call"


def _addresses_in(steps: Sequence[Step]) -> Iterator[int]:
    for step in steps:
        if found := _FROM_RIP.search(step.operands):
            yield step.end + int(found[1] + found[2], 0)
        elif step.mnemonic == "mov" and (found := _IMMEDIATE.fullmatch(step.operands)):
            yield int(found[1], 0)


X86_DIALECT = Dialect(
    instructions=X86_64,
    call=re.compile(r"(bnd |notrack )?call "),
    branch_on_flag=re.compile(r"j(n?[es]|b|ae) "),
    reads_global=_reads_global,
    asking=re.compile(rb"\x0f\xa2"),  # cpuid
    level_of=_level_of,
    is_older_form=_is_older_form,
    newer_form=_V3,
    may_be_chosen=lambda step: "zmm" in step.operands,
    count_likely_newer=lambda code: sum(len(pattern.findall(code)) for pattern in _LIKELY_NEWER),
    addresses_in=_addresses_in,
)
