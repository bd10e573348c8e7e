"""Where in a bundle a finding is, in the forms that reports, waivers and fingerprints need."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from binaudit.engine.file_checks import FileResult
from binaudit.engine.fingerprint import Place, former_place, stable_place
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.inputs.naming import names_by_place
from binaudit.model.file_paths import joined
from binaudit.model.items import Item
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location


@dataclass(frozen=True, kw_only=True)
class Site:
    location: Location
    names: Sequence[Sequence[Item]]  # its paths in each place; waivers must cover every place
    machine: str = ""
    archive: str = ""  # the bundle's name, if it is an archive
    path: str = ""  # inside the bundle
    path_from_work: str | None = None  # set in a hook, where the bundle's root is an accident

    @cached_property
    def place(self) -> Place:
        path = self.path_from_work or self.path
        return stable_place(machine=self.machine, archive=self.archive, path=path)

    @cached_property
    def former_place(self) -> Place:
        return former_place(machine=self.machine, archive=self.archive, path=self.path)


class Sites:
    """Those of one bundle."""

    def __init__(self, bundle: Bundle, results: Mapping[Binary, FileResult]) -> None:
        self._bundle = bundle
        self._results = results
        self._archive = bundle.base_name if bundle.form == "archive" else ""

    def of_file(self, binary: Binary) -> Site:
        return self._of_entry(binary.names[0])

    def at(self, location: Location | None) -> Site:
        """With no location, the bundle itself."""
        bundle = self._bundle
        if location is None:
            name = Item(bundle.base_name, location=bundle.location)
            return Site(location=bundle.location, names=[[name]], archive=self._archive)
        if entry := self._entries.get(location):
            return self._of_entry(entry)
        # A zip archive need not list its directories, and loose files have none listed.
        name = bundle.item_at(self._inner_of_directory(location), location)
        path = str(location)[len(bundle.name) + 1 :]  # as `v1:` fingerprints have always taken it
        return Site(location=location, names=[[name]], archive=self._archive, path=path)

    @cached_property
    def _entries(self) -> dict[Location, BundlePath]:
        return {entry.location: entry for entry in self._bundle.entries}

    def _inner_of_directory(self, location: Location) -> InnerPath:
        if location.archive is None:
            return BUNDLE_ROOT.member(os.path.relpath(location.artifact, self._bundle.name))
        archive = self._entries.get(location.archive)
        return (archive.inner if archive else BUNDLE_ROOT).member(location.members[-1])

    def _of_entry(self, entry: BundlePath) -> Site:
        names = [[self._bundle.item(entry)]]
        machine = ""
        binary = entry.binary
        if binary and entry is binary.names[0]:
            names = names_by_place(self._bundle, binary)
        if binary and binary in self._results:
            machine = self._results[binary].summary.machine
        return Site(
            location=entry.location,
            names=names,
            machine=machine,
            archive=self._archive,
            path=str(entry.inner),
            path_from_work=self._path_from_work(entry),
        )

    def _path_from_work(self, entry: BundlePath) -> str | None:
        root = self._bundle.root
        if not root.is_accidental:
            return None
        return joined(root.from_work or "", str(entry.inner))
