"""Which record of a baseline stands for which of today's failures. Each stands for at most one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from binaudit.engine.findings import Draft, fingerprint_at
from binaudit.engine.fingerprint import Fingerprinter, Place, without_number
from binaudit.engine.selection import Selection
from binaudit.model.location import Location
from binaudit.suppress.baseline import Baseline, Record
from binaudit.suppress.baseline_layers import places_in_layers, recorded_layers
from binaudit.suppress.recorded_files import RecordedFiles


@dataclass(frozen=True, kw_only=True)
class _Failure:
    draft: Draft
    fingerprints: Sequence[str]  # today's, and those that a release may have given it


def match_records(
    baseline: Baseline, drafts: Sequence[Draft], selection: Selection
) -> dict[Draft, Record]:
    failures = _failures(drafts, recorded_layers(baseline))
    index = _Index(baseline, selection)
    matched: dict[Draft, Record] = {}
    taken: set[Record] = set()
    # From the surest match to the least sure. Each step pairs what those before it have left.
    for step in (index.same_file_and_subject, index.same_file, index.same_number, index.any_number):
        for failure in failures:
            if failure.draft in matched:
                continue
            for record in step(failure):
                if record not in taken and not index.files.rules_out(record, failure.draft.context):
                    matched[failure.draft] = record
                    taken.add(record)
                    break
    return matched


def _failures(drafts: Sequence[Draft], layers: Sequence[str]) -> list[_Failure]:
    fingerprinter = Fingerprinter()
    failures = []
    for draft in drafts:
        site = draft.context.site
        # Every finding takes a number, whatever its status.
        earlier = _released_fingerprint(draft, site.former_place, fingerprinter)
        if draft.finding.status != "fail":
            continue
        fingerprints = list(dict.fromkeys([earlier, draft.finding.fingerprint]))
        if draft.context.bundle.package.image:
            for place in places_in_layers(site, layers):
                fingerprints.append(_released_fingerprint(draft, place, fingerprinter))
        failures.append(_Failure(draft=draft, fingerprints=fingerprints))
    return failures


def _released_fingerprint(draft: Draft, place: Place, fingerprinter: Fingerprinter) -> str:
    """The one that a baseline holds if an earlier binaudit wrote it."""
    finding = draft.finding
    subject = draft.context.check.stable_subject(finding.subject)
    if subject == draft.context.site.former_place.path:  # the finding is about the path itself
        subject = place.path
    return fingerprinter.next(
        rule=finding.rule,
        check=finding.check,
        operator=finding.operator,
        place=place,
        subject=subject,
    )


def under_other_roots(draft: Draft) -> Iterator[str]:
    """The fingerprint that a run on each directory above the file would give, without a number."""
    site = draft.context.site
    for directory in Path(os.path.abspath(site.location.artifact)).parents:
        artifact = os.path.relpath(site.location.artifact, directory)
        path = str(Location(artifact, site.location.members))
        moved = replace(site, archive="", path=path, path_from_work=None)
        yield fingerprint_at(moved, draft.violation, draft.context, Fingerprinter())


class _Index:
    def __init__(self, baseline: Baseline, selection: Selection) -> None:
        self.files = RecordedFiles(baseline, selection)
        self._partial = selection.partial
        self._fingerprints = {record.fingerprint for record in baseline.records}
        # These go by a fingerprint without its number.
        self._owned: dict[Location, dict[str, list[Record]]] = {}
        self._unowned: dict[str, list[Record]] = defaultdict(list)
        for record in baseline.records:
            group: dict[str, list[Record]] = self._unowned
            if owner := self.files.owner(record):
                group = self._owned.setdefault(owner, defaultdict(list))
            group[without_number(record.fingerprint)].append(record)

    def same_file_and_subject(self, failure: _Failure) -> Iterable[Record]:
        subject = failure.draft.finding.subject
        return (record for record in self.same_file(failure) if record.subject == subject)

    def same_file(self, failure: _Failure) -> Iterator[Record]:
        """The number does not count: another file may have come or gone before this one."""
        draft = failure.draft
        owned = self._owned.get(self.files.main_name(draft.finding.location))
        if not owned:
            return
        for fingerprint in failure.fingerprints:
            yield from owned.get(without_number(fingerprint), ())
        if self._has_no_fixed_root(draft):
            for fingerprint in under_other_roots(draft):
                yield from owned.get(fingerprint, ())

    def same_number(self, failure: _Failure) -> Iterable[Record]:
        records = self.any_number(failure)
        return (record for record in records if record.fingerprint in failure.fingerprints)

    def any_number(self, failure: _Failure) -> Iterator[Record]:
        """Its number is recorded, but that record may have gone to a file that kept its name."""
        for fingerprint in failure.fingerprints:
            if fingerprint in self._fingerprints:
                yield from self._unowned.get(without_number(fingerprint), ())

    def _has_no_fixed_root(self, draft: Draft) -> bool:
        """A staged archive is a bundle of its own, but `check .` may find it within one."""
        context = draft.context
        return context.is_loose_file or (self._partial and context.bundle.form == "archive")
