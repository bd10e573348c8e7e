"""The disassembler, set up for each instruction set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import capstone

UNDECODED = ".byte"  # the mnemonic of bytes that are no instruction
LONGEST_INSTRUCTION = 15  # of any processor

Instruction = tuple[int, int, str, str]  # its address, size, mnemonic and operands


@dataclass(frozen=True, kw_only=True)
class InstructionSet:
    """The patterns match the start of an instruction as capstone writes it."""

    architecture: int
    mode: int
    jump: str  # it may go to its last operand
    last: str  # it does not go on to the next

    def decode(self, code: bytes, address: int, count: int = 0) -> Iterator[Instruction]:
        """All of them, unless a count is given. It goes on after bytes that it does not know."""
        yield from self._disassembler.disasm_lite(code, address, count)

    @cached_property
    def _disassembler(self) -> capstone.Cs:
        disassembler = capstone.Cs(self.architecture, self.mode)
        disassembler.skipdata = True
        return disassembler


X86_64 = InstructionSet(
    architecture=capstone.CS_ARCH_X86,
    mode=capstone.CS_MODE_64,
    jump=r"j\w+ ",
    last=r"(repz |bnd |notrack )?(ret|jmp|ud2|hlt)",
)
I686 = replace(X86_64, mode=capstone.CS_MODE_32)
AARCH64 = InstructionSet(
    architecture=capstone.CS_ARCH_ARM64,
    mode=capstone.CS_MODE_ARM,
    jump=r"(b|b\.\w+|[ct]bn?z) ",
    last=r"(b|br|ret\w*|brk) ",
)
S390X = InstructionSet(
    architecture=capstone.CS_ARCH_SYSZ,
    mode=capstone.CS_MODE_BIG_ENDIAN,
    jump=r"j\w* ",
    last=r"(j|jg|br) ",
)
BY_MACHINE = {"x86_64": X86_64, "i686": I686, "aarch64": AARCH64, "s390x": S390X}
