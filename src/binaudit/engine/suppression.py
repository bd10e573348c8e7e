"""Step 5: set aside what waivers and the baseline accept."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import date

from binaudit.engine.baseline import Recorded
from binaudit.engine.baseline_matching import nothing_matched, recorded_entries
from binaudit.engine.findings import Draft, Found
from binaudit.engine.request import Request
from binaudit.engine.waivers import WaiverIndex, stale_waivers, waived
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding
from binaudit.policy.loaded import Policy, Waiver


@dataclass(frozen=True, kw_only=True)
class Suppressed:
    findings: tuple[Finding, ...]
    notices: tuple[Diagnostic, ...]


def apply_suppressions(
    found: Found, policy: Policy, request: Request, *, report_stale: bool
) -> Suppressed:
    index = WaiverIndex(policy.waivers)
    today = date.today()
    baseline = request.baseline
    entries: list[Recorded | None] = [None] * len(found.drafts)
    if baseline:
        entries = list(recorded_entries(baseline, found.drafts))
    used: set[Waiver] = set()
    findings = []
    for draft, entry in zip(found.drafts, entries, strict=True):
        waivers = index.matching(draft)
        used.update(waivers)
        finding = waived(draft, waivers, today)
        is_recorded = entry is not None and entry.covers(finding, draft.violation.lower_is_worse)
        findings.append(_baselined(finding) if is_recorded or request.accept_all else finding)
    findings = _without_moot_unknowns(findings, found)
    notices = () if any(entries) else _unused_baseline(request, findings)
    if report_stale and (stale := stale_waivers(policy, used, found.running)):
        for finding in stale:
            is_recorded = baseline is not None and finding.fingerprint in baseline.entries
            findings.append(_baselined(finding) if is_recorded or request.accept_all else finding)
        findings.sort(key=lambda finding: (finding.file, finding.rule))
    return Suppressed(findings=tuple(findings), notices=notices)


def _baselined(finding: Finding) -> Finding:
    """An unknown is never accepted."""
    return replace(finding, status="baselined") if finding.status == "fail" else finding


def _unused_baseline(request: Request, findings: list[Finding]) -> tuple[Diagnostic, ...]:
    """Part of a build need not hold anything that was recorded."""
    if not request.baseline or not request.baseline.entries or request.partial:
        return ()
    failures = [finding for finding in findings if finding.status == "fail"]
    return (nothing_matched(request.baseline, failures),) if failures else ()


def _without_moot_unknowns(findings: list[Finding], found: Found) -> list[Finding]:
    """That a list is known only in part is no news while the same operator fails anyway."""
    if not any(draft.violation.moot_if_failed for draft in found.drafts):
        return findings
    pairs = list(zip(findings, found.drafts, strict=True))
    failed = {_group_key(draft) for finding, draft in pairs if finding.status == "fail"}
    return [
        finding
        for finding, draft in pairs
        if not (draft.violation.moot_if_failed and _group_key(draft) in failed)
    ]


def _group_key(draft: Draft) -> Hashable:
    finding = draft.finding
    if draft.context.check.failure_explains_other_files:
        return finding.rule, finding.check, finding.operator
    return finding.rule, finding.check, finding.operator, finding.location
