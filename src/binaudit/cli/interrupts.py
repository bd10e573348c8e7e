"""Ctrl-C or SIGTERM ends the command at once.

A KeyboardInterrupt would not do: Python drops one that is raised in a finaliser or a callback, as
during any import, and the run goes on. Child processes end by themselves when their pipes close.
"""

import contextlib
import os
import signal
from collections.abc import Iterator
from typing import NoReturn

_KILLED = 128  # a shell adds the number of the signal

_scratch_files: set[str] = set()


def exit_on_interrupt() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as in a script's background job
            signal.signal(number, _exit_interrupted)


@contextlib.contextmanager
def scratch_file(path: str) -> Iterator[None]:
    """Removes the file afterwards, even after such a signal."""
    _scratch_files.add(path)
    try:
        yield
    finally:
        _remove(path)
        _scratch_files.remove(path)


def _exit_interrupted(number: int, _: object) -> NoReturn:
    for path in _scratch_files:
        _remove(path)
    if number == signal.SIGTERM:  # whoever sent it expects a death by that signal
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(_KILLED + number)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
