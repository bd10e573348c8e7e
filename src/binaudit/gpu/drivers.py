"""NVIDIA's drivers, by the newest CUDA version that each supports. drivers.yaml has the facts."""

from functools import cache
from typing import NamedTuple

from binaudit.io.tables import table


class Cuda(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> "Cuda":
        return cls(*map(int, text.split(".")))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def number(self) -> int:
        """As CUDA_VERSION has it: 12080 for 12.8."""
        return self.major * 1000 + self.minor * 10


FIRST_WITH_MINOR_COMPATIBILITY = Cuda(11, 0)
FIRST_WITH_ZSTD = Cuda(12, 4)  # nvcc's manual, on --compress-mode
FIRST_WITH_ORIN_IN_FAMILY = Cuda(13, 2)  # PyTorch, pull request 186285


@cache
def _branches() -> dict[int, Cuda]:
    rows = table("gpu/drivers.yaml")["branches"]
    return {branch: Cuda.parse(cuda) for branch, cuda in rows.items()}


def for_ptx(version: tuple[int, int]) -> Cuda | None:
    """The oldest driver that compiles this PTX. None if the table does not know it."""
    major, minor = version
    cuda = table("gpu/drivers.yaml")["ptx"].get(f"{major}.{minor}")
    return Cuda.parse(cuda) if cuda else None


def for_toolkit(toolkit: Cuda) -> Cuda:
    """The oldest driver for a toolkit's cubins and runtime: any of the same major version."""
    if toolkit < FIRST_WITH_MINOR_COMPATIBILITY:
        return toolkit
    return Cuda(toolkit.major, 0)


def branch_of(cuda: Cuda) -> int | None:
    """The first branch that supports exactly this version."""
    return next((branch for branch, its in _branches().items() if its == cuda), None)


def describe(cuda: Cuda) -> str:
    """`CUDA 12.8 (570)`."""
    branch = branch_of(cuda)
    return f"CUDA {cuda} ({branch})" if branch else f"CUDA {cuda}"


class Driver(NamedTuple):
    """A driver as a user names it. For a branch that is not in the table, the bounds differ."""

    text: str
    at_least: Cuda | None
    at_most: Cuda | None

    def supports(self, needed: Cuda) -> bool | None:
        if self.at_least and needed <= self.at_least:
            return True
        if self.at_most and needed > self.at_most:
            return False
        return None


def of_version(cuda: Cuda) -> Driver:
    return Driver(text=describe(cuda), at_least=cuda, at_most=cuda)


def of_branch(branch: int) -> Driver:
    if branch in _branches():
        return of_version(_branches()[branch])
    older = [cuda for known, cuda in _branches().items() if known < branch]
    newer = [cuda for known, cuda in _branches().items() if known > branch]
    return Driver(
        text=f"branch {branch}", at_least=max(older, default=None), at_most=min(newer, default=None)
    )
