"""Levels of processors, and the words by which a file's name says that it is a build for one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_NAMES = {
    "x86_64": ("x86-64-v1", "x86-64-v2", "x86-64-v3", "x86-64-v4"),
    "aarch64": ("armv8-a", "armv8.1-a", "armv8.2-a"),
}
_SVE = "+sve"
_LEVEL_WORD = re.compile(
    r"""(?ix) glibc-hwcaps | (?<![a-z]) (?:
        x86[-_]64[-_]v[1-4] | v[1-4] | x64 | s?sse[1-4]?(?:[._]?[12])? | (?:no)?avx\w*? | fma[34]?
      | f16c | bmi2? | adx | popcnt | amx | vnni | nehalem | westmere | (?:sandy|ivy)bridge
      | haswell | broadwell | (?:sky|cascade|cannon|cooper|ice|tiger|alder)lake-?x? | sapphirerapids
      | piledriver | zen[1-5]? | znver[1-5] | mc[23]?
      | armv[89](?:[._]\d){0,2}(?:-?a)? | sve2? | lse | dotprod | fp16 | i8mm | neoverse-?\w\d
    ) (?![a-z\d])"""
)
# These say only that there is a choice.
_CHOICE_WORD = re.compile(
    r"""(?ix) (?<![a-z]) (?:
        generic | base(?:line)? | def(?:ault)? | compat | fallback | portable | scalar | plain
      | legacy | fast | slow | simd
    ) (?![a-z\d])"""
)


@dataclass(frozen=True, order=True)
class Level:
    machine: str
    rank: int = 0  # 0 is the machine's first
    sve: bool = False

    def __str__(self) -> str:
        return _NAMES[self.machine][self.rank] + (_SVE if self.sve else "")

    def covers(self, other: "Level") -> bool:
        return self.rank >= other.rank and self.sve >= other.sve

    @property
    def march(self) -> str:
        """As GCC and Clang spell it."""
        return str(self).removesuffix("-v1")


LEVELS = {
    str(level): level
    for machine, names in _NAMES.items()
    for rank in range(len(names))
    for level in (Level(machine, rank), Level(machine, rank, sve=machine == "aarch64"))
}


def has_levels(machine: str) -> bool:
    return machine in _NAMES


def highest(levels: Iterable[Level]) -> Level:
    """The lowest level that covers them all. They are of one machine."""
    every = list(levels)
    return Level(every[0].machine, max(one.rank for one in every), any(one.sve for one in every))


def names_a_level(text: str) -> bool:
    return _LEVEL_WORD.search(text) is not None


def for_each_machine(
    choose: Callable[[list[Level]], Level], levels: Iterable[Level]
) -> dict[str, Level]:
    groups = defaultdict(list)
    for level in levels:
        groups[level.machine].append(level)
    return {machine: choose(group) for machine, group in groups.items()}


def names_a_variant(text: str) -> bool:
    return names_a_level(text) or _CHOICE_WORD.search(text) is not None


def without_variant(path: str) -> str:
    """The same for `libcpu-haswell.so` and `libcpu.so`, and for `avx2/liba.so` and `liba.so`."""
    return re.sub(r"[\W_]+", "", _CHOICE_WORD.sub("", _LEVEL_WORD.sub("", path)))
