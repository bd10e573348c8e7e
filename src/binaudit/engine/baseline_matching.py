"""Which findings a baseline accepts, and why it accepts none."""

import os
from collections.abc import Iterator, Sequence

from binaudit.engine.baseline import Baseline, Recorded
from binaudit.engine.findings import Draft
from binaudit.engine.fingerprint import Fingerprinter
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import Finding
from binaudit.model.location import Location
from binaudit.model.units import some
from binaudit.names.releases import release_path


def recorded_entries(baseline: Baseline, drafts: Sequence[Draft]) -> Iterator[Recorded | None]:
    """For each draft, its entry under today's fingerprint or under that of release 0.1."""
    fingerprinter = Fingerprinter()
    for draft in drafts:
        finding, context = draft.finding, draft.context
        former = fingerprinter.next(
            rule=finding.rule,
            check=finding.check,
            operator=finding.operator,
            place=context.site.former_place,
            subject=context.check.stable_subject(finding.subject),
        )
        entries = [baseline.entries.get(finding.fingerprint), baseline.entries.get(former)]
        if context.bundle.root.is_accidental:
            entries = [entry for entry in entries if entry and _is_same_file(entry, finding)]
        yield next(filter(None, entries), None)


def _is_same_file(entry: Recorded, finding: Finding) -> bool:
    """In a hook, an entry for `a/x.so` must not serve `b/x.so` just as it is staged alone."""
    if not entry.file:
        return True
    own = release_path(os.path.relpath(finding.file))
    recorded = release_path(os.path.normpath(entry.file))
    return recorded == own or (os.path.isabs(entry.file) and recorded.endswith(f"/{own}"))


def nothing_matched(baseline: Baseline, failures: Sequence[Finding]) -> Diagnostic:
    why, hint = _why_nothing_matched(list(baseline.entries.values()), failures)
    return Diagnostic(
        code=Code.BASELINE_UNUSED,
        location=Location(baseline.path),
        problem=f"nothing in this baseline matches: {why}",
        hint=hint,
    )


def _why_nothing_matched(
    entries: Sequence[Recorded], failures: Sequence[Finding]
) -> tuple[str, str]:
    """The likeliest cause, and its cure."""
    write_again = "write it again with --write-baseline"
    recorded_rules = sorted({entry.rule for entry in entries})
    rules = sorted({finding.rule for finding in failures})
    if set(rules).isdisjoint(recorded_rules):
        why = f"it is for the rules {some(recorded_rules)}, and what fails is {some(rules)}"
        return why, f"if a rule was renamed, {write_again}"
    files = {(entry.rule, entry.subject): entry.file for entry in entries}
    for finding in failures:
        file = files.get((finding.rule, finding.subject))
        if file == finding.file:
            why = f"it has {file}, but for another machine, check or bundle root"
            return why, f"name the inputs as they were named then, or {write_again}"
        if file is not None:
            why = f"it has {file} where this run has {finding.file}"
            return why, f"more than a version differs in the name or the path; {write_again}"
    return "it records other subjects, so today's findings are all new", ""
