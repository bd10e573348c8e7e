"""What every command that reads binaries shares: the inventory, the workers, and what could not be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from binaudit.elf.facts import Facts
from binaudit.elf.tables import lief_process
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.model import Binary, Bundle, Limits
from binaudit.inputs.sources import Spool
from binaudit.io.workers import Failure, Pool, usable_processors
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.patterns import NO_PATTERNS, PatternSet

R = TypeVar("R")

_BASE_SECONDS = 60
_BYTES_PER_SECOND = 4 << 20
_CHANGED = "the file changed during the run; run again when the build has finished"


@dataclass(frozen=True)
class Settings:
    jobs: int | None = None
    timeout: float | None = None  # seconds for one file; by default it grows with the file's size
    limits: Limits = field(default_factory=Limits)
    progress: Callable[[int, int], None] | None = None


class Session:
    def __init__(self, settings: Settings, spool: Spool) -> None:
        self._settings = settings
        self._spool = spool
        self._inventories: list[Inventory] = []
        self.errors: list[Diagnostic] = []
        self.notices: list[Diagnostic] = []

    def take(
        self,
        paths: Sequence[str],
        *,
        partial: bool = False,
        allow_missing: bool = False,
        neighbours: bool = False,
        ignore: PatternSet = NO_PATTERNS,
    ) -> Inventory:
        inventory = Inventory(
            self._spool, self._settings.limits, partial, allow_missing, neighbours, ignore
        )
        inventory.take(paths)
        self._inventories.append(inventory)
        self.errors += [
            *inventory.errors,
            *(error for bundle in inventory.bundles for error in bundle.errors),
        ]
        self.notices += [
            *inventory.notices,
            *(notice for bundle in inventory.bundles for notice in bundle.notices),
        ]
        return inventory

    def take_companions(self, paths: Sequence[str]) -> list[Bundle]:
        """One at a time, since each has a root of its own."""
        return [bundle for path in paths for bundle in self.take([path]).bundles]

    def read(
        self, binaries: Sequence[Binary], work: Callable[[Binary, Facts], R]
    ) -> dict[Binary, R]:
        """Runs `work` on each file in a worker. A file that is missing from the result is in `errors`."""

        def task(binary: Binary) -> R:
            with binary.source.open() as window:
                return work(binary, Facts(window))

        if binaries:
            lief_process.wait_until_ready()  # before the workers are forked, so that they share it
        settings = self._settings
        largest_first = sorted(binaries, key=lambda binary: -binary.source.size)
        pool = Pool(
            task,
            largest_first,
            lambda b: settings.timeout or _BASE_SECONDS + b.source.size / _BYTES_PER_SECOND,
        )
        answers: dict[Binary, R | Failure] = {}
        for binary, answer in pool.run(settings.jobs or usable_processors()):
            answers[binary] = answer
            if settings.progress:
                settings.progress(len(answers), len(binaries))
        changed = {path for inventory in self._inventories for path in inventory.changed_files()}
        self.errors += [remark(path, _CHANGED) for path in changed]
        results = {}
        for binary in (binary for binary in binaries if binary.artifact not in changed):
            if isinstance(answer := answers[binary], Failure):
                self.errors.append(remark(binary.path, answer.cause, binary.artifact))
            else:
                results[binary] = answer
        return results


@contextmanager
def open_session(settings: Settings) -> Iterator[Session]:
    with Spool() as spool:
        yield Session(settings, spool)
