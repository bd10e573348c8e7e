"""NVIDIA's drivers, by the newest CUDA version that each supports.

The facts are from NVIDIA's CUDA Compatibility guide, the toolkit's release notes and the release
history of the PTX ISA.
"""

from typing import NamedTuple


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


# Each driver branch, and the CUDA version that its first release supports.
BRANCHES = {
    410: Cuda(10, 0),
    418: Cuda(10, 1),
    440: Cuda(10, 2),
    450: Cuda(11, 0),
    455: Cuda(11, 1),
    460: Cuda(11, 2),
    465: Cuda(11, 3),
    470: Cuda(11, 4),
    495: Cuda(11, 5),
    510: Cuda(11, 6),
    515: Cuda(11, 7),
    520: Cuda(11, 8),
    525: Cuda(12, 0),
    530: Cuda(12, 1),
    535: Cuda(12, 2),
    545: Cuda(12, 3),
    550: Cuda(12, 4),
    555: Cuda(12, 5),
    560: Cuda(12, 6),
    565: Cuda(12, 7),
    570: Cuda(12, 8),
    575: Cuda(12, 9),
    580: Cuda(13, 0),
    590: Cuda(13, 1),
    595: Cuda(13, 2),
    610: Cuda(13, 3),  # second-hand: stackhpc/ansible-slurm-appliance, pull request 1015
    615: Cuda(13, 4),  # second-hand: AOSC-Dev/aosc-os-abbs, pull request 17616
}

# Each PTX version, and the first CUDA version that compiles it.
_PTX = {
    (6, 3): Cuda(10, 0),
    (6, 4): Cuda(10, 1),
    (6, 5): Cuda(10, 2),
    **{(7, minor): Cuda(11, minor) for minor in range(9)},
    **{(8, minor): Cuda(12, minor) for minor in range(6)},
    (8, 6): Cuda(12, 7),
    (8, 7): Cuda(12, 8),
    (8, 8): Cuda(12, 9),
    **{(9, minor): Cuda(13, minor) for minor in range(6)},
}

FIRST_WITH_MINOR_COMPATIBILITY = Cuda(11, 0)
FIRST_WITH_ZSTD = Cuda(12, 4)  # nvcc's manual, on --compress-mode
FIRST_WITH_ORIN_IN_FAMILY = Cuda(13, 2)  # PyTorch, pull request 186285


def for_ptx(version: tuple[int, int]) -> Cuda | None:
    """The oldest driver that compiles this PTX. None if the table does not know it."""
    return _PTX.get(version)


def for_toolkit(toolkit: Cuda) -> Cuda:
    """The oldest driver for a toolkit's cubins and runtime: any of the same major version."""
    if toolkit < FIRST_WITH_MINOR_COMPATIBILITY:
        return toolkit
    return Cuda(toolkit.major, 0)


def branch_of(cuda: Cuda) -> int | None:
    """The first branch that supports exactly this version."""
    return next((branch for branch, its in BRANCHES.items() if its == cuda), None)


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
    if branch in BRANCHES:
        return of_version(BRANCHES[branch])
    older = [cuda for known, cuda in BRANCHES.items() if known < branch]
    newer = [cuda for known, cuda in BRANCHES.items() if known > branch]
    return Driver(
        text=f"branch {branch}", at_least=max(older, default=None), at_most=min(newer, default=None)
    )
