"""Recognises the toolchain's short start-up functions by their instructions.

Registers and the order of instructions change between releases, so a function is known by a few
instructions that it cannot do without.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import capstone

from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError

_MOST_INSTRUCTIONS = 120  # twice the longest of these functions
_LONGEST_INSTRUCTION = 15


class Deed(Enum):
    """What a function does."""

    REGISTERS_CLONES = auto()  # halves the signed length of the table of transactional clones
    RUNS_ONCE = auto()  # tests a byte, and sets it
    FLUSHES_TO_ZERO = auto()  # makes the processor treat tiny numbers as 0
    DETECTS_ATOMICS = auto()  # stores the bit of AT_HWCAP that stands for Arm's LSE


@dataclass(frozen=True, kw_only=True)
class _InstructionSet:
    """Each pattern is for instructions as capstone writes them, one a line."""

    architecture: int
    mode: int
    branches: tuple[str, ...]  # instructions whose last operand is followed; each is tried alone
    last: str  # one that does not go on to the next
    deeds: dict[Deed, tuple[str, ...]]  # every pattern must occur


_X86_ONCE = (r"^(cmp|test|movzx|mov) (\w+, )?byte ptr", r"^mov byte ptr \[.*\], 1$")
_X86_LAST = r"(repz |bnd |notrack )?(ret|jmp|ud2|hlt)"
_INSTRUCTION_SETS = {
    "x86_64": _InstructionSet(
        architecture=capstone.CS_ARCH_X86,
        mode=capstone.CS_MODE_64,
        branches=(r"j\w+ ",),
        last=_X86_LAST,
        deeds={
            Deed.REGISTERS_CLONES: (r"^shr \w+, 0x3f$", r"^sar \w+, 3$"),
            Deed.RUNS_ONCE: _X86_ONCE,
            Deed.FLUSHES_TO_ZERO: (r"^v?ldmxcsr ", r", 0x8040$"),
        },
    ),
    "i686": _InstructionSet(
        architecture=capstone.CS_ARCH_X86,
        mode=capstone.CS_MODE_32,
        # Its set_fast_math calls a helper, but a static frame_dummy calls too much to follow.
        branches=(r"j\w+ ", r"j\w+ |call "),
        last=_X86_LAST,
        deeds={
            Deed.REGISTERS_CLONES: (r"^shr \w+, 0x1f$", r"^sar \w+, 2$"),
            Deed.RUNS_ONCE: _X86_ONCE,
            Deed.FLUSHES_TO_ZERO: (r"^v?ldmxcsr ", r"^or (.*, 0x80[04]0|[a-d]h, 0x80)$"),
        },
    ),
    "aarch64": _InstructionSet(
        architecture=capstone.CS_ARCH_ARM64,
        mode=capstone.CS_MODE_ARM,
        branches=(r"(b|b\.\w+|[ct]bn?z) ",),
        last=r"(b|br|ret\w*|brk) ",
        deeds={
            Deed.REGISTERS_CLONES: (r"lsr .*#(63|0x3f)$", r"asr .*#3$"),
            Deed.RUNS_ONCE: (r"^ldrb ", r"^mov w\d+, #1$", r"^strb "),
            Deed.FLUSHES_TO_ZERO: (r"^msr fpcr, ", r", #0x1000000$"),
            Deed.DETECTS_ATOMICS: (
                r"\A(.*\n){1,14}\Z",  # and nothing else
                r"^mov [wx]0, #0x10$",
                r"^ubfx \w+, [wx]0, #8, #1$",
                r"^strb ",
            ),
        },
    ),
    "s390x": _InstructionSet(
        architecture=capstone.CS_ARCH_SYSZ,
        mode=capstone.CS_MODE_BIG_ENDIAN,
        branches=(r"j\w* ",),
        last=r"(j|jg|br) ",
        deeds={Deed.REGISTERS_CLONES: (r"^srlg .*, (63|0x3f)$", r"^srag .*, 3$")},
    ),
}
_DIRECT_TARGET = re.compile(r"[ #](0x[0-9a-f]+)$")


def can_read(machine: str) -> bool:
    return machine in _INSTRUCTION_SETS


def deeds_of(headers: Headers, address: int) -> set[Deed]:
    """What the function at this address does. None of them, if it is long or cannot be read."""
    if not can_read(headers.machine):
        return set()
    instruction_set = _INSTRUCTION_SETS[headers.machine]
    deeds = set()
    for branch in instruction_set.branches:
        text = _reachable_instructions(headers, address, branch=branch)
        for deed, patterns in instruction_set.deeds.items():
            if all(re.search(pattern, text, re.MULTILINE) for pattern in patterns):
                deeds.add(deed)
    return deeds


def _reachable_instructions(headers: Headers, start: int, *, branch: str) -> str:
    """Follows the branches, since a stripped file does not say where a function ends."""
    instruction_set = _INSTRUCTION_SETS[headers.machine]
    disassembler = _disassembler(headers.machine)
    lines: dict[int, str] = {}
    pending = [start]
    while pending:
        address = pending.pop()
        if address in lines:
            continue
        if len(lines) == _MOST_INSTRUCTIONS:
            return ""
        code = _code_at(headers, address)
        for _, size, mnemonic, operands in disassembler.disasm_lite(code, address, count=1):
            line = lines[address] = f"{mnemonic} {operands}"
            target = _DIRECT_TARGET.search(line)
            if target and re.match(branch, line):
                pending.append(int(target[1], 16))
            if not re.match(instruction_set.last, line):
                pending.append(address + size)
    return "".join(f"{line}\n" for line in lines.values())


def _code_at(headers: Headers, address: int) -> bytes:
    try:
        return headers.at(address, "an initializer").peek(0, _LONGEST_INSTRUCTION)
    except InputError:  # what follows a call that never returns may be no code, and lead anywhere
        return b""


@cache
def _disassembler(machine: str) -> capstone.Cs:
    instruction_set = _INSTRUCTION_SETS[machine]
    return capstone.Cs(instruction_set.architecture, instruction_set.mode)
