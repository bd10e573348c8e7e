"""Why no record of a baseline matches any failure, and what to do about it."""

from collections.abc import Sequence

from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import Finding
from binaudit.model.location import Location
from binaudit.names.libraries import base_name
from binaudit.releases.artifacts import unversioned_library, unversioned_path
from binaudit.suppress.records import Record, same_but_for_versions


def explain_unused(
    path: str, records: Sequence[Record], failures: Sequence[Finding], *, partial: bool
) -> list[Diagnostic]:
    alike = {_likeness(record): record for record in records if record.file}
    pairs = [(alike[_likeness(one)], one) for one in failures if _likeness(one) in alike]
    if partial:  # the other files that it records are just not among these
        pairs = [pair for pair in pairs if same_but_for_versions(pair[0].file, pair[1].file)]
    if pairs:
        reason = _difference(*max(pairs, key=lambda pair: pair[0].rule == pair[1].rule))
    elif records and failures and not partial:
        reason = "it records other files or subjects than those that fail"
    else:
        return []
    notice = Diagnostic(
        code=Code.BASELINE_UNUSED,
        location=Location(path),
        problem=f"nothing in this baseline matches: {reason}",
        hint="if it is the right one for this build, fix these or run --write-baseline again",
    )
    return [notice]


def _likeness(one: Record | Finding) -> tuple[str, str]:
    return unversioned_path(base_name(one.file)), unversioned_library(base_name(one.subject))


def _difference(record: Record, finding: Finding) -> str:
    if record.rule != finding.rule:
        return f"it records the rule '{record.rule}' where '{finding.rule}' now fails"
    for identity in record.identities:
        for field, recorded, now in zip(identity._fields, identity, finding.identity, strict=True):
            if recorded != now:
                return f"it records the {field} '{recorded}' where {finding.file} has '{now}'"
    if not same_but_for_versions(record.file, finding.file):
        return f"it records {record.file}, which is another path than {finding.file}"
    return f"it records {record.file}, but for another check, operator, machine or root directory"
