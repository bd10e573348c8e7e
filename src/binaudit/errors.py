"""The failures that binaudit expects, each with a message fit to show a user."""

import contextlib
import errno
import os
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

_TRACEBACK_VARIABLE = "BINAUDIT_TRACEBACK"


class BinauditError(Exception):
    """Base of every expected failure."""


class UsageError(BinauditError):
    """The request itself is wrong, so nothing was judged."""


class InputError(BinauditError):
    """One input cannot be read or judged. The message is the cause; the catcher names the file."""


@dataclass(frozen=True, order=True)
class PolicyProblem:
    file: str
    line: int
    column: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.message}"


class PolicyError(UsageError):
    """Everything that is wrong with a policy, at once."""

    def __init__(self, problems: Iterable[PolicyProblem]) -> None:
        self.problems = tuple(sorted(set(problems)))
        super().__init__("\n".join(map(str, self.problems)))


def cause(error: BaseException) -> str:
    """Why something failed, without the file name that an OSError repeats.

    Any failure that binaudit does not expect is an internal fault, which may show its traceback.
    """
    if isinstance(error, BinauditError):
        return str(error)
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return "out of memory; allow more (see ulimit -v), or lower --jobs"
    if number in (errno.EMFILE, errno.ENFILE):
        return "too many open files; allow more (see ulimit -n), or lower --jobs"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    show_traceback(error)
    return (
        f"internal fault ({type(error).__name__}: {error}); "
        f"please report it, with the traceback that {_TRACEBACK_VARIABLE}=1 shows"
    )


def require_working_directory() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise InputError(
            "the working directory has been deleted; change to one that exists"
        ) from None


def tracebacks_wanted() -> bool:
    return os.environ.get(_TRACEBACK_VARIABLE, "") not in ("", "0")


def show_traceback(error: BaseException) -> None:
    """On standard error, if the user has asked for tracebacks."""
    if not tracebacks_wanted():
        return
    text = "".join(traceback.format_exception(error))
    # The message may quote a name from a binary, which must not control the terminal.
    printable = "".join(map(_printable, text))
    with contextlib.suppress(OSError):
        os.write(2, printable.encode())  # one write, so that two workers' lines do not mix


def _printable(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return character.encode("unicode_escape").decode()


def suggest(word: str, known: Iterable[str]) -> str:
    """The nearest valid spelling, or else all of them."""
    by_folded = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_folded, n=1)
    if near:
        return f"did you mean '{by_folded[near[0]]}'?"
    if not by_folded:
        return "there are none"
    return f"expected one of: {', '.join(by_folded.values())}"
