"""Standard output, standard error and report files."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator

import typer

from binaudit.errors import InputError, PolicyError, cause
from binaudit.model.diagnostics import Diagnostic
from binaudit.report.escape import printable
from binaudit.report.terminal import Style

USAGE, INCOMPLETE = 2, 3
_QUIET_SECONDS = 1.0
_BAR = 30


def style_for(verbose: bool = False, quiet: bool = False) -> Style:
    terminal = os.isatty(1) and os.environ.get("TERM") != "dumb"
    colour = not os.environ.get("NO_COLOR") and (terminal or bool(os.environ.get("FORCE_COLOR")))
    return Style(colour, verbose - quiet)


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
        _write(1, text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write to standard output: {cause(error)}") from None


def _to_stderr(text: str) -> None:
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            _write(2, text.encode(sys.stderr.encoding or "utf-8", "backslashreplace"))


def complain(problem: object) -> None:
    lines = (
        map(str, problem.problems) if isinstance(problem, PolicyError) else [f"binaudit: {problem}"]
    )
    _to_stderr("".join(f"{printable(line)}\n" for line in lines))


def stop_on(errors: Iterable[Diagnostic]) -> None:
    """For the commands that judge nothing: an unreadable input is exit 3."""
    if errors := list(errors):
        for error in errors:
            complain(f"{error.file}: {error.message}")
        raise typer.Exit(INCOMPLETE)


def write_file(path: str, text: str) -> None:
    """Atomically: a reader sees the old file or the whole new one. Raises OSError."""
    data = text.encode("utf-8", "backslashreplace")
    try:
        status = os.stat(path)
    except FileNotFoundError:
        status = None
    if status and (
        not stat.S_ISREG(status.st_mode)
        or os.path.abspath(path).startswith(("/dev/std", "/dev/fd/"))
    ):
        with open(path, "ab", buffering=0) as stream:  # a device or a pipe cannot be replaced
            _write(stream.fileno(), data)
        return
    directory, name = os.path.split(os.path.realpath(path))
    os.makedirs(directory, exist_ok=True)
    temporary = os.path.join(directory, f".binaudit-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb", buffering=0) as stream:
            if status:
                os.fchmod(stream.fileno(), stat.S_IMODE(status.st_mode))
            _write(stream.fileno(), data)
            os.fsync(stream.fileno())
        os.replace(temporary, os.path.join(directory, name))
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


@contextlib.contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    """Shown on a terminal once a run has taken a second, and erased at its end."""
    if not wanted or not os.isatty(2):
        yield None
        return
    due, drawn = time.monotonic() + _QUIET_SECONDS, ""

    def draw(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            drawn = f"[{'#' * (_BAR * done // total):<{_BAR}}] {done}/{total} files"
            _to_stderr(f"\r{drawn}")

    try:
        yield draw
    finally:
        _to_stderr(f"\r{' ' * len(drawn)}\r" if drawn else "")
