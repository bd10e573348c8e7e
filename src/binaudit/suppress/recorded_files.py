"""Which of today's files a record of a baseline is about.

A fingerprint leaves out the bundle's directory and every version, so several files can share one.
The path that the record gives tells them apart.
"""

import os
from collections import defaultdict

from binaudit.engine.findings import Context
from binaudit.engine.selection import Selection
from binaudit.model.location import ARCHIVE_MARK, Location
from binaudit.names.libraries import base_name
from binaudit.releases.spellings import machines_named, release_path
from binaudit.suppress.baseline import Baseline, Record


class RecordedFiles:
    def __init__(self, baseline: Baseline, selection: Selection) -> None:
        self._partial = selection.partial
        # A record does not say which directory its path starts from. These are the usual two.
        self._directories = [".", os.path.dirname(baseline.path) or "."]
        self._main_names = _main_names(selection)
        self._owners = _owners({record.file for record in baseline.records}, self._main_names)

    def main_name(self, location: Location) -> Location:
        """A link stands for the binary that it leads to, since a new version may take its name."""
        return self._main_names.get(location, location)

    def owner(self, record: Record) -> Location | None:
        """The file that it names, if that is in this run. It then excuses no other."""
        return self._owners.get(record.file)

    def rules_out(self, record: Record, context: Context) -> bool:
        """Whether it is for another file, even though that file is not in this run."""
        if not record.file:
            return False
        location = context.site.location
        recorded = recorded_artifact(record, location)
        if context.bundle.form == "archive":
            return _are_for_other_machines(recorded, location.artifact)
        if not context.is_loose_file or same_but_for_versions(recorded, location.artifact):
            return False
        if self._partial and _matches_by_chance(record, context):
            return True
        return any(_lie_side_by_side(top, recorded, location.artifact) for top in self._directories)


def recorded_artifact(record: Record, like: Location) -> str:
    """The file on disk, if the record is about a member as deep in archives as `like` is."""
    return record.file.rsplit(ARCHIVE_MARK, len(like.members))[0] or "."


def same_but_for_versions(one: str, other: str) -> bool:
    return _names_without_versions(one) == _names_without_versions(other)


def _names_without_versions(path: str) -> list[str]:
    """Name by name, so that the directories `split-2` and `split-4` stay apart."""
    return [release_path(name) for name in os.path.relpath(path).split("/")]


def _owners(files: set[str], main_names: dict[Location, Location]) -> dict[str, Location]:
    """By the very path, or else by the same name in a new release of the bundle."""
    files = files - {""}
    names = set(map(base_name, files))
    by_path: dict[str, Location] = {}
    by_stable_path: dict[tuple[str, str], set[Location]] = defaultdict(set)
    for name, main_name in main_names.items():
        path = str(name)
        if base_name(path) in names:
            by_path[os.path.abspath(path)] = main_name
            by_stable_path[_across_releases(path)].add(main_name)
    owners = {}
    for file in files:
        successors = by_stable_path[_across_releases(file)]
        if os.path.abspath(file) in by_path:
            owners[file] = by_path[os.path.abspath(file)]
        elif len(successors) == 1:
            owners[file] = next(iter(successors))
    return owners


def _main_names(selection: Selection) -> dict[Location, Location]:
    """For each bundle and file in the run, but not for the neighbours of a loose file."""
    names = {}
    for plan in selection.plans:
        bundle = plan.bundle
        if bundle.form != "files":
            names[bundle.location] = bundle.location
        for entry in bundle.entries:
            if entry.binary and entry.binary.judged:
                names[entry.location] = entry.binary.location
            elif not entry.binary and entry.type != "directory":
                names[entry.location] = entry.location
    return names


def _across_releases(path: str) -> tuple[str, str]:
    return release_path(os.path.relpath(path)), base_name(path)


def _are_for_other_machines(one: str, other: str) -> bool:
    ours, theirs = machines_named(base_name(one)), machines_named(base_name(other))
    return bool(ours and theirs) and ours != theirs


def _matches_by_chance(record: Record, context: Context) -> bool:
    """`check .` recorded `x.so`, and `vendor/x.so` has that path only since it was staged alone."""
    recorded = release_path(record.file)
    from_here = release_path(os.path.relpath(str(context.site.location)))
    return recorded == release_path(context.site.path) and recorded != from_here


def _lie_side_by_side(directory: str, recorded: str, artifact: str) -> bool:
    """Whether both are in one tree. Otherwise the file has moved, or this is another checkout."""
    path = os.path.join(directory, recorded)
    if not _lies_under(directory, path) or not _lies_under(directory, artifact):
        return False
    if same_but_for_versions(path, artifact):
        return False
    try:
        return not os.path.samefile(path, artifact)
    except (OSError, ValueError):
        return False


def _lies_under(directory: str, path: str) -> bool:
    return os.path.relpath(path, directory).split("/")[0] != ".."
