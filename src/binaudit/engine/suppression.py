"""Step 5: set aside what waivers and the baseline accept."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from binaudit.engine.findings import Draft, Found
from binaudit.engine.request import Request
from binaudit.engine.selection import Selection
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding
from binaudit.policy.loaded import Policy, Waiver
from binaudit.suppress.baseline import Record
from binaudit.suppress.waivers import WaiverIndex, stale_waivers, waived


@dataclass(frozen=True, kw_only=True)
class Suppressed:
    findings: tuple[Finding, ...]
    notices: Sequence[Diagnostic]


def apply_suppressions(
    found: Found, policy: Policy, request: Request, selection: Selection, *, report_stale: bool
) -> Suppressed:
    index = WaiverIndex(policy.waivers)
    today = date.today()
    used: set[Waiver] = set()
    drafts = []
    for draft in found.drafts:
        waivers = index.matching(draft)
        used.update(waivers)
        finding = waived(draft, waivers, today)
        drafts.append(Draft(finding=finding, violation=draft.violation, context=draft.context))

    findings = [draft.finding for draft in drafts]
    notices = []
    if request.accept_all:
        findings = list(map(_baselined, findings))
    elif request.baseline:
        from binaudit.suppress.baseline_matching import match_records  # most runs have no baseline
        from binaudit.suppress.baseline_unused import explain_unused

        records = match_records(request.baseline, drafts, selection)
        findings = [_with_record(draft, records.get(draft)) for draft in drafts]
        if not records:
            notices = explain_unused(request.baseline, drafts, request)
    findings = _without_moot_unknowns(findings, found)
    if report_stale and (stale := stale_waivers(policy, used, found.running)):
        findings += [_stale_with_baseline(finding, request) for finding in stale]
        findings.sort(key=lambda finding: (finding.file, finding.rule))
    if any(finding.status == "baselined" for finding in findings):
        notices = []
    return Suppressed(findings=tuple(findings), notices=notices)


def _baselined(finding: Finding) -> Finding:
    if finding.status != "fail":
        return finding
    return replace(finding, status="baselined")


def _with_record(draft: Draft, record: Record | None) -> Finding:
    finding = draft.finding
    if record is None:
        return finding
    if record.value is None and draft.violation.value_may_be_unrecorded:
        return _baselined(finding)
    if record.allows(finding.value, lower_is_worse=draft.violation.lower_is_worse):
        return _baselined(finding)
    return finding


def _stale_with_baseline(finding: Finding, request: Request) -> Finding:
    records = request.baseline.records if request.baseline else ()
    if request.accept_all or any(one.fingerprint == finding.fingerprint for one in records):
        return _baselined(finding)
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
