"""The paths that a bundle ships."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import BundleView, Notice, Outcome, Violation
from binaudit.checks.framework.file_list import Wording
from binaudit.checks.framework.link_faults import LinkFault, link_faults
from binaudit.checks.framework.list_check import BundleListCheck
from binaudit.checks.framework.options import Flag, OneOrMore
from binaudit.inputs.identify.impostors import linux_would_load
from binaudit.inputs.model import Bundle, BundlePath
from binaudit.model.items import Item, Listing
from binaudit.model.location import InnerPath, Location
from binaudit.model.summary import Kind
from binaudit.names.paths import parents
from binaudit.patterns import Domain

_Type = Literal["file", "link", "dangling-link", "directory", "false-library", "empty-file"]
_NO_MODE = ("the archive records no Unix mode, so the tool that unpacks it decides",)


class Contents(BundleListCheck):
    """Every file and link in a bundle, ELF or not, and every directory that holds one."""

    key = "contents"
    domain = Domain.CONTENTS
    fix = "Change what the install step copies."
    example = '{require: LICENSE, deny: "*.a"}'
    wording = Wording(verb="ships", noun="path{s}")
    subject_is_path = True

    kind: OneOrMore[Kind] | None = Field(
        None, min_length=1, description="Check only ELF files of these kinds."
    )
    type: OneOrMore[_Type] | None = Field(
        None,
        min_length=1,
        description="Check only paths of these types; `link` is any link, and `false-library` "
        "is named like a library that Linux would load, but is not ELF.",
    )
    executable: Flag | None = Field(
        None, description="Check only files with an execute bit, or with `false` those without."
    )

    @model_validator(mode="after")
    def _filters_leave_something(self) -> Self:
        only_files = self.kind is not None or self.executable is not None
        if only_files and self.type and not {"file", "link", "empty-file"} & set(self.type):
            raise ValueError(
                "'kind' and 'executable' see only files and links to them, so this 'type' "
                "leaves nothing to check"
            )
        return self

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial and not self.applies_to_part_of_a_bundle():
            return None
        faults = link_faults(view)
        listing = self._listing(view, faults)
        violations = self.judge(listing, partial=view.partial)
        if not faults or view.partial:
            return violations
        links = {}
        for entry in view.entries:
            if entry in faults and self._sees(entry, view, faults):
                links[view.bundle.item(entry)] = faults[entry]
        explained = [self._with_link_named(violation, links) for violation in violations]
        return [*explained, *self._met_only_by(links, listing)]

    def _listing(self, view: BundleView, faults: Mapping[BundlePath, LinkFault]) -> Listing:
        certain = []
        possible = []
        listed: set[InnerPath] = set()
        for entry in view.installed:
            if self._sees(entry, view, faults):
                item = self._item(entry, view.bundle, faults.get(entry))
                if self.executable is not None and entry.executable is None:
                    possible.append(item._replace(evidence=_NO_MODE))
                else:
                    certain.append(item)
            if self._sees_directories:
                certain += self._directories(view.bundle, entry, listed)
        if self._sees_directories:
            named = self.deny + self.require
            certain += filter(named.matches, _directories_above(view.bundle))
        # These operators count or rank only the items that are certain.
        if possible and self.order:
            return Listing(certain=certain, possible=possible, gap=_NO_MODE)
        return Listing(certain=certain, possible=possible)

    def _sees(
        self, entry: BundlePath, view: BundleView, faults: Mapping[BundlePath, LinkFault]
    ) -> bool:
        if entry.type == "directory":
            return False
        is_of_type = self.type is None or entry.type in self.type
        if self._asks_for("empty-file") and entry.is_empty:
            is_of_type = True
        is_dangling = self._asks_for("dangling-link") and entry in faults
        if not is_of_type and not is_dangling and not self._sees_as_false_library(entry, view):
            return False
        if self.kind is not None and not _may_be_of_kind(entry, view, self.kind):
            return False
        if self.executable is None:
            return True
        is_file = entry.type == "file" or entry.leads_to_file
        return is_file and entry.executable in (None, self.executable)

    def _sees_as_false_library(self, entry: BundlePath, view: BundleView) -> bool:
        if entry.impostor is None or not self._asks_for("false-library"):
            return False
        if view.partial and entry.impostor.is_foreign_binary:
            return False
        return linux_would_load(entry, view.bundle.package_of(entry))

    def _asks_for(self, path_type: _Type) -> bool:
        return self.type is not None and path_type in self.type

    def _item(self, entry: BundlePath, bundle: Bundle, fault: LinkFault | None) -> Item:
        item = bundle.item(entry)
        if entry.is_compressed:  # `libx.so.gz` does not meet a need for `libx.so`
            return item._replace(defined=False)
        if entry.impostor and self._asks_for("false-library"):
            return item._replace(evidence=(f"it is {entry.impostor.what}",))
        if fault is None:
            return item
        meets_require = fault.may_work or self._asks_for("dangling-link")
        return item._replace(evidence=(fault.evidence,), defined=meets_require)

    @property
    def _sees_directories(self) -> bool:
        if self.kind is not None or self.executable is not None:
            return False
        return self.type is None or "directory" in self.type

    def _directories(
        self, bundle: Bundle, entry: BundlePath, listed: set[InnerPath]
    ) -> Iterator[Item]:
        """An empty directory is seen only where `type` asks for directories."""
        if entry.type == "directory":
            if self.type is None or entry.inner in listed:
                return
            listed.add(entry.inner)
            yield bundle.item(entry)
        yield from _new_directories(bundle, entry, listed)

    def _with_link_named(self, violation: Violation, links: Mapping[Item, LinkFault]) -> Violation:
        """A path that is plainly there needs a word on why it counts as missing."""
        if violation.operator != "require":
            return violation
        pattern = next(one for one in self.required if one.text == violation.subject)
        for link, fault in links.items():
            if pattern.matches(link):
                return replace(violation, evidence=(f"{link.name} is {fault.evidence}",))
        return violation

    def _met_only_by(self, links: Mapping[Item, LinkFault], listing: Listing) -> Iterator[Notice]:
        """Names each required path that is there only as a link that may not work for users."""
        if self._asks_for("dangling-link"):
            return
        faulty = {link.name for link in links}
        sound = [item for item in listing.certain if item.name not in faulty]
        for pattern in self.required.unmatched(sound):
            for link, fault in links.items():
                if fault.may_work and pattern.matches(link):
                    yield Notice(message=f"the required {link.name} is {fault.evidence}")
                    break


def _may_be_of_kind(entry: BundlePath, view: BundleView, kinds: tuple[Kind, ...]) -> bool:
    if entry.binary is None:
        return False
    summary = view.summaries.get(entry.binary)
    # A damaged file is an error already, and might have been of that kind.
    return summary is None or summary.kind in kinds


def _directories_above(bundle: Bundle) -> Iterator[Item]:
    """For loose files: from the working directory down to their common one."""
    root = bundle.root
    if not root.is_loose or not root.from_work:
        return
    for path in (root.from_work, *parents(root.from_work)):
        yield Item(path, location=Location(path))


def _new_directories(bundle: Bundle, entry: BundlePath, listed: set[InnerPath]) -> Iterator[Item]:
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
