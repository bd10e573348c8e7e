"""What a run has to say beside its findings: what it could not check, and what it left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from binaudit.errors import PolicyProblem, cause
from binaudit.model.location import Location


class Code(Enum):
    """The kind of a diagnostic. Behaviour depends on this, and never on the words."""

    UNREADABLE = auto()
    NOT_NATIVE = auto()  # a file that was named is neither ELF nor an archive
    NO_ELF_FILE = auto()
    NO_FILE_SELECTED = auto()
    NO_RULE_APPLIED = auto()
    UNFIT_NAME = auto()  # a bundle's name gives a variable no value that the rules can use
    NOT_COMPARED = auto()  # a rule needs the last release, and has none
    AMBIGUOUS_PAIR = auto()  # several bundles of the last release could be the counterpart of one
    NOT_WRITTEN = auto()  # a report or a baseline

    PASSED_OVER = auto()
    IGNORED = auto()
    UNUSED_PATTERN = auto()
    UNUSED_DEBUG_FILE = auto()
    ADVICE = auto()

    POLICY_WARNING = auto()
    SWITCHED_OFF = auto()  # the policy kept a rule from something that it would have judged
    BASELINE_UNUSED = auto()
    NOT_CHECKED = auto()  # what only other packages can show
    NOT_BUILT = auto()  # `--allow-missing` excused a path, which may be misspelt

    def __str__(self) -> str:
        """As JSON and fingerprints have it, so a member keeps its name."""
        return self.name.lower().replace("_", "-")


_URGENT_NOTICES = frozenset(
    (Code.POLICY_WARNING, Code.SWITCHED_OFF, Code.BASELINE_UNUSED, Code.NOT_CHECKED, Code.NOT_BUILT)
)
_NOTICES = _URGENT_NOTICES | {
    Code.PASSED_OVER,
    Code.IGNORED,
    Code.UNUSED_PATTERN,
    Code.UNUSED_DEBUG_FILE,
    Code.ADVICE,
}


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """An error or a notice about a file."""

    code: Code
    location: Location
    problem: str
    hint: str = ""  # what the user can do about it

    @property
    def is_error(self) -> bool:
        return self.code not in _NOTICES

    @property
    def is_urgent(self) -> bool:
        """Whether this notice casts doubt on the verdict, and so is shown even with `-q`."""
        return self.code in _URGENT_NOTICES

    @property
    def file(self) -> str:
        return str(self.location)

    @property
    def message(self) -> str:
        return f"{self.problem}; {self.hint}" if self.hint else self.problem


def unreadable(location: Location, why: BaseException | str) -> Diagnostic:
    problem = why if isinstance(why, str) else cause(why)
    return Diagnostic(code=Code.UNREADABLE, location=location, problem=problem)


def passed_over(location: Location, why: str) -> Diagnostic:
    return Diagnostic(code=Code.PASSED_OVER, location=location, problem=why)


def policy_warning(warning: PolicyProblem) -> Diagnostic:
    problem = f"at {warning.file}:{warning.line}, {warning.message}"
    return Diagnostic(code=Code.POLICY_WARNING, location=Location(warning.file), problem=problem)


def errors_among(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Sorted, and each once."""
    return _in_order(diagnostic for diagnostic in diagnostics if diagnostic.is_error)


def notices_among(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Sorted, and each once."""
    return _in_order(diagnostic for diagnostic in diagnostics if not diagnostic.is_error)


def _in_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(set(diagnostics), key=lambda one: (one.file, one.message)))
