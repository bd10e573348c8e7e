"""The second kind of evidence: nearly all ordinary code is of the level, as after one `-march`."""

from collections import Counter
from collections.abc import Iterator

from binaudit.code.cpu.flow import Flow
from binaudit.code.cpu.program import Program
from binaudit.code.processors.dialect import Step
from binaudit.model.cpu import CpuNeed
from binaudit.names.cpu_levels import Level
from binaudit.names.mangling import demangle

_SAMPLES = 400
_STEPS_OF_EACH = 100
_FEWEST = 8  # functions in the newer form
_ENOUGH = 40
_MOST_OLDER = 0.1  # start-up objects and static libraries may have been built apart
_FOR_A_HIGHER_LEVEL = 0.25  # a compiler uses what that adds in only some functions


def by_share(program: Program) -> list[CpuNeed]:
    dialect = program.dialect
    older = newer = 0
    counts: Counter[Level] = Counter()
    examples: dict[Level, tuple[int, Step]] = {}
    for start in _sample(program):
        steps = Flow(program, start, _STEPS_OF_EACH).steps.values()
        levels = dialect.newer(steps)
        if any(map(dialect.is_older_form, steps)):
            older += 1
        elif any(level.covers(dialect.newer_form) or level.sve for level in levels):
            newer += 1
            counts.update(levels.keys())
            examples |= {level: (start, step) for level, step in levels.items()}
        if newer >= _ENOUGH or older > _ENOUGH * _MOST_OLDER:
            break
    if newer < _FEWEST or older > _MOST_OLDER * (newer + older):
        return []
    needs = []
    for level, count in counts.items():
        if count >= _FOR_A_HIGHER_LEVEL * newer:
            start, step = examples[level]
            where = f"{step.mnemonic} at {step.address:#x}, in {demangle(program.name_of(start))}"
            why = f"{newer} of {newer + older} sampled functions use the newer instructions alone"
            needs.append(CpuNeed(level=level, evidence=(where, why)))
    return needs


def _sample(program: Program) -> Iterator[int]:
    """Any first few are spread over the whole file, in which one variant's code lies together."""
    count = len(program.functions)
    golden_ratio = 0.6180339887
    numbers = (int(index * golden_ratio % 1 * count) for index in range(min(count, _SAMPLES)))
    for number in dict.fromkeys(numbers):
        if function := program.functions[number]:
            yield function.start
