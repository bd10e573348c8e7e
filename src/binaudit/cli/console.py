"""Standard output, standard error and report files."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import typer

from binaudit.cli.interrupts import scratch_file
from binaudit.errors import InputError, PolicyError, PolicyProblem, cause
from binaudit.report.escape import printable
from binaudit.report.terminal import Style

if TYPE_CHECKING:
    from binaudit.model.diagnostics import Diagnostic

USAGE = 2
INCOMPLETE = 3

_STDOUT = 1
_STDERR = 2
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 30
# A file is mounted by itself, or its directory is not ours to change.
_NOT_REPLACEABLE = (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS)


def style_for(*, verbose: bool = False, quiet: bool = False) -> Style:
    return Style(colour=_colour_is_wanted(), verbosity=int(verbose) - int(quiet))


def _colour_is_wanted() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return os.isatty(_STDOUT) and os.environ.get("TERM") != "dumb"


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # some CI runners hand over a non-blocking pipe
            time.sleep(0.01)


def show(text: str) -> None:
    try:
        if sys.stdout is None:
            raise OSError("it is closed")
        _write(_STDOUT, text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write to standard output: {cause(error)}") from None


def _to_stderr(text: str) -> None:
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            _write(_STDERR, text.encode(sys.stderr.encoding or "utf-8", "backslashreplace"))


def complain(problem: object) -> None:
    if not isinstance(problem, PolicyError):
        _to_stderr(printable(f"binaudit: {problem}") + "\n")
        return
    for one in problem.problems:
        _to_stderr(printable(str(one)) + "\n")


def warn(warning: PolicyProblem) -> None:
    place = f"{warning.file}:{warning.line}:{warning.column}"
    _to_stderr(printable(f"{place}: warning: {warning.message}") + "\n")


def mention(notices: Iterable["Diagnostic"]) -> None:
    """For the commands whose output has no place for a notice."""
    for notice in notices:
        complain(f"notice: {notice.file}: {notice.message}")


def stop_on(errors: Sequence["Diagnostic"]) -> None:
    """For the commands that judge nothing: an unreadable input is exit 3."""
    for error in errors:
        complain(f"{error.file}: {error.message}")
    if errors:
        raise typer.Exit(INCOMPLETE)


def write_file(path: str, text: str) -> None:
    """Atomically if it can: a reader sees the old file or the whole new one. Raises OSError."""
    data = text.encode("utf-8", "backslashreplace")
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        _replace_file(path, data, permissions=None)
        return
    is_open_stream = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/"))
    is_file = stat.S_ISREG(mode) and not is_open_stream  # a device or a pipe cannot be replaced
    if is_file:
        try:
            _replace_file(path, data, permissions=stat.S_IMODE(mode))
            return
        except OSError as error:
            if error.errno not in _NOT_REPLACEABLE:
                raise
    with open(path, "wb" if is_file else "ab", buffering=0) as stream:
        _write(stream.fileno(), data)


def save(path: str, text: str) -> None:
    """For the commands that have no report in which to tell of a failure."""
    try:
        write_file(path, text)
    except OSError as error:
        raise InputError(f"{path}: not written: {cause(error)}") from None


def _replace_file(path: str, data: bytes, *, permissions: int | None) -> None:
    target = os.path.realpath(path)
    directory = os.path.dirname(target)
    os.makedirs(directory, exist_ok=True)
    temporary = os.path.join(directory, f".binaudit-{os.urandom(6).hex()}")
    with scratch_file(temporary):
        with open(temporary, "xb", buffering=0) as stream:
            if permissions is not None:
                os.chmod(temporary, permissions)
            _write(stream.fileno(), data)
            os.fsync(stream.fileno())
        os.replace(temporary, target)


class _ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._line = ""

    def draw(self, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REDRAW_SECONDS
        bar = "#" * (_BAR_WIDTH * done // total)
        self._line = f"[{bar:<{_BAR_WIDTH}}] {done}/{total} files"
        _to_stderr(f"\r{self._line}")

    def close(self) -> None:
        """Erases the bar for good: the HTML report reads files later, with the same settings."""
        self._due = float("inf")
        if self._line:
            _to_stderr(f"\r{' ' * len(self._line)}\r")


@contextlib.contextmanager
def progress_bar(*, wanted: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    """Shown on a terminal once a run has taken a second, and erased at its end."""
    if not wanted or not os.isatty(_STDERR):
        yield None
        return
    with contextlib.closing(_ProgressBar()) as bar:
        yield bar.draw
