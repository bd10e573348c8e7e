"""What a run returns, and the one place that turns it into a verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import SEVERITY_RANK, Finding, Severity
from binaudit.model.graph import Graph
from binaudit.model.location import Location
from binaudit.model.needs import Needs
from binaudit.names.shell import Command

Verdict = Literal["pass", "fail", "incomplete"]

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "incomplete": 3}


@dataclass(frozen=True, kw_only=True)
class JudgedFile:
    location: Location
    kind: str
    machine: str

    @property
    def path(self) -> str:
        return str(self.location)


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    id: str
    description: str
    help: str
    severity: Severity
    file_locations: tuple[Location, ...] = ()  # the files that it was applied to
    bundle_locations: tuple[Location, ...] = ()
    not_applicable: int = 0
    built_in: bool = False
    ran: bool = True  # false if `vars` or `bundle` conditions kept it from every bundle

    @cached_property
    def files(self) -> tuple[str, ...]:
        return tuple(map(str, self.file_locations))

    @cached_property
    def bundles(self) -> tuple[str, ...]:
        return tuple(map(str, self.bundle_locations))

    @property
    def skipped(self) -> bool:
        return not self.file_locations and not self.bundle_locations


@dataclass(frozen=True, kw_only=True)
class Script:
    """The findings' `fix` commands in a working order, with those that copied libraries need."""

    commands: tuple[Command, ...] = ()
    remarks: tuple[str, ...] = ()

    def __add__(self, other: "Script") -> "Script":
        return Script(commands=self.commands + other.commands, remarks=self.remarks + other.remarks)


@dataclass(frozen=True, kw_only=True)
class Report:
    policies: tuple[str, ...]
    applied: tuple[str, ...] = ()  # the built-ins that they chose for these inputs
    fail_on: Severity
    files: tuple[JudgedFile, ...]
    rules: tuple[RuleResult, ...]
    findings: tuple[Finding, ...]
    errors: tuple[Diagnostic, ...]
    notices: tuple[Diagnostic, ...]
    passed_over: tuple[Location, ...] = ()  # the files that show no sign of native code
    needs: tuple[Needs, ...] = ()  # only in a whole run with no policy
    script: Script = field(default_factory=Script)
    # It reads the inputs again, so only a format that draws the graph pays for it.
    read_graph: Callable[[], Graph] = field(default=Graph, compare=False, repr=False)

    def blocks(self, finding: Finding) -> bool:
        severe = SEVERITY_RANK[finding.severity] >= SEVERITY_RANK[self.fail_on]
        return finding.active and severe and not finding.tolerated

    def _is_blocked_by(self, status: str) -> bool:
        return any(finding.status == status and self.blocks(finding) for finding in self.findings)

    @property
    def complete(self) -> bool:
        return not self.errors and not self._is_blocked_by("unknown")

    @property
    def verdict(self) -> Verdict:
        if self._is_blocked_by("fail"):
            return "fail"
        return "pass" if self.complete else "incomplete"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
