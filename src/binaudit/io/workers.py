"""Supervised processes. A worker that crashes, is killed or never returns costs one file, not the run."""

import contextlib
import gc
import os
import pickle
import select
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NoReturn, TypeVar

from binaudit.errors import InputError, cause

T = TypeVar("T")
R = TypeVar("R")

_NUMBER = 8  # bytes in a task's index, and in the length of an answer
_ORPHAN_GRACE = 10  # seconds past its limit at which a worker whose parent died ends itself


@dataclass(frozen=True)
class Failure:
    cause: str


@dataclass
class _Worker:
    pid: int
    orders: int
    answers: int
    task: int = -1
    deadline: float = 0.0
    received: bytearray = field(default_factory=bytearray)


def usable_processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool(Generic[T, R]):
    """Workers are forked, so they inherit LIEF, the rules and the tasks, and only answers are pickled."""

    def __init__(
        self, work: Callable[[T], R], tasks: Sequence[T], seconds: Callable[[T], float]
    ) -> None:
        self._work = work
        self._tasks = tasks
        self._seconds = seconds
        self._waiting = list(reversed(range(len(tasks))))
        self._workers: dict[int, _Worker] = {}
        self._poll = select.poll()

    def run(self, jobs: int) -> Iterator[tuple[T, R | Failure]]:
        try:
            while self._waiting or self._workers:
                while self._waiting and len(self._workers) < jobs:
                    try:
                        self._assign(self._start())
                    except OSError as error:
                        if not self._workers:
                            raise InputError(f"cannot start a worker: {cause(error)}") from None
                        jobs = len(self._workers)
                yield from self._collect()
        finally:
            for worker in list(self._workers.values()):
                self._stop(worker)

    def _collect(self) -> Iterator[tuple[T, R | Failure]]:
        patience = min(worker.deadline for worker in self._workers.values()) - time.monotonic()
        ready = {
            descriptor for descriptor, _ in self._poll.poll(min(max(0, patience), 3600) * 1000)
        }
        for worker in list(self._workers.values()):
            task = self._tasks[worker.task]
            if worker.answers not in ready:
                if time.monotonic() >= worker.deadline:
                    self._stop(worker)
                    limit = self._seconds(task)
                    yield (
                        task,
                        Failure(
                            f"it was not judged within {limit:.3g} s; --timeout raises the limit"
                        ),
                    )
            elif not (data := os.read(worker.answers, 1 << 20)):
                yield task, Failure(f"the worker that was reading it {self._stop(worker)}")
            else:
                worker.received += data
                if len(worker.received) == _NUMBER + int.from_bytes(worker.received[:_NUMBER]):
                    answer, worker.received = worker.received, bytearray()
                    self._assign(worker)
                    yield task, pickle.loads(memoryview(answer)[_NUMBER:])

    def _assign(self, worker: _Worker) -> None:
        if not self._waiting:
            self._stop(worker)
            return
        worker.task = self._waiting.pop()
        worker.deadline = time.monotonic() + self._seconds(self._tasks[worker.task])
        with contextlib.suppress(BrokenPipeError):  # it died; the end of its answers will say so
            os.write(worker.orders, worker.task.to_bytes(_NUMBER))

    def _start(self) -> _Worker:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            their_orders, orders = os.pipe()
            ours.callback(os.close, orders)
            theirs.callback(os.close, their_orders)
            answers, their_answers = os.pipe()
            ours.callback(os.close, answers)
            theirs.callback(os.close, their_answers)
            # Ctrl-C must not reach the child before it ignores it, or the parent before it knows the child.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            theirs.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            if (pid := os.fork()) == 0:
                others = [
                    end
                    for worker in self._workers.values()
                    for end in (worker.orders, worker.answers)
                ]
                self._serve(their_orders, their_answers, [orders, answers, *others])
            ours.pop_all()
            self._workers[answers] = _Worker(pid, orders, answers)
            self._poll.register(answers, select.POLLIN)
        return self._workers[answers]

    def _stop(self, worker: _Worker) -> str:
        """Says how it ended."""
        del self._workers[worker.answers]
        self._poll.unregister(worker.answers)
        os.close(worker.orders)
        os.close(worker.answers)
        try:
            os.kill(worker.pid, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(os.waitpid(worker.pid, 0)[1])
        except (
            ChildProcessError,
            ProcessLookupError,
        ):  # the host program reaps its children itself
            return "ended"
        if code == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        return f"crashed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"

    def _serve(self, orders: int, answers: int, not_ours: list[int]) -> NoReturn:
        status = 1
        try:
            for descriptor in not_ours:
                os.close(descriptor)
            _isolate()
            with open(answers, "wb") as output:
                while order := os.read(orders, _NUMBER):
                    task = self._tasks[int.from_bytes(order)]
                    signal.alarm(min(int(self._seconds(task)) + _ORPHAN_GRACE, 1 << 30))
                    answer = self._answer(task)
                    signal.alarm(0)
                    output.write(len(answer).to_bytes(_NUMBER) + answer)
                    output.flush()
            status = 0
        finally:
            os._exit(status)

    def _answer(self, task: T) -> bytes:
        try:
            return pickle.dumps(self._work(task), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            return pickle.dumps(Failure(cause(error)))
        finally:
            gc.collect()


def _isolate() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each processor
    # A symbol table is many small tuples with no cycles: collecting once a file is enough, and far faster.
    gc.freeze()
    gc.disable()
