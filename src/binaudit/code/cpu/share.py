"""The second kind of evidence: nearly all ordinary code is of the level, as after one `-march`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from binaudit.code.cpu.asking import may_test_processor
from binaudit.code.cpu.flow import Flow
from binaudit.code.cpu.program import Program
from binaudit.code.processors.dialect import Step
from binaudit.model.cpu import CpuNeed
from binaudit.names.cpu_levels import Level

_SAMPLES = 400
_STEPS_OF_EACH = 100
_FEWEST = 8  # functions in the newer form
_ENOUGH = 100
_MOST_OLDER = 0.1  # start-up objects and static libraries may have been built apart
_CLEARLY_OLDER = 5  # more functions in the older form than in the newer
_FOR_A_HIGHER_LEVEL = 0.25  # a compiler uses what that adds in only some functions
_FEWEST_UNCHOSEN = 2


class _Use(NamedTuple):
    """Of one level, by one function."""

    function: int
    step: Step
    may_be_chosen: bool


def by_share(program: Program) -> list[CpuNeed]:
    dialect = program.dialect
    older = 0
    uses: dict[Level, list[_Use]] = defaultdict(list)
    newer = uses[dialect.newer_form]
    for start in _sample(program):
        steps = Flow(program, start, _STEPS_OF_EACH).steps.values()
        levels = dialect.newer(steps)
        if any(map(dialect.is_older_form, steps)):
            older += 1
        elif dialect.newer_form in levels:
            may_be_chosen = any(map(dialect.may_be_chosen, steps))
            for level, step in levels.items():
                uses[level].append(_Use(start, step, may_be_chosen))
        if len(newer) + older >= _ENOUGH or older >= len(newer) + _CLEARLY_OLDER:
            break
    why = f"{len(newer)} of {len(newer) + older} sampled functions use the newer instructions alone"
    if len(newer) < _FEWEST or older > _MOST_OLDER * (len(newer) + older):
        if not newer or older > len(newer) or may_test_processor(program):
            return []
        why += ", and nothing in it tests the processor"
    needs = []
    for level, own in uses.items():
        if _is_throughout(own, len(newer)):
            first = own[0]
            evidence = (program.where(first.step, first.function), why)
            needs.append(CpuNeed(level=level, evidence=evidence, sites=(first.step.address,)))
    return needs


def _is_throughout(uses: list[_Use], functions: int) -> bool:
    unchosen = sum(not use.may_be_chosen for use in uses)
    return len(uses) >= _FOR_A_HIGHER_LEVEL * functions or unchosen >= _FEWEST_UNCHOSEN


def _sample(program: Program) -> Iterator[int]:
    """Any first few are spread over the whole file, in which one variant's code lies together."""
    count = len(program.functions)
    golden_ratio = 0.6180339887
    numbers = (int(index * golden_ratio % 1 * count) for index in range(min(3 * count, _SAMPLES)))
    for number in dict.fromkeys(numbers):
        if function := program.functions[number]:
            yield function.start
