"""Ctrl-C ends the command at once.

A KeyboardInterrupt would not do: Python drops one that is raised in a finaliser or a callback, as
during any import, and the run goes on. Child processes end by themselves when their pipes close.
"""

import contextlib
import os
import signal
from collections.abc import Iterator
from typing import NoReturn

_INTERRUPTED = 130

_scratch_files: set[str] = set()


def exit_on_interrupt() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a script's background job
        signal.signal(signal.SIGINT, _exit_interrupted)


@contextlib.contextmanager
def scratch_file(path: str) -> Iterator[None]:
    """Removes the file afterwards, even after Ctrl-C."""
    _scratch_files.add(path)
    try:
        yield
    finally:
        _remove(path)
        _scratch_files.remove(path)


def _exit_interrupted(*_: object) -> NoReturn:
    for path in _scratch_files:
        _remove(path)
    os._exit(_INTERRUPTED)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
