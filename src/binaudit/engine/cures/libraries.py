"""Loads the repaired bundle in the loader's model, and supplies what it lacks, until it loads."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from binaudit.checks.resolves import Resolves
from binaudit.engine.cures.donors import Donors, fits, is_set_apart
from binaudit.engine.cures.repair import Repair
from binaudit.engine.cures.search_path import from_origin
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Edge, Loaded, Supplier
from binaudit.loader.sharing import Sharing
from binaudit.model.items import Item


class _Need(NamedTuple):
    needer: Loaded
    edge: Edge


def supply_libraries(repair: Repair, companions: Sequence[Bundle], places: Sequence[str]) -> None:
    donors = Donors(repair, places)
    rules = [(one.check, one.selected) for one in repair.tasks if isinstance(one.check, Resolves)]
    # With no such rule, a file must still find what it found through an entry that is dropped.
    if not rules and (places or repair.search_paths):
        rules = [(Resolves.parse({}), repair.bundle.binaries)]
    for check, selected in rules:
        while (last := _Round(repair, companions, check, donors)).supply(set(selected)):
            pass
        for needer, edge in last.needs:
            repair.lacking.add((needer.binary, edge.name))
            _keep_absolute_entries(repair, needer)


def _keep_absolute_entries(repair: Repair, needer: Loaded | None) -> None:
    """One may be the only way to a library that is not shipped. A mere warning must not cut it."""
    while needer is not None:
        if search_path := repair.search_paths.get(needer.binary):
            own = [one for one, _, _ in repair.faults if one.location == needer.binary.location]
            errors = {finding.subject for finding in own if finding.severity == "error"}
            search_path.dropped = {e for e in search_path.dropped if e in errors or e[:1] != "/"}
        needer = needer.parent


class _Round:
    def __init__(
        self, repair: Repair, companions: Sequence[Bundle], check: Resolves, donors: Donors
    ) -> None:
        self._repair, self._check, self._donors = repair, check, donors
        summaries = {binary: result.summary for binary, result in repair.results.items()}
        summaries |= {binary: path.summary() for binary, path in repair.search_paths.items()}
        self._layout = Layout(repair.bundle, companions, summaries, check.prefix)
        self.needs = list(self._needs())

    def _needs(self) -> Iterator[_Need]:
        for process in self._check.load(self._layout, Sharing(lambda _: None)):
            for loaded in process.new:
                for edge in loaded.edges:
                    is_left_open = edge.supplier is Supplier.UNKNOWN
                    if not edge.is_found or (
                        is_left_open and not self._layout.copies_of(edge.name)
                    ):
                        yield _Need(loaded, edge)

    def supply(self, selected: set[Binary]) -> bool:
        """Whether anything changed. A new file may need no new entry, as the next round shows."""
        repair = self._repair
        selected.update(repair.copies)
        by_name: dict[str, list[_Need]] = defaultdict(list)
        for need in self.needs:
            if need.needer.binary in selected and self._is_wanted(need):
                by_name[need.edge.name].append(need)
        has_changed = False
        for name, needs in by_name.items():
            named, unnamed = self._shipped(name)
            for needer, _ in needs:
                if nearest := self._nearest(named, needer):
                    has_changed |= repair.point(needer.binary, self._way(nearest, needer))
                    continue
                if library := self._nearest(unnamed, needer):
                    commands = repair.link(library, name)
                elif not any(self._fits(entry, needer) for entry in named + unnamed):
                    needers = [needer.binary, *(need.needer.binary for need in needs)]
                    commands = self._donors.copy(name, needers, self._check)
                else:
                    continue
                if commands:
                    repair.supplied[name] += commands
                    has_changed = True
                    break
        return has_changed

    def _is_wanted(self, need: _Need) -> bool:
        binary, edge = need.needer.binary, need.edge
        is_refused = not edge.is_found and bool(edge.reason)
        if is_refused or "/" in edge.name or not self._repair.path_of(binary):
            return False
        is_accepted = (binary.location, edge.name) in self._repair.accepted
        return not is_accepted and not self._check.except_.excuses_library(Item(edge.name))

    def _shipped(self, name: str) -> tuple[list[BundlePath], list[BundlePath]]:
        """The paths with this name, and the files that have it only as their SONAME."""
        named, unnamed = [], []
        for binary in self._layout.own_libraries(name):
            if binary.location.members or is_set_apart(str(binary.inner)):
                continue
            opened = {one: self._layout.open(self._layout.place(one)) for one in binary.names}
            openable = [one for one, file in opened.items() if file and file.binary is binary]
            named += [entry for entry in openable if entry.name == name]
            unnamed += openable[:1]
        return named, [] if named else unnamed

    def _fits(self, entry: BundlePath, needer: Loaded) -> bool:
        summary = self._layout.summaries.get(entry.binary) if entry.binary else None
        return summary is not None and fits(summary, self._layout.summaries[needer.binary])

    def _way(self, entry: BundlePath, needer: Loaded) -> str:
        origin = self._layout.real_path(needer.origin) or needer.origin
        return from_origin(posixpath.dirname(self._layout.place(entry)), origin)

    def _nearest(self, entries: Sequence[BundlePath], needer: Loaded) -> BundlePath | None:
        """None if two libraries are equally near: only their maker knows which is meant."""
        fitting = [entry for entry in entries if self._fits(entry, needer)]
        climbs = {entry: self._way(entry, needer).split(os.sep).count("..") for entry in fitting}
        nearest = [entry for entry in fitting if climbs[entry] == min(climbs.values())]
        return nearest[0] if len({entry.binary for entry in nearest}) == 1 else None
