"""Step 5: set aside what waivers and the baseline accept."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import date

from binaudit.engine.findings import Draft, Found
from binaudit.engine.request import Request
from binaudit.engine.waivers import WaiverIndex, stale_waivers, waived
from binaudit.model.findings import Finding
from binaudit.policy.loaded import Policy, Waiver


def apply_suppressions(
    found: Found, policy: Policy, request: Request, *, report_stale: bool
) -> tuple[Finding, ...]:
    index = WaiverIndex(policy.waivers)
    today = date.today()
    used: set[Waiver] = set()
    findings = []
    for draft in found.drafts:
        waivers = index.matching(draft)
        used.update(waivers)
        finding = waived(draft, waivers, today)
        findings.append(_baselined(finding, request, draft.violation.lower_is_worse))
    findings = _without_moot_unknowns(findings, found)
    if report_stale and (stale := stale_waivers(policy, used, found.running)):
        findings += [_baselined(finding, request) for finding in stale]
        findings.sort(key=lambda finding: (finding.file, finding.rule))
    return tuple(findings)


def _baselined(finding: Finding, request: Request, lower_is_worse: bool = False) -> Finding:
    if finding.status != "fail":
        return finding
    baseline = request.baseline
    if request.accept_all or (baseline and baseline.accepts(finding, lower_is_worse)):
        return replace(finding, status="baselined")
    return finding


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
