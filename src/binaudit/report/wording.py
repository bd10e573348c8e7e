"""The sentences and tallies that several formats share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import SEVERITY_RANK, Finding
from binaudit.model.results import Report, RuleResult
from binaudit.model.units import plural
from binaudit.names.encoding import encode

RuleState = Literal["FAIL", "UNKNOWN", "WARN", "ACCEPTED", "PASS", "SKIP"]

INCOMPLETE_DESCRIPTION = "An input could not be checked"
INCOMPLETE_HELP = (
    "binaudit never passes what it did not check. Mend or replace the input that is named."
)


def sentence(finding: Finding) -> str:
    return f"{finding.file} {finding.message}"


def error_sentence(error: Diagnostic) -> str:
    return f"{error.file} could not be checked: {error.message}"


def error_fingerprint(error: Diagnostic) -> str:
    return "v1:" + sha256(encode(f"{error.file}\0{error.message}")).hexdigest()[:32]


def worst_first(report: Report) -> list[Finding]:
    """The active findings."""
    active = (finding for finding in report.findings if finding.active)
    return sorted(
        active, key=lambda f: (not report.blocks(f), -SEVERITY_RANK[f.severity], f.status != "fail")
    )


def state_of(findings: Iterable[Finding], report: Report) -> RuleState:
    """Of one rule, or of one rule on one file, given that it was applied."""
    found = list(findings)
    blocking = {finding.status for finding in found if report.blocks(finding)}
    if blocking:
        return "FAIL" if "fail" in blocking else "UNKNOWN"
    return "WARN" if any(finding.active for finding in found) else "ACCEPTED" if found else "PASS"


def by_rule_and_file(report: Report) -> dict[str, dict[str, list[Finding]]]:
    grouped: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in report.findings:
        grouped[finding.rule][finding.file].append(finding)
    return grouped


@dataclass(frozen=True)
class RuleLine:
    rule: RuleResult
    state: RuleState
    extent: str


def rule_lines(report: Report) -> Iterator[RuleLine]:
    grouped = by_rule_and_file(report)
    for rule in report.rules:
        findings = [finding for found in grouped[rule.id].values() for finding in found]
        state = "SKIP" if rule.skipped else state_of(findings, report)
        faulty = {finding.file for finding in findings if finding.active}
        if rule.skipped:
            parts = [
                "applied to no file"
                if rule.ran
                else "its condition on variables or the bundle does not hold"
            ]
        elif rule.files and faulty <= set(rule.files):
            parts = [(f"{len(faulty)} of " if faulty else "") + plural(len(rule.files), "file")]
        else:
            parts = [f"in {plural(len(faulty), 'place')}"] if faulty else []
        if accepted := sum(not finding.active for finding in findings):
            parts.append(f"{accepted} accepted")
        if rule.not_applicable:
            parts.append(f"{rule.not_applicable} not applicable")
        yield RuleLine(rule, state, ", ".join(parts))


def verdict_line(report: Report) -> str:
    active = [finding for finding in report.findings if finding.active]
    counts = Counter(
        finding.severity if finding.status == "fail" else "unknown" for finding in active
    )
    tally = ", ".join(
        plural(counts[kind], kind)
        for kind in ("error", "warning", "note", "unknown")
        if counts[kind]
    )
    files, faulty = plural(len(report.files), "file"), {finding.file for finding in active}
    if not tally:
        parts = [f"{files} checked" if report.files or report.errors else "no file was checked"]
    elif faulty <= {file.path for file in report.files}:
        parts = [f"{tally} in {len(faulty)} of {files}"]
    else:
        parts = [f"{tally}; {files} checked"]
    statuses = Counter(finding.status for finding in report.findings)
    parts += [
        f"{statuses[status]} {status}" for status in ("waived", "baselined") if statuses[status]
    ]
    if report.errors:
        parts.append(
            f"{plural(len({error.file for error in report.errors}), 'input')} could not be checked in full"
        )
    word = {"pass": "PASSED", "fail": "FAILED", "incomplete": "INCOMPLETE"}[report.verdict]
    return f"{word}: {'; '.join(parts)}"
