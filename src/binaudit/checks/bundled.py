"""The libraries that a bundle ships."""

from collections.abc import Iterator

from binaudit.checks.framework.check import BundleView, Outcome
from binaudit.checks.framework.file_list import Wording
from binaudit.checks.framework.list_check import BundleListCheck
from binaudit.inputs.model import Binary, BundlePath
from binaudit.model.items import Item, Listing
from binaudit.model.summary import Summary
from binaudit.names.libraries import named_like_library
from binaudit.patterns import Domain


class Bundled(BundleListCheck):
    """The shared libraries that a bundle ships, by file name, link name or SONAME. One finding a
    path.
    """

    key = "bundled"
    domain = Domain.BUNDLED
    fix = (
        "Change what the install step copies. "
        "auditwheel repair leaves a library out with --exclude 'NAME.so*'."
    )
    example = "{deny: libcuda}"
    wording = Wording(verb="ships", noun="librar{y}")

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial and not self.applies_to_part_of_a_bundle():
            return None
        return self.judge(Listing(certain=self._items(view)), partial=view.partial)

    def _items(self, view: BundleView) -> Iterator[Item]:
        for entry in view.installed:
            binary = entry.binary
            summary = view.summaries.get(binary) if binary else None
            if binary and summary and summary.kind == "library":
                yield _library(entry, binary, summary)._replace(path=view.bundle.item(entry).path)
            elif _may_be_library(entry, summary):
                yield _library_by_name(entry, summary)._replace(path=view.bundle.item(entry).path)


def _library(entry: BundlePath, binary: Binary, summary: Summary) -> Item:
    item = Item(entry.name, location=entry.location, identity=str(binary.location))
    if entry.is_compressed:  # it is shipped, but cannot be loaded
        item = item._replace(defined=False)
    # The SONAME goes with the file, so that its links do not repeat a finding on it.
    stands_for_file = entry.type == "file" or entry is binary.names[0]
    if not stands_for_file or summary.soname in (None, entry.name):
        return item
    aliases = (summary.soname,) if summary.soname else ()
    return item._replace(aliases=aliases, evidence=(f"its SONAME is {summary.soname}",))


def _may_be_library(entry: BundlePath, summary: Summary | None) -> bool:
    """For what is named like a library: a damaged file, a link to nowhere, or a program."""
    if not named_like_library(entry.name):
        return False
    if summary:
        # A library that can be run, and has no SONAME, looks like a program.
        return summary.kind == "executable"
    return entry.binary is not None or entry.dangling


def _library_by_name(entry: BundlePath, summary: Summary | None) -> Item:
    evidence = (f"a link to {entry.link_target}",) if entry.dangling else ()
    return Item(
        entry.name,
        evidence=evidence,
        defined=not entry.dangling and not entry.is_compressed and summary is None,
        location=entry.location,
        identity=str(entry.location),
    )
