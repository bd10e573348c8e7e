"""Forking a child that prints nothing, leaves Ctrl-C to its parent and never outlives it."""

import contextlib
import faulthandler
import fcntl
import gc
import os
import select
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from binaudit.errors import show_traceback, tracebacks_wanted

STDOUT, STDERR = 1, 2


@dataclass(frozen=True, kw_only=True)
class Pipe:
    reader: int
    writer: int


def open_pipe() -> Pipe:
    reader, writer = os.pipe()
    return Pipe(reader=above_standard_streams(reader), writer=above_standard_streams(writer))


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
    pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        gc.freeze()  # the parent's objects are not the child's to finalise
        _reset_signals()
        _silence()
        body()
        status = 0
    except ConnectionError:
        pass  # whoever wanted the answer has gone
    except Exception as error:
        show_traceback(error)
    finally:
        os._exit(status)


def close_inherited_files(*, keep: int) -> None:
    """A child that lives long must not hold open a pipe or a lock that its parent has closed."""
    with contextlib.suppress(FileNotFoundError):  # /proc is not mounted
        for descriptor in map(int, os.listdir("/dev/fd")):
            if descriptor not in (keep, STDOUT, STDERR):
                with contextlib.suppress(OSError):  # the one that listed the directory
                    os.close(descriptor)


def die_when_closed(descriptor: int) -> None:
    """Has the kernel end this process once the other end closes, even in the middle of C code.

    The kernel sends SIGIO, which is fatal. It does so for data too, so none may be sent.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)
    if other_end_closed(descriptor):
        os._exit(1)


def other_end_closed(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return bool(poll.poll(0))


def _reset_signals() -> None:
    signal.set_wakeup_fd(-1)  # the event loop of a program that uses the API
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGIO, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def _silence() -> None:
    nowhere = above_standard_streams(os.open(os.devnull, os.O_RDWR))
    os.dup2(nowhere, STDOUT)
    if tracebacks_wanted():
        faulthandler.enable(STDERR)  # a crash shows where it happened, too
    else:
        os.dup2(nowhere, STDERR)
    os.close(nowhere)
