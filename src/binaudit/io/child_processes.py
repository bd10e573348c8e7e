"""A forked child that is silent and never outlives its parent, and the pipes that lead to it."""

import contextlib
import faulthandler
import gc
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn

from binaudit.errors import show_traceback, tracebacks_wanted

if sys.platform != "win32":
    import fcntl
    import resource

CAN_RUN_WORKERS = hasattr(os, "fork") and hasattr(select, "poll")  # false on Windows
STDIN, STDOUT, STDERR = 0, 1, 2


@dataclass(frozen=True, kw_only=True)
class Pipes:
    """One side's ends of the three pipes between a caller and the process that works for it."""

    requests: int
    answers: int
    lifetime: int  # carries nothing; see die_when_closed

    def close(self) -> None:
        for descriptor in (self.requests, self.answers, self.lifetime):
            os.close(descriptor)


def open_pipes() -> tuple[Pipes, Pipes]:
    """The caller's ends, then the other side's."""
    readers, writers = [], []
    with contextlib.ExitStack() as on_failure:
        for _ in range(3):
            reader, writer = map(above_standard_streams, os.pipe())
            on_failure.callback(os.close, reader)
            on_failure.callback(os.close, writer)
            readers.append(reader)
            writers.append(writer)
        on_failure.pop_all()
    ours = Pipes(requests=writers[0], answers=readers[1], lifetime=writers[2])
    theirs = Pipes(requests=readers[0], answers=writers[1], lifetime=readers[2])
    return ours, theirs


def above_standard_streams(descriptor: int) -> int:
    """With stdout closed, a new descriptor can get its number, and a child would replace it."""
    if descriptor > STDERR:
        return descriptor
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, STDERR + 1)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Ctrl-C must not reach a new child before it ignores it, or a parent before it has the pid."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def fork_child(body: Callable[[], None]) -> int:
    """Runs `body` in a new process, and returns that process's id."""
    # Opened here, since a child that lacked the descriptor could tell nobody.
    nowhere = above_standard_streams(os.open(os.devnull, os.O_RDWR))
    try:
        return os.fork() or _run_child(body, nowhere)
    finally:
        os.close(nowhere)


def _run_child(body: Callable[[], None], nowhere: int) -> NoReturn:
    status = 1
    try:
        gc.freeze()  # the parent's objects are not the child's to finalise
        _reset_signals()
        _silence(nowhere)
        body()
        status = 0
    except ConnectionError:
        pass  # whoever wanted the answer has gone
    except Exception as error:
        show_traceback(error)
    finally:
        os._exit(status)


def memory_limit_note() -> str:
    """To follow the news of a child's death: native code that gets no memory crashes or exits."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return ""
    return f"; it may be out of memory, which ulimit -v limits to {limit >> 20} MiB"


def die_when_closed(descriptor: int) -> None:
    """Has the kernel end this process once the other end closes, even in the middle of C code.

    The kernel sends SIGIO, which is fatal. It does so for data too, so none may be sent.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    if poll.poll(0):  # it was closed already
        os._exit(1)


def _reset_signals() -> None:
    signal.set_wakeup_fd(-1)  # the event loop of a program that uses the API
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGIO, signal.SIGCHLD, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def _silence(nowhere: int) -> None:
    os.dup2(nowhere, STDOUT)
    if tracebacks_wanted():
        faulthandler.enable(STDERR)  # a crash shows where it happened, too
    else:
        os.dup2(nowhere, STDERR)
    os.close(nowhere)
