"""Why no record of a baseline matches any failure, and what to do about it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from binaudit.engine.findings import Draft, fingerprint_at
from binaudit.engine.fingerprint import Fingerprinter, without_number
from binaudit.engine.request import Request
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import SEVERITY_RANK
from binaudit.model.location import Location
from binaudit.names.libraries import base_name
from binaudit.releases.spellings import machines_named, release_library, release_name, release_path
from binaudit.suppress.baseline import Baseline, Record
from binaudit.suppress.baseline_matching import under_other_roots
from binaudit.suppress.recorded_files import recorded_artifact, same_but_for_versions

_WRITE_AGAIN = "write it again with --write-baseline"
_USUAL_MACHINES = ("x86_64", "aarch64", "i686", "armv7l", "ppc64le", "s390x", "riscv64")
_MOST_PAIRS = 1000  # to choose an example from


@dataclass(frozen=True, kw_only=True)
class _Reason:
    problem: str
    hint: str


@dataclass(frozen=True, kw_only=True)
class _Pair:
    """A record and a failure with the same subject, in files of the same name."""

    record: Record
    draft: Draft

    @property
    def same_file(self) -> bool:
        return same_but_for_versions(self.record.file, self.draft.finding.file)

    @property
    def same_rule(self) -> bool:
        return self.record.rule == self.draft.finding.rule


def explain_unused(
    baseline: Baseline, drafts: Sequence[Draft], request: Request
) -> list[Diagnostic]:
    failures = [draft for draft in drafts if _blocks(draft, request)]
    if not failures or not baseline.records:
        return []
    pairs = list(islice(_pairs(baseline, failures, partial=request.partial), _MOST_PAIRS))
    if pairs:
        reason = _reason(max(pairs, key=lambda pair: (pair.same_rule, pair.same_file)))
    elif request.partial:  # the files that it records are just not among these
        return []
    else:
        reason = _unrelated(baseline.records[0])
    notice = Diagnostic(
        code=Code.BASELINE_UNUSED,
        location=Location(baseline.path),
        problem=f"nothing in this baseline matches: {reason.problem}",
        hint=reason.hint,
    )
    return [notice]


def _blocks(draft: Draft, request: Request) -> bool:
    severe = SEVERITY_RANK[draft.finding.severity] >= SEVERITY_RANK[request.fail_on]
    return severe and draft.finding.status == "fail"


def _pairs(baseline: Baseline, failures: Sequence[Draft], *, partial: bool) -> Iterator[_Pair]:
    records = defaultdict(list)
    for record in baseline.records:
        if record.file:
            records[_likeness(record.file, record.subject)].append(record)
    for draft in failures:
        for record in records.get(_likeness(draft.finding.file, draft.finding.subject), ()):
            pair = _Pair(record=record, draft=draft)
            if not partial or pair.same_file:
                yield pair


def _likeness(file: str, subject: str) -> tuple[str, str]:
    return release_path(base_name(file)), release_library(base_name(subject))


def _reason(pair: _Pair) -> _Reason:
    record, finding = pair.record, pair.draft.finding
    if not pair.same_rule:
        return _Reason(
            problem=f"it records the rule '{record.rule}' where '{finding.rule}' now fails",
            hint=f"if the rule was renamed, give it its old id or {_WRITE_AGAIN}",
        )
    if archive := _other_archive(pair):
        return _Reason(
            problem=f"it is for {archive}, and {finding.location.artifact} differs from that in "
            "more than a version",
            hint=f"keep a baseline for each project, machine and flavour, or {_WRITE_AGAIN}",
        )
    if machine := _other_machine(pair):
        today = pair.draft.context.site.machine
        return _Reason(
            problem=f"it is for {machine}, and {finding.file} is for {today}",
            hint="keep a baseline for each machine",
        )
    if not pair.same_file:
        return _Reason(
            problem=f"it records {record.file}, which is another path than {finding.file}",
            hint=f"name the directory or archive that it was written for, or {_WRITE_AGAIN}",
        )
    if without_number(record.fingerprint) in under_other_roots(pair.draft):
        return _Reason(
            problem=f"it records {record.file}, but from a run on another directory",
            hint=f"name the directory that it was written for, or {_WRITE_AGAIN}",
        )
    return _Reason(
        problem=f"it records {record.file} under the rule '{record.rule}', but for another check, "
        "operator, machine or root directory",
        hint=_WRITE_AGAIN,
    )


def _other_archive(pair: _Pair) -> str | None:
    context = pair.draft.context
    if context.bundle.form != "archive":
        return None
    recorded = recorded_artifact(pair.record, context.site.location)
    name, today = os.path.basename(recorded), context.bundle.base_name
    same_name = release_name(name) == release_name(today)
    if same_name and machines_named(name) == machines_named(today):
        return None
    return recorded


def _other_machine(pair: _Pair) -> str | None:
    """A record does not name its machine, but only the right one gives its fingerprint."""
    draft = pair.draft
    today = draft.context.site
    for machine in _USUAL_MACHINES:
        site = replace(today, machine=machine)
        fingerprint = fingerprint_at(site, draft.violation, draft.context, Fingerprinter())
        if machine != today.machine and fingerprint == without_number(pair.record.fingerprint):
            return machine
    return None


def _unrelated(record: Record) -> _Reason:
    problem = "it records other files or subjects than those that fail"
    if record.file:
        problem += f", such as '{record.subject}' in {record.file}"
    return _Reason(
        problem=problem,
        hint=f"if it is the right baseline, these failures are new: fix them, or {_WRITE_AGAIN}",
    )
