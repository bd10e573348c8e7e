"""Recognises the toolchain's short start-up functions by their instructions.

Registers and the order of instructions change between releases, so a function is known by a few
instructions that it cannot do without.
"""

import re
from enum import Enum, auto

from binaudit.code.processors.instructions import BY_MACHINE, LONGEST_INSTRUCTION, UNDECODED
from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError

_MOST_INSTRUCTIONS = 120  # twice the longest of these functions


class Deed(Enum):
    """What a function does."""

    REGISTERS_CLONES = auto()  # halves the signed length of the table of transactional clones
    RUNS_ONCE = auto()  # tests a byte, and sets it
    FLUSHES_TO_ZERO = auto()  # makes the processor treat tiny numbers as 0
    DETECTS_ATOMICS = auto()  # stores the bit of AT_HWCAP that stands for Arm's LSE


_X86_ONCE = (r"^(cmp|test|movzx|mov) (\w+, )?byte ptr", r"^mov byte ptr \[.*\], 1$")
# For each deed, every pattern must occur in the disassembler's text, of one instruction a line.
_SIGNS: dict[str, dict[Deed, tuple[str, ...]]] = {
    "x86_64": {
        Deed.REGISTERS_CLONES: (r"^shr \w+, 0x3f$", r"^sar \w+, 3$"),
        Deed.RUNS_ONCE: _X86_ONCE,
        Deed.FLUSHES_TO_ZERO: (r"^v?ldmxcsr ", r", 0x8040$"),
    },
    "i686": {
        Deed.REGISTERS_CLONES: (r"^shr \w+, 0x1f$", r"^sar \w+, 2$"),
        Deed.RUNS_ONCE: _X86_ONCE,
        Deed.FLUSHES_TO_ZERO: (r"^v?ldmxcsr ", r"^or (.*, 0x80[04]0|[a-d]h, 0x80)$"),
    },
    "aarch64": {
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
    "s390x": {Deed.REGISTERS_CLONES: (r"^srlg .*, (63|0x3f)$", r"^srag .*, 3$")},
}
_DIRECT_TARGET = re.compile(r"[ #](0x[0-9a-f]+)$")


def can_read(machine: str) -> bool:
    return machine in _SIGNS


def deeds_of(headers: Headers, address: int) -> set[Deed]:
    """What the function at this address does. None of them, if it is long or cannot be read."""
    if not can_read(headers.machine):
        return set()
    jump = BY_MACHINE[headers.machine].jump
    tries = [jump]
    if headers.machine == "i686":
        # Its set_fast_math calls a helper, but a static frame_dummy calls too much to follow.
        tries.append(f"{jump}|call ")
    deeds = set()
    for followed in tries:
        text = _reachable_instructions(headers, address, followed=followed)
        for deed, patterns in _SIGNS[headers.machine].items():
            if all(re.search(pattern, text, re.MULTILINE) for pattern in patterns):
                deeds.add(deed)
    return deeds


def _reachable_instructions(headers: Headers, start: int, *, followed: str) -> str:
    """Follows the branches, since a stripped file does not say where a function ends."""
    instructions = BY_MACHINE[headers.machine]
    lines: dict[int, str] = {}
    pending = [start]
    while pending:
        address = pending.pop()
        if address in lines:
            continue
        if len(lines) == _MOST_INSTRUCTIONS:
            return ""
        code = _code_at(headers, address)
        for _, size, mnemonic, operands in instructions.decode(code, address, count=1):
            if mnemonic == UNDECODED:
                break
            line = lines[address] = f"{mnemonic} {operands}"
            target = _DIRECT_TARGET.search(line)
            if target and re.match(followed, line):
                pending.append(int(target[1], 16))
            if not re.match(instructions.last, line):
                pending.append(address + size)
    return "".join(f"{line}\n" for line in lines.values())


def _code_at(headers: Headers, address: int) -> bytes:
    try:
        return headers.at(address, "an initializer").peek(0, LONGEST_INSTRUCTION)
    except InputError:  # what follows a call that never returns may be no code, and lead anywhere
        return b""
