"""How each rule fared, and the run as a whole: the tallies that several formats share."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from binaudit.model.findings import SEVERITY_RANK, Finding
from binaudit.model.location import Location
from binaudit.model.results import Report, RuleResult, Verdict
from binaudit.model.units import plural

VERDICT_WORDS: dict[Verdict, str] = {
    "pass": "PASSED",
    "fail": "FAILED",
    "incomplete": "INCOMPLETE",
}


class RuleState(IntEnum):
    """From the worst to the best. Reports show the name."""

    FAIL = auto()
    UNKNOWN = auto()
    WARN = auto()
    ACCEPTED = auto()
    PASS = auto()
    SKIP = auto()


@dataclass(frozen=True, kw_only=True)
class RuleSummary:
    rule: RuleResult
    state: RuleState
    extent: str  # such as "1 of 2 files, 3 accepted"


def told_once(report: Report) -> list[Finding]:
    """The findings, without those that only repeat what another built-in rule has found."""
    order = {rule.id: number for number, rule in enumerate(report.rules)}

    def rank(one: Finding) -> tuple[bool, int, bool, int]:
        return report.blocks(one), SEVERITY_RANK[one.severity], bool(one.fix), order[one.rule]

    # The gravest rule speaks, then one with a cure, then the last, which is the most particular.
    found = (one for one in report.findings if one.active and one.policy.built_in)
    built_in = sorted(found, key=rank)
    speakers = {_fault(one): one.rule for one in built_in}
    repeats = {id(one) for one in built_in if speakers[_fault(one)] != one.rule}
    return [one for one in report.findings if id(one) not in repeats]


def _fault(one: Finding) -> Hashable:
    return one.location, one.check, one.operator, one.status, one.subject, one.evidence


def worst_first(report: Report) -> list[Finding]:
    """The active findings."""

    def rank(finding: Finding) -> tuple[bool, int, bool]:
        return report.blocks(finding), SEVERITY_RANK[finding.severity], finding.status == "fail"

    active = [finding for finding in told_once(report) if finding.active]
    return sorted(active, key=rank, reverse=True)


def accepted_findings(report: Report) -> list[Finding]:
    """Those that are waived or baselined."""
    return [finding for finding in report.findings if not finding.active]


def state_of(findings: Sequence[Finding], report: Report) -> RuleState:
    """Of one rule, or of one rule on one file, given that it was applied."""
    blocking = {finding.status for finding in findings if report.blocks(finding)}
    if "fail" in blocking:
        return RuleState.FAIL
    if blocking:
        return RuleState.UNKNOWN
    if any(finding.active for finding in findings):
        return RuleState.WARN
    if findings:
        return RuleState.ACCEPTED
    return RuleState.PASS


def by_rule(findings: Sequence[Finding]) -> defaultdict[str, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.rule].append(finding)
    return grouped


def by_location(rule: RuleResult, findings: Sequence[Finding]) -> dict[Location, list[Finding]]:
    """A rule's findings at each place where it was applied or found something."""
    applied_to = (*rule.file_locations, *rule.bundle_locations)
    grouped: dict[Location, list[Finding]] = {location: [] for location in applied_to}
    for finding in findings:
        grouped.setdefault(finding.location, []).append(finding)
    return grouped


def rule_summaries(report: Report) -> list[RuleSummary]:
    grouped = by_rule(report.findings)
    summaries = []
    for rule in report.rules:
        findings = grouped[rule.id]
        state = RuleState.SKIP if rule.skipped else state_of(findings, report)
        summaries.append(RuleSummary(rule=rule, state=state, extent=_extent(rule, findings)))
    return summaries


def _extent(rule: RuleResult, findings: Sequence[Finding]) -> str:
    parts = [_reach(rule, findings)]
    accepted = sum(not finding.active for finding in findings)
    if accepted:
        parts.append(f"{accepted} accepted")
    if rule.not_applicable:
        parts.append(f"{rule.not_applicable} not applicable")
    return ", ".join(part for part in parts if part)


def _reach(rule: RuleResult, findings: Sequence[Finding]) -> str:
    if rule.skipped and rule.ran:
        return "applied to no file"
    if rule.skipped:
        return "its condition on variables or the bundle does not hold"
    files = plural(len(rule.file_locations), "file")
    faulty = {finding.location for finding in findings if finding.active}
    if not faulty:
        return files if rule.file_locations else ""
    if faulty <= set(rule.file_locations):
        return f"{len(faulty)} of {files}"
    return f"in {plural(len(faulty), 'place')}"


def verdict_line(report: Report) -> str:
    return f"{VERDICT_WORDS[report.verdict]}: {totals(report)}"


def totals(report: Report) -> str:
    """What follows the verdict, such as "2 errors in 1 of 2 files; 1 waived"."""
    parts = [_findings_and_files(report)]
    statuses = Counter(finding.status for finding in report.findings)
    for status in ("waived", "baselined"):
        if statuses[status]:
            parts.append(f"{statuses[status]} {status}")
    if report.passed_over:
        parts.append(f"{plural(len(report.passed_over), 'other file')} passed over")
    if report.errors:
        inputs = {error.location for error in report.errors}
        parts.append(f"{plural(len(inputs), 'input')} could not be checked in full")
    return "; ".join(parts)


def _findings_and_files(report: Report) -> str:
    files = plural(len(report.files), "file")
    active = worst_first(report)
    if not active:
        return f"{files} checked" if report.files or report.errors else "no file was checked"
    counts = Counter(level_of(finding) for finding in active)
    levels = [level for level in ("error", "warning", "note", "unknown") if counts[level]]
    tally = ", ".join(plural(counts[level], level) for level in levels)
    faulty = {finding.location for finding in active}
    if faulty <= {file.location for file in report.files}:
        return f"{tally} in {len(faulty)} of {files}"
    return f"{tally}; {files} checked"


def level_of(finding: Finding) -> str:
    """The severity of a failure, and the status of any other finding."""
    return finding.severity if finding.status == "fail" else finding.status
