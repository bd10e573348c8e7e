"""Step 5: set aside what waivers and the baseline accept."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import date

from binaudit.engine.findings import Found
from binaudit.engine.request import Request
from binaudit.engine.selection import Selection
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import SEVERITY_RANK, Finding
from binaudit.model.identity import Site
from binaudit.policy.loaded import Policy, Waiver
from binaudit.suppress.baseline_unused import explain_unused
from binaudit.suppress.records import Sited, match_records
from binaudit.suppress.waivers import Draft, WaiverIndex, stale_waivers, waived


def apply_suppressions(
    found: Found, policy: Policy, request: Request, selection: Selection, *, report_stale: bool
) -> tuple[tuple[Finding, ...], list[Diagnostic]]:
    """The findings with their last status, and the notices."""
    index = WaiverIndex(policy.waivers)
    today = date.today()
    used: set[Waiver] = set()
    sited = []
    for draft in found.drafts:
        waivers = index.matching(draft)
        used.update(waivers)
        sited.append(Sited(waived(draft, waivers, today), draft.site))
    stale = stale_waivers(policy, used, found.running) if report_stale else []
    sited += [Sited(finding, Site(location=finding.location)) for finding in stale]

    failures = [one for one in sited if one.finding.status == "fail"]
    accepted, notices = _accepted(failures, request, selection)
    findings = [replace(one, status="baselined") if one in accepted else one for one, _ in sited]
    findings = _without_moot_unknowns(findings, found.drafts)
    if stale:
        findings.sort(key=lambda finding: (finding.file, finding.rule))
    return tuple(findings), notices


def _accepted(
    failures: Sequence[Sited], request: Request, selection: Selection
) -> tuple[set[Finding], list[Diagnostic]]:
    if request.accept_all:
        return {finding for finding, _ in failures}, []
    if request.baseline is None:
        return set(), []
    path, partial = request.baseline.path, request.partial
    records = request.baseline.records_for(failures)
    bundles = [plan.bundle for plan in selection.plans]
    if matched := match_records(records, failures, bundles, baseline_path=path, partial=partial):
        return {finding for finding, record in matched.items() if record.allows(finding)}, []
    lowest = SEVERITY_RANK[request.fail_on]
    blocking = [one for one, _ in failures if SEVERITY_RANK[one.severity] >= lowest]
    return set(), explain_unused(path, records, blocking, partial=partial)


def _without_moot_unknowns(findings: list[Finding], drafts: Sequence[Draft]) -> list[Finding]:
    """That a list is known only in part is no news while the same operator fails anyway."""
    pairs = list(zip(findings, drafts, strict=False))  # stale waivers come last, with no draft
    failed = {_group_key(draft) for finding, draft in pairs if finding.status == "fail"}
    kept = [
        finding
        for finding, draft in pairs
        if not (draft.violation.moot_if_failed and _group_key(draft) in failed)
    ]
    return kept + findings[len(drafts) :]


def _group_key(draft: Draft) -> Hashable:
    finding = draft.finding
    if draft.check.failure_explains_other_files:
        return finding.rule, finding.check, finding.operator
    return finding.rule, finding.check, finding.operator, finding.location
