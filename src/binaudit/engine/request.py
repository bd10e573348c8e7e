"""What a caller asks of a run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from binaudit.errors import UsageError
from binaudit.inputs.model import Limits
from binaudit.model.findings import Severity
from binaudit.suppress.baseline import Baseline


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How inputs are read, by any command."""

    jobs: int | None = None
    timeout: float | None = None  # seconds for one task; by default it grows with the task's size
    debug: Sequence[str] = ()  # debug files, and directories and packages of them
    limits: Limits = field(default_factory=Limits)
    progress: Callable[[int, int], None] | None = None  # told how many files are done, of how many


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[str] = ()  # none: the policy's targets
    companions: Sequence[str] = ()
    against: Sequence[str] = ()  # the last release
    copy_from: Sequence[str] = ()  # where a cure may take a missing library from
    fail_on: Severity = "error"
    partial: bool = False
    allow_missing: bool = False
    baseline: Baseline | None = None
    accept_all: bool = False  # treat every failure as baselined, to write a baseline
    explains: bool = True  # whether findings get their places in the source, and their cures
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        for place in filterfalse(os.path.isdir, self.copy_from):
            raise UsageError(f"--from {place}: there is no such directory")
