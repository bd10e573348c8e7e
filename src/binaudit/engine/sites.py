"""Where in a bundle a finding is, and its identity there."""

import os
from collections.abc import Mapping
from functools import cached_property, partial

from binaudit.checks.framework.check import Check, Violation
from binaudit.engine.file_checks import FileResult
from binaudit.inputs.model import Binary, Bundle, BundlePath, names_by_place
from binaudit.model.file_paths import joined
from binaudit.model.identity import Identity, Site
from binaudit.model.items import Item
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location
from binaudit.releases.artifacts import parse_artifact, unversioned_library, unversioned_path
from binaudit.releases.pairing import image_tag


class Sites:
    """Those of one bundle."""

    def __init__(self, bundle: Bundle, results: Mapping[Binary, FileResult]) -> None:
        self._bundle = bundle
        self._results = results
        archive = bundle.base_name if bundle.form == "archive" else ""
        self._site = partial(Site, archive=archive, image=image_tag(bundle))

    def of_file(self, binary: Binary) -> Site:
        return self._of_entry(binary.names[0])

    def at(self, location: Location | None) -> Site:
        """With no location, the bundle itself."""
        bundle = self._bundle
        if location is None:
            name = Item(bundle.base_name, location=bundle.location)
            return self._site(location=bundle.location, names=[[name]])
        if entry := self._entries.get(location):
            return self._of_entry(entry)
        # A zip archive need not list its directories, and loose files have none listed.
        name = bundle.item_at(self._inner_of_directory(location), location)
        path = str(location)[len(bundle.name) + 1 :]  # as `v1:` fingerprints have always taken it
        is_loose = bundle.form == "files" and bool(path)
        return self._site(location=location, names=[[name]], path=path, is_loose=is_loose)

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
        return self._site(
            location=entry.location,
            names=names,
            machine=machine,
            path=str(entry.inner),
            path_from_work=self._path_from_work(entry),
            is_loose=self._bundle.form == "files",
        )

    def _path_from_work(self, entry: BundlePath) -> str | None:
        root = self._bundle.root
        if not root.is_accidental:
            return None
        return joined(root.from_work or "", str(entry.inner))


def identify(
    rule: str, check: Check, violation: Violation, site: Site, *, for_fingerprint: bool = False
) -> Identity:
    lasting_path = partial(unversioned_path, for_fingerprint=for_fingerprint)
    artifact = parse_artifact(site.archive)
    archive = artifact.fingerprinted if for_fingerprint else artifact.unversioned
    path = lasting_path(site.path_from_work or site.path)
    if not check.subject_is_path:
        subject = _without_checkout(unversioned_library(violation.subject))
    elif violation.subject == site.path:
        subject = path
    else:
        subject = lasting_path(violation.subject)
    return Identity(
        rule=rule,
        check=check.key,
        operator=violation.operator,
        machine=site.machine,
        archive=f"{archive}!{site.image}" if site.image else archive,
        path=path,
        subject=subject,
        detail=violation.variant,
    )


def _without_checkout(subject: str) -> str:
    """A search path into the build tree moves with the checkout."""
    checkout = os.getcwd()
    if checkout == "/" or not f"{subject}/".startswith(f"{checkout}/"):
        return subject
    return "(checkout)" + subject.removeprefix(checkout)
