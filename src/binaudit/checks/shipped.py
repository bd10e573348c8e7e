"""What a bundle ships: its libraries, and all of its paths."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome
from binaudit.checks.framework.list_check import SetCheck
from binaudit.checks.framework.options import OneOrMore
from binaudit.checks.framework.subject import Wording
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.items import Item, Listing
from binaudit.model.location import InnerPath, Location
from binaudit.model.summary import Kind, Summary
from binaudit.names.libraries import named_like_library
from binaudit.names.paths import parents
from binaudit.names.stable import stable_path
from binaudit.patterns import Domain

_FIX = "Change what the install step copies."


class _BundleList(SetCheck, BundleCheck):
    reads_binaries: ClassVar[bool] = False

    def items(self, view: BundleView) -> Iterator[Item]:
        raise NotImplementedError

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial and not self._applies_to_part_of_a_bundle():
            return None
        return self.judge(Listing(certain=self.items(view)), partial=view.partial)

    def _applies_to_part_of_a_bundle(self) -> bool:
        """False if the options ask only that certain items be there."""
        if self.deny or self.order or self.wanted() is None:
            return True
        return self.count is not None and self.count.max is not None


class Bundled(_BundleList):
    """The shared libraries that a bundle ships, by file name, link name or SONAME. One finding a
    path.
    """

    key = "bundled"
    domain = Domain.LIBRARY
    fix = f"{_FIX} auditwheel repair leaves a library out with --exclude 'NAME.so*'."
    example = "{deny: libcuda}"
    wording = Wording(verb="ships", noun="librar{y}")

    def items(self, view: BundleView) -> Iterator[Item]:
        for entry in view.entries:
            binary = entry.binary
            summary = view.summaries.get(binary) if binary else None
            if binary and summary and summary.kind == "library":
                yield _library(entry, binary, summary)
            elif _may_be_library(entry, summary):
                yield _library_by_name(entry, summary)


def _library(entry: Entry, binary: Binary, summary: Summary) -> Item:
    item = Item(entry.name, location=entry.location, identity=str(binary.location))
    # The SONAME goes with the file, so that its links do not repeat a finding on it.
    stands_for_file = entry.type == "file" or entry is binary.names[0]
    if not stands_for_file or summary.soname is None:
        return item
    if summary.soname == entry.name:
        return item
    aliases = (summary.soname,) if summary.soname else ()
    return item._replace(aliases=aliases, evidence=(f"its SONAME is {summary.soname}",))


def _may_be_library(entry: Entry, summary: Summary | None) -> bool:
    """For what is named like a library: a damaged file, a link to nowhere, or a program."""
    if not named_like_library(entry.name):
        return False
    if summary:
        # A library that can be run, and has no SONAME, looks like a program.
        return summary.kind == "executable"
    return entry.binary is not None or entry.dangling


def _library_by_name(entry: Entry, summary: Summary | None) -> Item:
    evidence = (f"a link to {entry.link_target}",) if entry.dangling else ()
    return Item(
        entry.name,
        evidence=evidence,
        defined=not entry.dangling and summary is None,
        location=entry.location,
        identity=str(entry.location),
    )


class Contents(_BundleList):
    """Every file and link in a bundle, ELF or not, and every directory that holds one."""

    key = "contents"
    domain = Domain.CONTENTS
    fix = _FIX
    example = '{require: LICENSE, deny: "*.a"}'
    wording = Wording(verb="ships", noun="path{s}")

    kind: OneOrMore[Kind] | None = Field(
        None, min_length=1, description="See only ELF files of this kind."
    )

    @staticmethod
    def stable_subject(subject: str) -> str:
        return stable_path(subject)

    def items(self, view: BundleView) -> Iterator[Item]:
        if self.kind is None:
            return _all_paths(view)
        return _binaries_of_kind(view, self.kind)


def _binaries_of_kind(view: BundleView, kinds: tuple[Kind, ...]) -> Iterator[Item]:
    for entry in view.entries:
        if entry.binary is None:
            continue
        summary = view.summaries.get(entry.binary)
        # A damaged file is an error already, and might have been of that kind.
        if summary is None or summary.kind in kinds:
            yield view.bundle.item(entry)


def _all_paths(view: BundleView) -> Iterator[Item]:
    listed: set[InnerPath] = set()
    for entry in view.entries:
        if entry.type == "directory":
            continue
        yield view.bundle.item(entry)
        yield from _new_directories(view.bundle, entry, listed)


def _new_directories(bundle: Bundle, entry: Entry, listed: set[InnerPath]) -> Iterator[Item]:
    """The directories above an entry that are not yet in `listed`, to which they are added.

    The way up goes on past a nested archive, which is listed as the file that it is.
    """
    inner = entry.inner
    location: Location | None = entry.location
    while inner.layers and location is not None:
        archive = inner.archive
        for path in parents(inner.layers[-1]):
            directory = archive.member(path)
            if directory in listed:
                return
            listed.add(directory)
            location = _directory_of(location)
            yield bundle.item_at(directory, location)
        inner = archive
        location = location.archive


def _directory_of(location: Location) -> Location:
    archive = location.archive
    if archive is None:
        return Location(location.artifact.rpartition("/")[0])
    return archive.member(location.members[-1].rpartition("/")[0])
