"""What the search for a processor's level asks of each instruction set."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from binaudit.code.processors.instructions import UNDECODED, InstructionSet
from binaudit.names.cpu_levels import Level


class Step(NamedTuple):
    """One instruction."""

    address: int
    code: bytes
    mnemonic: str
    operands: str

    @property
    def end(self) -> int:
        return self.address + len(self.code)

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}"


class Control(NamedTuple):
    """Where an instruction may lead."""

    calls: bool
    jumps: bool
    goes_on: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """The patterns match the start of an instruction as capstone writes it."""

    instructions: InstructionSet
    call: re.Pattern[str]
    branch_on_flag: re.Pattern[str]  # as a test of the processor ends, and a loop seldom does
    reads_global: Callable[[Step], bool]  # or asks the processor itself
    asking: re.Pattern[bytes]  # the bytes of an instruction that asks the processor what it has
    level_of: Callable[[Step], Level | None]  # None for the first level
    # Whether a compiler writes it only if it may not use the newer form.
    is_older_form: Callable[[Step], bool]
    newer_form: Level  # the level that has that form
    # Whether a programmer may have asked for it in one function, as for the widest vectors.
    may_be_chosen: Callable[[Step], bool]
    count_likely_newer: Callable[[bytes], int]  # by a quick look at some code's bytes
    addresses_in: Callable[[Sequence[Step]], Iterator[int]]  # that the code forms or reads

    def newer(self, steps: Iterable[Step]) -> dict[Level, Step]:
        """The first instruction of each level above the first."""
        found: dict[Level, Step] = {}
        for step in steps:
            if level := self.level_of(step):
                found.setdefault(level, step)
        return found


@cache
def control_of(mnemonic: str, dialect: Dialect) -> Control:
    text = f"{mnemonic} "
    return Control(
        calls=dialect.call.match(text) is not None,
        jumps=re.match(f"(bnd )?{dialect.instructions.jump}", text) is not None,
        goes_on=mnemonic != UNDECODED and not re.match(dialect.instructions.last, text),
    )
