"""Which record of a baseline stands for which of today's failures. Each stands for at most one.

An identity leaves out the bundle's directory and every version, so several files can share one.
The file that the record names tells them apart.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.inputs.model import Bundle
from binaudit.model.findings import Finding
from binaudit.model.identity import Identity, Site
from binaudit.model.location import ARCHIVE_MARK, Location
from binaudit.names.libraries import base_name
from binaudit.releases.artifacts import unversioned_path


class Sited(NamedTuple):
    finding: Finding
    site: Site


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """One line of a baseline."""

    identities: frozenset[Identity]  # one, unless the line is in format 1
    rule: str
    file: str
    subject: str
    value: int | None  # the size or count

    def allows(self, finding: Finding) -> bool:
        if finding.value is None or self.value is None:
            return finding.value is None
        if finding.lower_is_worse:
            return finding.value >= self.value
        return finding.value <= self.value


def match_records(
    records: Sequence[Record],
    failures: Sequence[Sited],
    bundles: Sequence[Bundle],
    *,
    baseline_path: str,
    partial: bool,
) -> dict[Finding, Record]:
    main_names = dict(_main_names(bundles))
    owners = _owners({record.file for record in records} - {""}, main_names)
    # A record whose file is in this run excuses no other. Any other file may have moved.
    index: dict[tuple[Location | None, Identity], list[Record]] = defaultdict(list)
    for record in records:
        owner = owners.get(record.file)
        for identity in record.identities:
            index[owner, identity.within_file() if owner else identity].append(record)

    def same_file(finding: Finding) -> list[Record]:
        file = main_names.get(finding.location, finding.location)
        return index[file, finding.identity.within_file()]

    def same_file_and_subject(finding: Finding) -> list[Record]:
        return [record for record in same_file(finding) if record.subject == finding.subject]

    def same_identity(finding: Finding) -> list[Record]:
        return index[None, finding.identity]

    matched: dict[Finding, Record] = {}
    taken: set[Record] = set()
    # From the surest match to the least sure. Each step pairs what those before it have left.
    for step in (same_file_and_subject, same_file, same_identity):
        for finding, site in failures:
            if finding in matched:
                continue
            for record in step(finding):
                if record in taken or _is_for_another(record, site, baseline_path, partial):
                    continue
                matched[finding] = record
                taken.add(record)
                break
    return matched


def same_but_for_versions(one: str, other: str) -> bool:
    return _names_without_versions(one) == _names_without_versions(other)


def _names_without_versions(path: str) -> list[str]:
    """Name by name, so that the directories `split-2` and `split-4` stay apart."""
    return [unversioned_path(name) for name in os.path.relpath(path).split("/")]


def _main_names(bundles: Sequence[Bundle]) -> Iterator[tuple[Location, Location]]:
    """A link stands for the binary that it leads to, since a new version may take its name."""
    for bundle in bundles:
        if bundle.form != "files":
            yield bundle.location, bundle.location
        for entry in bundle.entries:
            if entry.binary and entry.binary.judged:
                yield entry.location, entry.binary.location
            elif not entry.binary and entry.type != "directory":
                yield entry.location, entry.location


def _owners(files: set[str], main_names: dict[Location, Location]) -> dict[str, Location]:
    """By the very path, or else by the same name in a new release of the bundle."""
    names = set(map(base_name, files))
    by_path: dict[str, Location] = {}
    across_releases: dict[tuple[str, str], set[Location]] = defaultdict(set)
    for name, main_name in main_names.items():
        path = str(name)
        if base_name(path) in names:
            by_path[os.path.abspath(path)] = main_name
            across_releases[_across_releases(path)].add(main_name)
    owners = {}
    for file in files:
        successors = across_releases[_across_releases(file)]
        if os.path.abspath(file) in by_path:
            owners[file] = by_path[os.path.abspath(file)]
        elif len(successors) == 1:
            owners[file] = next(iter(successors))
    return owners


def _across_releases(path: str) -> tuple[str, str]:
    return unversioned_path(os.path.relpath(path)), base_name(path)


def _is_for_another(record: Record, site: Site, baseline_path: str, partial: bool) -> bool:
    """A loose file has only its own name in its identity, and so has its namesake elsewhere."""
    if not record.file or not site.is_loose:
        return False
    artifact, members = site.location
    recorded = record.file.rsplit(ARCHIVE_MARK, len(members))[0] or "."
    if same_but_for_versions(recorded, artifact):
        return False
    # `check .` recorded `x.so`, and `vendor/x.so` has that path only since it was staged alone.
    from_here = unversioned_path(os.path.relpath(str(site.location)))
    if partial and unversioned_path(site.path) == unversioned_path(record.file) != from_here:
        return True
    # A record does not say which directory its path starts from. These are the usual two.
    tops = (".", os.path.dirname(baseline_path) or ".")
    return any(_lie_side_by_side(top, os.path.join(top, recorded), artifact) for top in tops)


def _lie_side_by_side(top: str, one: str, other: str) -> bool:
    """Whether both are in one tree. Otherwise the file has moved, or this is another checkout."""
    if any(os.path.relpath(path, top).split("/")[0] == ".." for path in (one, other)):
        return False
    try:
        return not same_but_for_versions(one, other) and not os.path.samefile(one, other)
    except (OSError, ValueError):
        return False
