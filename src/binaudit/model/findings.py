"""One breach of one rule."""

from dataclasses import dataclass, field, replace
from typing import Literal

from binaudit.model.identity import Identity
from binaudit.model.items import Evidence
from binaudit.model.location import Location
from binaudit.names.mangling import readable
from binaudit.names.shell import Command, shell_line

Severity = Literal["error", "warning", "note"]
Status = Literal["fail", "unknown", "waived", "baselined"]

SEVERITY_RANK: dict[Severity, int] = {"note": 0, "warning": 1, "error": 2}
MOST_SITES = 5  # of a finding, in the source
HOW_TO_ACCEPT = (
    "If a finding is meant, add {{rule: {}, files: FILE, reason: WHY}} to your policy's "
    "'waivers'. If you have none, write one that 'extends' the built-in; for the default, "
    "'binaudit init' does both."
)
CLEAR_EXECSTACK = ("patchelf", "--clear-execstack")
_NEEDS_NEW_PATCHELF = " The command needs patchelf 0.18; the script of -f sh does not."


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The line of a policy that asked for a check."""

    file: str
    line: int
    text: str = field(default="", compare=False)
    built_in: bool = False


@dataclass(frozen=True, kw_only=True)
class SourcePlace:
    """A place in the source code that causes a finding. With no DWARF, only its function."""

    file: str | None = None  # from the root of the checkout, if it lies there
    line: int | None = None
    function: str | None = None
    is_in_checkout: bool = False

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        parts = [self.file and f"at {self.file}{line}", self.function and f"in {self.function}"]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True, kw_only=True, slots=True)
class Lead:
    """What to look for in a finding's file, to learn its places in the source."""

    symbols: tuple[str, ...] = ()  # the uses of those that it imports, or else the definition
    sites: tuple[int, ...] = ()  # the addresses of instructions
    place: SourcePlace | None = None  # if it is known already, with the path as it is recorded


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    rule: str
    check: str
    operator: str
    status: Status
    severity: Severity
    location: Location
    subject: str
    problem: str  # a template: `{n}` takes a count, and `{s}` and `{y}` its plural endings
    evidence: Evidence
    help: str
    advice: str  # the part of `help` that holds for every file with this fault
    policy: Origin
    identity: Identity
    fingerprint: str
    subject_is_label: bool = False  # as `size` is: it names no thing in the file
    value: int | None = None  # the size or count that was out of range
    lower_is_worse: bool = False  # how a baseline compares `value`
    excuse: str = ""  # the reason of the waiver
    tolerated: bool = False  # an unknown of a rule with `on_unknown: warn`
    lead: Lead | None = field(default=None, compare=False, repr=False)
    source: tuple[SourcePlace, ...] = ()
    has_more_sites: bool = False  # than were followed to the source
    fix: tuple[str, ...] = ()  # the command that cures it, if one does

    def with_fix(self, fix: Command) -> "Finding":
        if not fix:
            return self
        note = _NEEDS_NEW_PATCHELF if CLEAR_EXECSTACK[1] in " ".join(fix) else ""
        help = f"{self.help}{note} To mend it: {shell_line(fix)}"
        return replace(self, fix=fix, help=help, advice=self.advice + note)

    @property
    def file(self) -> str:
        return str(self.location)

    @property
    def active(self) -> bool:
        return self.status in ("fail", "unknown")

    @property
    def shown_subject(self) -> str:
        return readable(self.subject) or '""'

    @property
    def detail(self) -> str:
        return "; ".join(self.evidence)

    def headline(self, count: int = 1) -> str:
        if count == 1:
            return self.problem.format(n=count, s="", y="y")
        return self.problem.format(n=count, s="s", y="ies")

    @property
    def message(self) -> str:
        if self.subject_is_label:
            return f"{self.headline()}: {self.detail}".removesuffix(": ")
        if not self.evidence:
            return f"{self.headline()}: {self.shown_subject}"
        return f"{self.headline()}: {self.shown_subject} ({self.detail})"
