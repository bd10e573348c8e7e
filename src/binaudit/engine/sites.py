"""Where in a bundle a finding is, in the forms that reports, waivers and fingerprints need."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from binaudit.engine.file_checks import FileResult
from binaudit.engine.fingerprint import Place, stable_place
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.inputs.naming import names_by_place
from binaudit.model.items import Item
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location


@dataclass(frozen=True, kw_only=True)
class Site:
    location: Location
    names: Sequence[Sequence[Item]]  # its paths in each place; waivers must cover every place
    place: Place


class Sites:
    """Those of one bundle."""

    def __init__(self, bundle: Bundle, results: Mapping[Binary, FileResult]) -> None:
        self._bundle = bundle
        self._results = results

    def of_file(self, binary: Binary) -> Site:
        return self._of_entry(binary.names[0])

    def at(self, location: Location | None) -> Site:
        """With no location, the bundle itself."""
        bundle = self._bundle
        if location is None:
            name = Item(bundle.base_name, location=bundle.location)
            return Site(location=bundle.location, names=[[name]], place=self._place(""))
        if entry := self._entries.get(location):
            return self._of_entry(entry)
        # A zip archive need not list its directories, and loose files have none listed.
        name = bundle.item_at(self._inner_of_directory(location), location)
        path = str(location)[len(bundle.name) + 1 :]  # as `v1:` fingerprints have always taken it
        return Site(location=location, names=[[name]], place=self._place(path))

    @cached_property
    def _entries(self) -> dict[Location, Entry]:
        return {entry.location: entry for entry in self._bundle.entries}

    def _inner_of_directory(self, location: Location) -> InnerPath:
        if location.archive is None:
            return BUNDLE_ROOT.member(os.path.relpath(location.artifact, self._bundle.name))
        archive = self._entries.get(location.archive)
        return (archive.inner if archive else BUNDLE_ROOT).member(location.members[-1])

    def _of_entry(self, entry: Entry) -> Site:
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
            place=self._place(str(entry.inner), machine),
        )

    def _place(self, path: str, machine: str = "") -> Place:
        archive = self._bundle.base_name if self._bundle.form == "archive" else ""
        return stable_place(machine=machine, archive=archive, path=path)
