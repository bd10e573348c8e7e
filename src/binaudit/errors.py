"""The failures that binaudit expects, each with a message fit to show a user."""

import contextlib
import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

_TRACEBACK_VARIABLE = "BINAUDIT_TRACEBACK"
_OUT_OF_MEMORY = "out of memory; allow more (see ulimit -v), or lower --jobs"
_OUT_OF_DESCRIPTORS = "too many open files; allow more (see ulimit -n), or lower --jobs"
_NO_WORKING_DIRECTORY = "the working directory has been deleted; change to one that exists"
_LARGEST_IMPORT_BYTES = 128 << 20  # address space that loading a native module may ask for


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
    if isinstance(error, OSError):
        return _system_cause(error)
    if isinstance(error, MemoryError):
        return _OUT_OF_MEMORY
    show_traceback(error)
    # Native code that gets no memory raises all sorts of errors, such as ImportError.
    if not can_allocate(_LARGEST_IMPORT_BYTES):
        return f"{_OUT_OF_MEMORY} ({type(error).__name__})"
    return (
        f"internal fault ({type(error).__name__}: {error}); "
        f"please report it, with the traceback that {_TRACEBACK_VARIABLE}=1 shows"
    )


def _system_cause(error: OSError) -> str:
    if error.errno == errno.ENOMEM:
        return _OUT_OF_MEMORY
    if error.errno in (errno.EMFILE, errno.ENFILE):
        return _OUT_OF_DESCRIPTORS
    if error.errno == errno.ENOENT and not error.filename and _working_directory_is_deleted():
        return _NO_WORKING_DIRECTORY
    # ctypes gives no errno for a library with no room. A `noexec` mount has the same words.
    if "failed to map segment" in str(error) and not can_allocate(_LARGEST_IMPORT_BYTES):
        return _OUT_OF_MEMORY
    return error.strerror or str(error)


def names_a_process_limit(message: str) -> bool:
    """Whether the run lacked memory or descriptors, which is seldom the fault of one file."""
    return "ulimit -" in message


def require_working_directory() -> None:
    if _working_directory_is_deleted():
        raise InputError(_NO_WORKING_DIRECTORY)


def can_allocate(size: int) -> bool:
    """Costs next to nothing, since the pages are never touched."""
    try:
        bytes(size)
    except MemoryError:
        return False
    return True


def _working_directory_is_deleted() -> bool:
    try:
        os.getcwd()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def tracebacks_wanted() -> bool:
    return os.environ.get(_TRACEBACK_VARIABLE, "") not in ("", "0")


def show_traceback(error: BaseException) -> None:
    """On standard error, if the user has asked for tracebacks."""
    if not tracebacks_wanted():
        return
    import traceback  # saves start-up time in every other run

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
