"""The failures that binaudit expects, each with a message fit to show a user."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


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
    """Why something failed, without the file name that an OSError repeats."""
    if isinstance(error, BinauditError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal fault ({type(error).__name__}: {error}); please report it"


def suggest(word: str, known: Iterable[str]) -> str:
    """The nearest valid spelling, or else all of them."""
    by_folded = {name.lower(): name for name in known}
    if near := get_close_matches(word.lower(), by_folded, n=1):
        return f"did you mean '{by_folded[near[0]]}'?"
    return f"expected one of: {', '.join(by_folded.values())}" if by_folded else "there are none"
