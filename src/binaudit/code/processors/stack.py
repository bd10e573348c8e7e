"""Which arguments of a function's calls point into its own stack frame."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from binaudit.code.processors.instructions import AARCH64, X86_64, InstructionSet
from binaudit.code.processors.x86.operands import REGISTERS

# `outside` is a value that the compiler cannot have known: an argument, a result, or a loaded one.
Origin = Literal["stack", "outside"]


@dataclass(frozen=True, kw_only=True)
class Convention:
    """The patterns are for instructions as capstone writes them, one a line."""

    instructions: InstructionSet
    arguments: Sequence[str]  # the first three
    result: str
    preserved: str  # the registers that a call leaves alone
    stack_pointer: str
    frame_pointer: str
    sets_frame_pointer: str
    copy: str  # to the first group from the second, plus a constant
    load: str
    grows_stack: str  # by an amount in a register, as for alloca
    whole_registers: dict[str, str]  # by the name of a part


X86_CONVENTION = Convention(
    instructions=X86_64,
    arguments=("rdi", "rsi", "rdx"),
    result="rax",
    preserved=r"rb[xp]|r1[2-5]",
    stack_pointer="rsp",
    frame_pointer="rbp",
    sets_frame_pointer=r"\A(endbr64 \n)?push rbp\n((?!sub rsp|push).*\n)*mov rbp, rsp",
    copy=r"(?:mov|lea) (r\w+), \[?(r\w+)(?: [+-] \d\w*)?\]?",
    load=r"mov (r\w+), qword ptr \[(?!rip).*",
    grows_stack=r"(sub|mov) rsp, r",
    whole_registers={part: whole for part, (whole, _) in REGISTERS.items()},
)
ARM_CONVENTION = Convention(
    instructions=AARCH64,
    arguments=("x0", "x1", "x2"),
    result="x0",
    preserved=r"x19|x2\d",
    stack_pointer="sp",
    frame_pointer="x29",
    sets_frame_pointer=r"(mov|add) x29, sp",
    copy=r"(?:mov|add|sub) (x\d+), (x\d+|sp)(?:, #\w+(?:, lsl #12)?)?",
    load=r"ldr (x\d+), \[.*",
    grows_stack=r"mov sp, x|sub sp, sp, x(?!12)",  # gcc makes a large fixed frame with x12
    whole_registers={f"w{number}": f"x{number}" for number in range(31)},
)


@dataclass(frozen=True, kw_only=True)
class Call:
    place: range  # of the instruction
    arguments: Sequence[Origin | None]
    has_fixed_frame: bool  # so the compiler knew the size of each buffer
    returns: bool  # the caller does; if not, no compiler has it test a canary


def calls_in(convention: Convention, code: bytes, start: int) -> Iterator[Call]:
    """What a register holds is forgotten where paths join, so that no origin is a guess."""
    decoded = list(convention.instructions.decode(code, start))
    lines = [f"{mnemonic} {operands}" for _, _, mnemonic, operands in decoded]
    text = "\n".join(lines)
    jump = rf"(?m)^{convention.instructions.jump}.*?(?P<target>0x\w+)$"
    joins = {int(found["target"], 16) for found in re.finditer(jump, text)}
    has_fixed_frame = not re.search(convention.grows_stack, text)
    returns = bool(re.search(r"(?m)^(repz )?ret", text))
    frame: dict[str, Origin] = {convention.stack_pointer: "stack"}
    if re.search(convention.sets_frame_pointer, text):
        frame[convention.frame_pointer] = "stack"

    held: dict[str, Origin] = dict.fromkeys(convention.arguments, "outside")
    for (address, size, mnemonic, _), line in zip(decoded, lines, strict=True):
        held = frame | ({} if address in joins else held)
        if mnemonic in ("call", "bl", "blr"):
            yield Call(
                place=range(address, address + size),
                arguments=[held.get(register) for register in convention.arguments],
                has_fixed_frame=has_fixed_frame,
                returns=returns,
            )
            held = {name: held[name] for name in held if re.fullmatch(convention.preserved, name)}
            held[convention.result] = "outside"
        elif re.match(convention.instructions.last, line):
            held = {}
        else:
            _step(convention, held, line)


def _step(convention: Convention, held: dict[str, Origin], line: str) -> None:
    origin: Origin | None = "outside"
    if move := re.fullmatch(convention.copy, line):
        origin = held.get(move[2])
    else:
        move = re.fullmatch(convention.load, line)
    # Any other instruction may change each register that it names.
    for name in [move[1]] if move else re.findall(r"\w+", line):
        held.pop(convention.whole_registers.get(name, name), None)
    if move and origin:
        held[move[1]] = origin
