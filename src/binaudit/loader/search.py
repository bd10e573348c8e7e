"""Looking for one library in a list of places, and what the loader does with each file it meets."""

import posixpath
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass

from binaudit.inputs.model import Binary
from binaudit.loader.acceptance import fault_as_library, has_other_float_abi
from binaudit.loader.layout import Layout
from binaudit.loader.search_paths import Place
from binaudit.model.items import Evidence
from binaudit.model.summary import Summary


@dataclass(frozen=True, kw_only=True)
class Accepted:
    """The loader loads this file."""

    binary: Binary
    path: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Refused:
    """The loader gives up at a file, and looks no further."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class PassedOver:
    """The loader cannot use what is there, and goes on to the next place."""

    reason: str
    ends_list: bool = False  # it goes on only with the next list of places


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    ending: Accepted | Refused | None  # None if the loader runs out of places
    tried: tuple[str, ...]  # for the reader: the places searched in vain
    doubt: Evidence = ()  # why a place that could not be searched may hold the library


class Search:
    """The rules for one process. `loaded` is what that process holds, and grows with it."""

    def __init__(
        self, layout: Layout, *, root: Summary, loaded: Container[Binary], is_musl: bool
    ) -> None:
        self._layout = layout
        self._root = root
        self._loaded = loaded
        self._is_musl = is_musl

    def look_for(self, name: str, places: Iterable[Place]) -> SearchResult:
        file_name = posixpath.basename(name)
        misses = _Misses()
        doubt: Evidence = ()
        abandoned: set[Hashable] = set()
        for place in places:
            if place.search_list in abandoned:
                continue
            if place.doubt:
                doubt = (place.doubt,)
                continue
            if place.is_relative:
                misses.add(place, "the working directory decides")
                continue
            if place.depends_on_machine and self._layout.is_inside_bundle(place.directory):
                doubt = (f"{place.label} depends on the machine", "write the directory out")
                continue

            outcome = self._examine(place, place.file_name or file_name)
            if outcome is None and place.is_one_of_many:
                misses.add_once(place.label)
            elif outcome is None:
                misses.add(place, self._layout.show(place.directory))
            elif isinstance(outcome, PassedOver):
                misses.add(place, outcome.reason)
                if outcome.ends_list and place.search_list is not None:
                    abandoned.add(place.search_list)
            else:
                return SearchResult(ending=outcome, tried=misses.descriptions())
        return SearchResult(ending=None, tried=misses.descriptions(), doubt=doubt)

    def _examine(self, place: Place, file_name: str) -> Accepted | Refused | PassedOver | None:
        """None if nothing of that name is there."""
        path = f"{place.directory}/{file_name}"
        entry = self._layout.open(path)
        if entry is None:
            return self._broken_link(path)
        if entry.type == "link" and self._layout.loses_links:
            return Refused(reason=f"{entry.location} is a link, which {self._layout.loses_links}")
        if entry.binary is None:
            return Refused(reason=f"the loader stops at {entry.location}, which is not an ELF file")

        accepted = Accepted(binary=entry.binary, path=path, place=place)
        summary = self._layout.summaries.get(entry.binary)
        if summary is None:  # it is damaged, which is an error of its own
            return accepted
        if (summary.machine, summary.bits) != (self._root.machine, self._root.bits):
            reason = f"{entry.location} is for {summary.machine}"
            if self._is_musl:
                return Refused(reason=reason)
            return PassedOver(reason=reason)
        if not self._is_musl and has_other_float_abi(summary, self._root):
            return PassedOver(reason=f"{entry.location} has the {summary.float_abi} float ABI")
        if entry.binary in self._loaded:
            return accepted
        if fault := self._fault_of(summary):
            return Refused(reason=f"the loader stops at {entry.location}, which {fault}")
        return accepted

    def _fault_of(self, summary: Summary) -> str | None:
        # The files of another system are left to that system's loader.
        if not self._is_musl and summary.foreign_header and not self._root.foreign_header:
            return f"glibc refuses: {summary.foreign_header}"
        return fault_as_library(summary, is_musl=self._is_musl)

    def _broken_link(self, path: str) -> Refused | PassedOver | None:
        link = self._layout.link_at(path)
        if link is None:
            return None
        if self._layout.is_a_loop(path):
            reason = f"{link.location} is a loop of links"
            if self._is_musl:
                return Refused(reason=f"the loader stops, since {reason}")
            return PassedOver(
                reason=f"{reason}, which ends the search of that list", ends_list=True
            )
        where = "not in the image" if self._layout.bundle.package.image else "outside the bundle"
        return PassedOver(reason=f"{link.location} links to '{link.link_target}', {where}")


class _Misses:
    """The places searched in vain, each once: inherited RPATHs lead to the same ones again."""

    def __init__(self) -> None:
        self._descriptions: dict[tuple[str, str], str] = {}

    def add(self, place: Place, outcome: str) -> None:
        directory = place.directory
        if not place.is_relative:
            directory = posixpath.normpath(directory)
        self._descriptions.setdefault((directory, outcome), f"{place.label} ({outcome})")

    def add_once(self, description: str) -> None:
        self._descriptions.setdefault(("", description), description)

    def descriptions(self) -> tuple[str, ...]:
        return tuple(self._descriptions.values())
