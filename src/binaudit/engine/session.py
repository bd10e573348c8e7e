"""What every command that reads binaries shares: finding the inputs, and supervised workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Generic, TypeVar

from binaudit.elf.debug_files import Build
from binaudit.elf.facts import Facts
from binaudit.engine.debug_inputs import (
    DebugInputs,
    DebugUse,
    as_debug_file,
    as_detached_debug_file,
    debug_use,
)
from binaudit.engine.request import Settings
from binaudit.errors import InputError
from binaudit.inputs.discovery import Search, discover, tidy_path
from binaudit.inputs.discovery.companions import parse_companion
from binaudit.inputs.inventory import Inventory, Stamp
from binaudit.inputs.model import Binary
from binaudit.io.child_processes import CAN_RUN_WORKERS
from binaudit.io.task_groups import run_in_groups
from binaudit.io.workers import Failure, usable_processors
from binaudit.model.diagnostics import Code, Diagnostic, unreadable
from binaudit.model.location import Location

Task = TypeVar("Task")
Result = TypeVar("Result")

_BASE_SECONDS = 60
_SMALL_BYTES = 512 << 10
_BYTES_PER_SECOND = 4 << 20
_CHANGED = "the file changed during the run; run again when the build has finished"
_NO_WORKERS = (
    "not checked, since binaudit cannot read ELF files on this system; "
    "use Linux or WSL, or commit with SKIP=binaudit,binaudit-build and leave the check to CI"
)


@dataclass(kw_only=True)
class Reading(Generic[Result]):
    results: dict[Binary, Result] = field(default_factory=dict)
    errors: list[Diagnostic] = field(default_factory=list)  # for each file that has no result

    def add(self, other: "Reading[Result]") -> None:
        self.results |= other.results
        self.errors += other.errors


@dataclass(frozen=True, kw_only=True)
class Job(Generic[Result]):
    """What to do with each of some files. Nothing is kept of one that no longer fits its stamp."""

    binaries: Sequence[Binary]
    work: Callable[[Binary, Facts], Result]
    stamps: Mapping[str, Stamp]


class Session:
    def __init__(self, settings: Settings, debug: DebugInputs | None = None) -> None:
        self._debug = debug or DebugInputs()
        self._settings = settings
        self._jobs = settings.jobs or usable_processors()

    def discover(self, search: Search) -> Iterator[Inventory]:
        """Part by part. Read a part's files before taking the next, which frees their room."""
        return discover(search, self._settings.limits, self._jobs if CAN_RUN_WORKERS else 1)

    def discover_companions(self, texts: Sequence[str]) -> Iterator[Inventory]:
        """One at a time, since each has a root of its own."""
        for path, place in [parse_companion(text) for text in texts]:
            for part in self.discover(Search(paths=[path])):
                for bundle in part.bundles:
                    bundle.place = place
                yield part

    def read_all(
        self, parts: Iterable[Inventory], work: Callable[[Binary, Facts], Result]
    ) -> tuple[Inventory, Reading[Result]]:
        found = Inventory()
        reading: Reading[Result] = Reading()
        for part in parts:
            found.add(part)
            reading.add(self.read(part.binaries, work, part.stamps))
        return found, reading

    def run(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], size: Callable[[Task], int]
    ) -> Iterator[tuple[Task, Result | Failure]]:
        """Runs each task in a worker, the largest first, with a time limit that fits its bytes."""

        def seconds(task: Task) -> float:
            return self._settings.timeout or _BASE_SECONDS + size(task) / _BYTES_PER_SECOND

        if not tasks:
            return iter(())
        ordered = sorted(tasks, key=size, reverse=True)
        large = [task for task in ordered if size(task) > _SMALL_BYTES]
        small = ordered[len(large) :]
        return run_in_groups(work, large=large, small=small, seconds=seconds, jobs=self._jobs)

    def read(
        self,
        binaries: Sequence[Binary],
        work: Callable[[Binary, Facts], Result],
        stamps: Mapping[str, Stamp],
    ) -> Reading[Result]:
        (reading,) = self.read_together([Job(binaries=binaries, work=work, stamps=stamps)])
        return reading

    def read_together(self, jobs: Sequence[Job[Result]]) -> list[Reading[Result]]:
        """With one pool of workers, so that a job of one large file leaves none idle."""
        work = {binary: job.work for job in jobs for binary in job.binaries}
        binaries = list(work)
        debug_files = self._debug.files

        def read_one(binary: Binary) -> tuple[Result, DebugUse]:
            with binary.source.open() as content, closing(Facts(content, debug_files)) as facts:
                return work[binary](binary, facts), debug_use(binary, facts)

        if binaries and not CAN_RUN_WORKERS:
            raise InputError(f"{binaries[0].location}: {_NO_WORKERS}")
        if binaries:
            import_module("binaudit.elf.reader")  # before the fork, so that LIEF is imported once
        answers: dict[Binary, tuple[Result, DebugUse] | Failure] = {}
        for binary, answer in self.run(read_one, binaries, lambda binary: binary.source.size):
            answers[binary] = answer
            if self._settings.progress:
                self._settings.progress(len(answers), len(binaries))
        return [self._reading(job, answers) for job in jobs]

    def _reading(
        self, job: Job[Result], answers: Mapping[Binary, tuple[Result, DebugUse] | Failure]
    ) -> Reading[Result]:
        changed = {path for path, stamp in job.stamps.items() if not stamp.still_fits(path)}
        errors = [unreadable(Location(path), _CHANGED) for path in changed]
        results = {}
        for binary in job.binaries:
            answer = answers[binary]
            if binary.location.artifact in changed:
                continue
            if isinstance(answer, Failure):
                errors.append(unreadable(binary.location, answer.cause))
            else:
                results[binary], use = answer
                self._debug.record(binary, use)
        return Reading(results=results, errors=errors)


def with_debug_files(
    settings: Settings, job: Callable[[Session], Result]
) -> tuple[Result, DebugInputs]:
    """Runs a job that reads the inputs, with the debug files that were given or lie among them.

    Those among the inputs are known only once all is read, so the job may be run a second time.
    """
    debug = DebugInputs()
    with debug.spool:
        for path in dict.fromkeys(map(tidy_path, settings.debug)):
            found = _find_debug_files([path], as_debug_file, settings, debug)
            debug.given[path] = list(found.results.values())
            debug.errors += found.errors
        result = job(Session(settings, debug))
        if paths := debug.helpful_inputs():
            # What is wrong with an input has been reported already.
            _find_debug_files(paths, as_detached_debug_file, settings, debug)
            result = job(Session(settings, debug))
    for path, stamp in debug.stamps.items():
        if not stamp.still_fits(path):
            debug.errors.append(unreadable(Location(path), _CHANGED))
    return result, debug


def _find_debug_files(
    paths: Sequence[str],
    identify: Callable[[Binary, Facts], Build | None],
    settings: Settings,
    debug: DebugInputs,
) -> Reading[str]:
    """Keeps them in `debug`, and returns their names."""
    session = Session(replace(settings, progress=None))
    found: Reading[str] = Reading()
    for part in session.discover(Search(paths=paths)):
        reading = session.read(part.binaries, identify, part.stamps)
        for binary, build in reading.results.items():
            if build:
                found.results[binary] = debug.keep(binary, build)
        debug.stamps |= part.stamps
        found.errors += reading.errors
        for one in part.diagnostics:
            if one.is_error and one.code is not Code.NO_ELF_FILE:
                found.errors.append(unreadable(one.location, one.message))
    return found
