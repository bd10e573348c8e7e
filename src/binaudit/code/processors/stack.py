"""Which arguments of a function's calls point into its own stack frame."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from binaudit.code.processors.instructions import BY_MACHINE
from binaudit.code.processors.x86.operands import REGISTERS
from binaudit.io.tables import table

# `outside` is a value that the compiler cannot have known: an argument, a result, or a loaded one.
Origin = Literal["stack", "outside"]

_WHOLE_REGISTERS = {part: whole for part, (whole, _) in REGISTERS.items()}
_WHOLE_REGISTERS |= {f"w{number}": f"x{number}" for number in range(31)}


@dataclass(frozen=True, kw_only=True)
class Call:
    place: range  # of the instruction
    arguments: Sequence[Origin | None]
    has_fixed_frame: bool  # so the compiler knew the size of each buffer
    returns: bool  # the caller does; if not, no compiler has it test a canary


def calls_in(machine: str, code: bytes, start: int) -> Iterator[Call]:
    """What a register holds is forgotten where paths join, so that no origin is a guess."""
    convention = table("code/processors/conventions.yaml")[machine]
    instructions = BY_MACHINE[machine]
    decoded = list(instructions.decode(code, start))
    lines = [f"{mnemonic} {operands}" for _, _, mnemonic, operands in decoded]
    text = "\n".join(lines)
    jump = rf"(?m)^{instructions.jump}.*?(?P<target>0x\w+)$"
    joins = {int(found["target"], 16) for found in re.finditer(jump, text)}
    has_fixed_frame = not re.search(convention["grows_stack"], text)
    returns = bool(re.search(r"(?m)^(repz )?ret", text))
    frame: dict[str, Origin] = {convention["stack_pointer"]: "stack"}
    if re.search(convention["sets_frame_pointer"], text):
        frame[convention["frame_pointer"]] = "stack"

    held: dict[str, Origin] = dict.fromkeys(convention["arguments"], "outside")
    for (address, size, mnemonic, _), line in zip(decoded, lines, strict=True):
        held = frame | ({} if address in joins else held)
        if mnemonic in ("call", "bl", "blr"):
            yield Call(
                place=range(address, address + size),
                arguments=[held.get(register) for register in convention["arguments"]],
                has_fixed_frame=has_fixed_frame,
                returns=returns,
            )
            held = {one: held[one] for one in held if re.fullmatch(convention["preserved"], one)}
            held[convention["result"]] = "outside"
        elif re.match(instructions.last, line):
            held = {}
        else:
            _step(convention, held, line)


def _step(convention: dict[str, str], held: dict[str, Origin], line: str) -> None:
    origin: Origin | None = "outside"
    if move := re.fullmatch(convention["copy"], line):
        origin = held.get(move[2])
    else:
        move = re.fullmatch(convention["load"], line)
    # Any other instruction may change each register that it names.
    changed = [move[1]] if move else re.findall(r"\w+", line)
    for name in changed:
        held.pop(_WHOLE_REGISTERS.get(name, name), None)
    if move and origin:
        held[move[1]] = origin
