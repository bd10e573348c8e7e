"""A pool of supervised processes. One that crashes, is killed or hangs costs one task, not the run.

Workers are forked, so they inherit the work and the tasks, which need not be picklable. Only a
task's index goes to a worker, and only the pickled result comes back.
"""

import contextlib
import gc
import os
import pickle
import select
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from binaudit.errors import InputError, cause
from binaudit.io.child_processes import (
    Pipes,
    die_when_closed,
    fork_child,
    interrupts_deferred,
    memory_limit_note,
    open_pipes,
)

Task = TypeVar("Task")
Result = TypeVar("Result")

_INDEX_SIZE = 8  # bytes in a request
_LENGTH_SIZE = 8  # bytes in the length that precedes a result
_READ_SIZE = 1 << 16  # what a pipe holds
_LONGEST_POLL_SECONDS = 3600  # poll() refuses a huge time limit
_LONGEST_TIMER_SECONDS = 1e8  # and so does setitimer()
_PATIENCE = 10  # a worker that is blocked uses no processor time, so the clock limits it too


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why a task has no result. The cause calls the task "it"; the caller names it."""

    cause: str


@dataclass(kw_only=True)
class _Worker:
    pid: int
    pipes: Pipes
    task_index: int = -1
    deadline: float = 0.0
    received: bytearray = field(default_factory=bytearray)

    def has_whole_result(self) -> bool:
        length = int.from_bytes(self.received[:_LENGTH_SIZE])
        return len(self.received) == _LENGTH_SIZE + length


def usable_processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool(Generic[Task, Result]):
    """Runs `work` on each task, starting them in order. `seconds` limits its processor time."""

    def __init__(
        self,
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        seconds: Callable[[Task], float],
    ) -> None:
        self._work = work
        self._tasks = tasks
        self._seconds = seconds
        self._waiting = deque(range(len(tasks)))
        self._workers: list[_Worker] = []
        self._poll = select.poll()

    def run(self, jobs: int) -> Iterator[tuple[Task, Result | Failure]]:
        """Yields each task once, as it ends, with at most `jobs` running at a time."""
        try:
            while self._waiting or self._workers:
                jobs = self._start_workers(jobs)
                yield from self._collect()
        finally:
            for worker in list(self._workers):
                self._stop(worker)

    def _start_workers(self, jobs: int) -> int:
        """Returns how many to keep from now on: fewer than `jobs` if the system allows no more."""
        while self._waiting and len(self._workers) < jobs:
            try:
                worker = self._start_worker()
            except OSError as error:
                if not self._workers:
                    raise InputError(f"cannot start a worker: {cause(error)}") from None
                return len(self._workers)
            self._give_next_task(worker)
        return jobs

    def _start_worker(self) -> _Worker:
        ours, theirs = open_pipes()

        def run_worker() -> None:
            ours.close()
            for other in self._workers:
                other.pipes.close()
            self._serve(theirs)

        with interrupts_deferred(), contextlib.closing(theirs):
            try:
                worker = _Worker(pid=fork_child(run_worker), pipes=ours)
            except OSError:
                ours.close()
                raise
            self._workers.append(worker)
            self._poll.register(ours.answers, select.POLLIN)
        return worker

    def _give_next_task(self, worker: _Worker) -> None:
        if not self._waiting:
            self._stop(worker)
            return
        worker.task_index = self._waiting.popleft()
        seconds = self._seconds(self._tasks[worker.task_index])
        worker.deadline = time.monotonic() + _PATIENCE * seconds
        with contextlib.suppress(BrokenPipeError):  # it has died, which _receive will report
            os.write(worker.pipes.requests, worker.task_index.to_bytes(_INDEX_SIZE))

    def _collect(self) -> Iterator[tuple[Task, Result | Failure]]:
        readable = self._wait_for_data_or_deadline()
        polled_at = time.monotonic()
        for worker in list(self._workers):
            task = self._tasks[worker.task_index]
            if worker.pipes.answers in readable:
                yield from self._receive(worker, task)
            elif polled_at >= worker.deadline:
                self._stop(worker)
                yield task, _too_slow(f"{_PATIENCE * self._seconds(task):g} s on the clock")

    def _wait_for_data_or_deadline(self) -> set[int]:
        first_deadline = min(worker.deadline for worker in self._workers)
        seconds_left = max(0, first_deadline - time.monotonic())
        events = self._poll.poll(1000 * min(seconds_left, _LONGEST_POLL_SECONDS))
        return {descriptor for descriptor, _ in events}

    def _receive(self, worker: _Worker, task: Task) -> Iterator[tuple[Task, Result | Failure]]:
        """Reads what has arrived, and yields if that ends the task."""
        data = os.read(worker.pipes.answers, _READ_SIZE)
        if not data:
            code = self._stop(worker)
            if code == -signal.SIGPROF:
                yield task, _too_slow(f"{self._seconds(task):.3g} s of processor time")
            else:
                yield task, Failure(cause=f"the worker that was reading it {_ending(code)}")
            return
        worker.received += data
        if not worker.has_whole_result():
            return
        pickled = memoryview(worker.received)[_LENGTH_SIZE:]
        worker.received = bytearray()
        self._give_next_task(worker)
        yield task, pickle.loads(pickled)

    def _stop(self, worker: _Worker) -> int | None:
        """Returns its exit code, or None if the program that uses the API has collected that."""
        self._workers.remove(worker)
        self._poll.unregister(worker.pipes.answers)
        try:
            os.kill(worker.pid, signal.SIGKILL)
            _, status = os.waitpid(worker.pid, 0)
        except (ChildProcessError, ProcessLookupError):
            return None
        finally:
            worker.pipes.close()
        return os.waitstatus_to_exitcode(status)

    def _serve(self, pipes: Pipes) -> None:
        """The life of a worker."""
        die_when_closed(pipes.lifetime)
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each processor
        # A symbol table is many small tuples with no cycles: collecting once a task is far faster.
        gc.disable()
        with open(pipes.requests, "rb") as requests, open(pipes.answers, "wb") as answers:
            while index := requests.read(_INDEX_SIZE):
                result = self._pickled_result(self._tasks[int.from_bytes(index)])
                answers.write(len(result).to_bytes(_LENGTH_SIZE))
                answers.write(result)
                answers.flush()
                gc.collect(generation=0)  # only what this task made

    def _pickled_result(self, task: Task) -> bytes:
        signal.setitimer(signal.ITIMER_PROF, min(self._seconds(task), _LONGEST_TIMER_SECONDS))
        try:
            return pickle.dumps(self._work(task), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            return pickle.dumps(Failure(cause=cause(error)))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def _too_slow(limit: str) -> Failure:
    return Failure(cause=f"it was not judged within {limit}; --timeout raises the limit")


def _ending(exit_code: int | None) -> str:
    if exit_code is None:
        return "ended"
    if exit_code == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    if exit_code < 0:
        return f"crashed ({signal.strsignal(-exit_code)}){memory_limit_note()}"
    return f"exited with status {exit_code}{memory_limit_note()}"
