"""Gathers both kinds of evidence from a file's machine code."""

from itertools import islice

from binaudit.code.cpu.flow import Flow
from binaudit.code.cpu.paths import MOST_EXPORTS, by_paths, roots_of
from binaudit.code.cpu.program import Program
from binaudit.code.cpu.share import by_share
from binaudit.code.processors.dialect import Dialect, control_of
from binaudit.code.processors.instructions import LONGEST_INSTRUCTION, UNDECODED
from binaudit.code.processors.x86.levels import X86_DIALECT
from binaudit.elf.facts import Facts
from binaudit.model.cpu import CpuNeed
from binaudit.model.items import Evidence
from binaudit.names.cpu_levels import Level, names_a_level

_MANY = 16
_SMALL = 1 << 15  # bytes of code, in which a few likely instructions are seldom chance
_CHUNK = 1 << 18
_ROOTS_TRIED = 4
_STEPS_TRIED = 16


def by_machine_code(facts: Facts) -> list[CpuNeed]:
    program = Program(facts, _dialect_of(facts.machine))
    needs = [CpuNeed(level=Level(facts.machine), gap=_damage(program))]
    count = _count_likely_newer(program)
    if count:
        needs += by_paths(program)
    if (count >= _MANY or (count and _is_small(program))) and not _exports_only_variants(facts):
        needs += by_share(program)
    return needs


def _is_small(program: Program) -> bool:
    return sum(region.contents.size for region in program.code) <= _SMALL


def _exports_only_variants(facts: Facts) -> bool:
    """Then whoever calls it has chosen, as the JVM does among `avx2_sort` and `avx512_sort`."""
    if facts.kind != "library" or len(facts.dynamic_symbols) > MOST_EXPORTS:
        return False
    functions = [symbol.name for symbol in facts.exports() if symbol.type == "func"]
    of_c = [name for name in functions if not name.startswith("_")]
    return bool(of_c) and all(map(names_a_level, of_c))


def _count_likely_newer(program: Program) -> int:
    """Most files have none, and need no decoding. It stops at many."""
    count = 0
    for region in program.code:
        for _, chunk in region.contents.chunks(LONGEST_INSTRUCTION + 1, _CHUNK):
            count += program.dialect.count_likely_newer(chunk)
            if count >= _MANY:
                return count
    return count


def _dialect_of(machine: str) -> Dialect:
    if machine == "x86_64":
        return X86_DIALECT
    from binaudit.code.processors.arm.levels import ARM_DIALECT  # it brings numpy

    return ARM_DIALECT


def _damage(program: Program) -> Evidence:
    """Whether what is surely code reads as code."""
    for root in islice(roots_of(program), _ROOTS_TRIED):
        steps = Flow(program, root.address, _STEPS_TRIED).always
        if not steps and root.export is None and root.address:
            return (f"{root.role} lies at {root.address:#x}, outside its code",)
        for step in steps:
            is_unknown = step.mnemonic == UNDECODED and not program.dialect.level_of(step)
            if is_unknown or (step is steps[0] and not any(step.code)):
                return (f"the bytes at {step.address:#x}, in {root.role}, are no instruction",)
            if control_of(step.mnemonic, program.dialect).calls:  # data may follow abort()
                break
    return ()
