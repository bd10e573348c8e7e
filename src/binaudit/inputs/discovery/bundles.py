"""Makes a bundle of each form: from an archive, from a directory, and from loose files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from binaudit.inputs.discovery.archives import Scope, read_archive
from binaudit.inputs.discovery.disk import (
    DiskFile,
    examine,
    group_names,
    list_directory,
    list_tree,
    read_headers,
)
from binaudit.inputs.discovery.hollow import hollow_packages, impostors_claimed_for_linux
from binaudit.inputs.discovery.roots import Search, real_path, true_home
from binaudit.inputs.formats.format import Format
from binaudit.inputs.identify import Plain
from binaudit.inputs.identify.impostors import impostor_errors
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.model import Binary, Bundle, Contents, Form, Limits
from binaudit.inputs.nested import split_off_whole_systems
from binaudit.inputs.package import PLAIN, Package
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Diagnostic, errors_among, passed_over
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location
from binaudit.names.libraries import named_like_library

_NO_ELF_IN_ARCHIVE = "there is no ELF file in this archive; passed over"


ArchiveNames = Sequence[DiskFile]  # the names of one archive


@dataclass(frozen=True, kw_only=True)
class Directory:
    inventory: Inventory
    archives: Sequence[DiskFile] = ()  # those that it stands for, which are still to be listed


@dataclass(frozen=True, kw_only=True)
class BundleMaker:
    spool: Spool
    limits: Limits
    search: Search

    def from_archive(self, names: ArchiveNames) -> Inventory:
        file = names[0]
        scope = self._scope(file.path, "archive")
        scope.bundle.other_names = _other_names(names)
        contents = read_archive(file, BUNDLE_ROOT, scope)
        for alias in names[1:]:  # a wheel answers for the tags in each of its names
            if isinstance(alias.kind, Format):
                contents.add_package(BUNDLE_ROOT, alias.kind.package(alias.content(self.spool)))
        found = _finish(scope, contents, stored_size=file.stamp.size, files=names)
        if not found.bundles and not found.has_errors:
            found.diagnostics.append(passed_over(file.entry.location, _NO_ELF_IN_ARCHIVE))
        return found

    def from_directory(self, path: str) -> Directory:
        """One with no ELF file or static library of its own stands for the archives in it."""
        scope = self._scope(path, "directory")
        contents = list_tree(path)
        if self.search.headers:
            read_headers(contents, scope.bundle.base_name)
        files = []
        for entry in contents.entries:
            if scope.ignores(entry):
                contents.diagnostics.append(scope.ignored_notice)
            elif file := examine(entry, self.spool, contents.diagnostics):
                files.append(file)
        if any(file.is_build_output and not file.is_ptx for file in files):
            contents.add_package(BUNDLE_ROOT, _unpacked_package(files))
            return Directory(inventory=_gather(scope, contents, files))
        found = Inventory(diagnostics=contents.diagnostics, passed_over=_passed_over(contents))
        found.headers = contents.headers
        found.diagnostics += impostor_errors(contents.entries, PLAIN)
        archives = [file for file in files if isinstance(file.kind, Format)]
        if ptx_files := [file for file in files if file.is_ptx]:
            # They are judged, but are no reason to take the packages beside them for one release.
            beside = Contents(entries=[file.entry for file in ptx_files])
            found.add(_gather(scope, beside, ptx_files))
        return Directory(inventory=found, archives=archives)

    def from_loose_files(self, files: Sequence[DiskFile]) -> Inventory:
        """They form one bundle, rooted at their deepest common directory."""
        named = {os.path.abspath(file.path): file for file in files}
        directories = {os.path.dirname(path): os.path.dirname(named[path].path) for path in named}
        root = os.path.commonpath(list(directories))
        all_absolute = all(os.path.isabs(file.path) for file in files)
        scope = self._scope(root if all_absolute else os.path.relpath(root), "files")
        contents = Contents()
        for path, file in named.items():
            file.entry.inner = InnerPath((os.path.relpath(path, root),))
            contents.entries.append(file.entry)
        members = list(named.values())
        if self.search.neighbours:
            taken = {entry.inner for entry in contents.entries}
            for directory, as_written in directories.items():
                prefix = "" if directory == root else os.path.relpath(directory, root) + "/"
                listed = list_directory(as_written, prefix)
                listed.entries = [entry for entry in listed.entries if entry.inner not in taken]
                members += self._neighbours(listed, scope)
                contents.add(listed)
        found = _gather(scope, contents, members)
        for file in named.values():
            self._follow_links_to(file)
        return found

    def _neighbours(self, listed: Contents, scope: Scope) -> list[DiskFile]:
        """Nobody asked about an rpm or a private note beside the inputs: only libraries matter."""
        files = []
        for entry in filterfalse(scope.ignores, listed.entries):
            diagnostics: list[Diagnostic] = []
            file = examine(entry, self.spool, diagnostics)
            entry.passed_over, entry.impostor = False, None
            if file and file.kind is Plain.BINARY:
                files.append(replace(file, named=False))
            elif named_like_library(entry.name):
                listed.diagnostics += errors_among(diagnostics)
        return files

    def _follow_links_to(self, file: DiskFile) -> None:
        """A loose file is selected and excused by where it is, however it was named."""
        entry = file.entry
        entry.real_path = real_path(file.path)
        if entry.binary is None or not entry.real_path:
            return
        if home := true_home(file.path):
            entry.is_elsewhere = True
            entry.binary.homes += (self.search.viewpoint.named_alone(home),)

    def _scope(self, path: str, form: Form) -> Scope:
        bundle = Bundle(
            location=Location(path),
            form=form,
            base_name=os.path.basename(os.path.abspath(path)),
            root=self.search.viewpoint.root_at(path, is_loose=form == "files"),
        )
        return Scope(bundle=bundle, spool=self.spool, limits=self.limits, search=self.search)


def _unpacked_package(files: Iterable[DiskFile]) -> Package | None:
    packages = [file.marked for file in files if file.marked]
    if not packages:
        return None
    if len(packages) > 1:  # site-packages: no tag is that of all the files
        return Package(layout=packages[0].layout)
    return packages[0]


def _gather(scope: Scope, contents: Contents, files: Sequence[DiskFile]) -> Inventory:
    """A bundle of files on disk, with the archives among them."""
    groups = group_names(files)
    for names in groups:
        if all(name.entry.type == "link" for name in names):
            # What they lead to lies outside, and would be copied in.
            names[0].entry.stored_size = names[0].stamp.size
    stored_size = sum(entry.stored_size for entry in contents.entries)
    notices = []
    for names in groups:
        file = names[0]
        if file.kind is Plain.BINARY:
            entries = [name.entry for name in names]
            contents.binaries.append(Binary(source=file.source, names=entries, judged=file.named))
            if file.carried and file.named:
                archive = replace(file, kind=file.carried)
                contents.add(read_archive(archive, file.entry.inner, scope))
        elif isinstance(file.kind, Format):
            file.entry.other_names = _other_names(names)
            nested = read_archive(file, file.entry.inner, scope)
            contents.add(nested)
            if scope.bundle.form == "files" and not nested.binaries and not nested.has_errors:
                notices.append(passed_over(file.entry.location, _NO_ELF_IN_ARCHIVE))
    found = _finish(scope, contents, stored_size=stored_size, files=files)
    found.diagnostics += notices
    return found


def _other_names(names: Sequence[DiskFile]) -> tuple[str, ...]:
    return tuple(name.entry.name for name in names[1:])


def _finish(
    scope: Scope, contents: Contents, *, stored_size: int, files: Sequence[DiskFile]
) -> Inventory:
    """A bundle with nothing to judge, and nothing wrong, is left out."""
    bundle = replace(
        scope.bundle,
        stored_size=stored_size,
        entries=contents.entries,
        binaries=sorted(contents.binaries, key=lambda binary: str(binary.location)),
        packages=contents.packages,
        whole=contents.whole,
    )
    found = Inventory(passed_over=_passed_over(contents), headers=contents.headers)
    for file in files:
        if file.kind is Plain.BINARY or isinstance(file.kind, Format):
            found.stamps[file.path] = file.stamp
    if not contents.has_errors:
        found.diagnostics += hollow_packages(bundle)
    keep_empty = scope.search.all_archives and bundle.form == "archive"
    rest, *systems = split_off_whole_systems(bundle)
    if _has_work(rest) or (not systems and (contents.has_errors or keep_empty)):
        found.bundles.append(rest)
    elif not found.has_errors:
        found.diagnostics += impostors_claimed_for_linux(rest, rest.entries)
    found.bundles += [system for system in systems if _has_work(system) or keep_empty]
    if found.bundles or contents.has_errors:
        found.diagnostics += contents.diagnostics
    return found


def _has_work(bundle: Bundle) -> bool:
    if bundle.package.image is not None:  # it must start, even if no ELF file is left in it
        return True
    return any(binary.judged for binary in bundle.binaries)


def _passed_over(contents: Contents) -> list[Location]:
    return [entry.location for entry in contents.entries if entry.passed_over]
