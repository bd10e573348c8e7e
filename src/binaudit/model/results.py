"""What a run returns, as frozen plain data, and the one place that turns it into a verdict."""

from dataclasses import dataclass, field
from typing import Literal

from binaudit.names.mangling import demangle

Severity = Literal["error", "warning", "note"]
Status = Literal["fail", "unknown", "waived", "baselined"]
Verdict = Literal["pass", "fail", "incomplete"]

SEVERITY_RANK: dict[Severity, int] = {"note": 0, "warning": 1, "error": 2}
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "incomplete": 3}


@dataclass(frozen=True, order=True)
class Remark:
    """An error or a notice about a file."""

    file: str
    message: str
    artifact: str = field(default="", compare=False)  # the archive on disk, if `file` is a member


@dataclass(frozen=True)
class Origin:
    """The line of a policy that asked for a check."""

    file: str
    line: int
    text: str = field(default="", compare=False)
    built_in: bool = False


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    check: str
    operator: str
    status: Status
    severity: Severity
    file: str
    subject: str
    problem: (
        str  # what the file does wrong; `{n}`, `{s}` and `{y}` take a count and its plural endings
    )
    detail: str  # the evidence for this subject
    help: str
    policy: Origin
    artifact: str  # the path on disk that is `file` or holds it
    fingerprint: str = ""
    value: int | None = None  # the size or count that was out of range
    excuse: str = ""  # the reason of the waiver
    tolerated: bool = False  # an unknown of a rule with `on_unknown: warn`

    @property
    def active(self) -> bool:
        return self.status in ("fail", "unknown")

    @property
    def shown_subject(self) -> str:
        return demangle(self.subject) or '""'

    def headline(self, count: int = 1) -> str:
        return self.problem.format(
            n=count, s="" if count == 1 else "s", y="y" if count == 1 else "ies"
        )

    @property
    def speaks_for_itself(self) -> bool:
        """The subject only names the check or the operator, so the evidence says it all."""
        counted = self.subject == "count" and self.value is not None
        return bool(self.detail) and (
            counted or (self.subject == self.check and "{n}" not in self.problem)
        )

    @property
    def message(self) -> str:
        if self.speaks_for_itself:
            return f"{self.headline()}: {self.detail}"
        return f"{self.headline()}: {self.shown_subject}" + (
            f" ({self.detail})" if self.detail else ""
        )


@dataclass(frozen=True)
class DeviceTarget:
    name: str
    fat_binaries: int
    size: int


@dataclass(frozen=True)
class Dependency:
    name: str
    state: Literal["bundled", "system", "missing", "unknown"]
    file: str = ""  # the one that is loaded, if it is bundled


@dataclass(frozen=True)
class JudgedFile:
    path: str
    kind: str
    machine: str
    # Filled only when a report that shows them was asked for.
    dependencies: tuple[Dependency, ...] = ()
    device_targets: tuple[DeviceTarget, ...] = ()


@dataclass(frozen=True)
class RuleResult:
    id: str
    description: str
    help: str
    severity: Severity
    files: tuple[str, ...] = ()  # those that it was applied to
    bundles: tuple[str, ...] = ()
    not_applicable: int = 0
    ran: bool = True  # false if `vars` or `bundle` conditions kept it from every bundle

    @property
    def skipped(self) -> bool:
        return not self.files and not self.bundles


@dataclass(frozen=True)
class Report:
    policies: tuple[str, ...]
    fail_on: Severity
    files: tuple[JudgedFile, ...]
    rules: tuple[RuleResult, ...]
    findings: tuple[Finding, ...]
    errors: tuple[Remark, ...]
    notices: tuple[Remark, ...]

    def blocks(self, finding: Finding) -> bool:
        severe = SEVERITY_RANK[finding.severity] >= SEVERITY_RANK[self.fail_on]
        return finding.active and severe and not finding.tolerated

    @property
    def complete(self) -> bool:
        return not self.errors and not any(
            f.status == "unknown" and self.blocks(f) for f in self.findings
        )

    @property
    def verdict(self) -> Verdict:
        if any(finding.status == "fail" and self.blocks(finding) for finding in self.findings):
            return "fail"
        return "pass" if self.complete else "incomplete"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
