"""Makes a bundle of each form: from an archive, from a directory, and from loose files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from binaudit.inputs.archives import read_archive
from binaudit.inputs.content import Content
from binaudit.inputs.disk import (
    DiskFile,
    Examined,
    Stamp,
    examine,
    group_names,
    list_directory,
    list_tree,
)
from binaudit.inputs.formats.format import Format
from binaudit.inputs.identify import Plain
from binaudit.inputs.model import Binary, Bundle, Contents, Entry, Form, Limits
from binaudit.inputs.package import Package
from binaudit.inputs.roots import Viewpoint, real_path, true_home
from binaudit.inputs.scope import Scope
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Code, Diagnostic, passed_over
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location
from binaudit.names.libraries import named_like_library
from binaudit.patterns import PatternSet

_NO_ELF_IN_ARCHIVE = "there is no ELF file in this archive; passed over"


@dataclass(kw_only=True)
class Inventory:
    bundles: list[Bundle] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)  # of the files that were read

    @property
    def has_errors(self) -> bool:
        return any(diagnostic.is_error for diagnostic in self.diagnostics)

    def add(self, other: "Inventory") -> None:
        self.bundles += other.bundles
        self.diagnostics += other.diagnostics
        self.stamps |= other.stamps


@dataclass(frozen=True, kw_only=True)
class BundleMaker:
    spool: Spool
    limits: Limits
    ignore: PatternSet
    viewpoint: Viewpoint

    def from_archives(self, files: Iterable[DiskFile]) -> Inventory:
        found = Inventory()
        for names in group_names(files):
            found.add(self._from_archive(names))
        return found

    def _from_archive(self, names: Sequence[DiskFile]) -> Inventory:
        file = names[0]
        scope = self._scope(file.path, "archive")
        scope.bundle.other_names = _other_names(names)
        contents = _read_archive(file, BUNDLE_ROOT, scope)
        for alias in names[1:]:  # a wheel answers for the tags in each of its names
            contents.add_package(BUNDLE_ROOT, self._package_of(alias))
        found = _finish(scope, contents, stored_size=file.stamp.size, files=names)
        if not found.bundles:
            found.diagnostics.append(passed_over(file.entry.location, _NO_ELF_IN_ARCHIVE))
        return found

    def _package_of(self, file: DiskFile) -> Package | None:
        if not isinstance(file.kind, Format):
            return None
        return file.kind.package(Content.at(file.source, file.entry.name, self.spool))

    def from_directory(self, path: str) -> Inventory:
        """One with no ELF file or static library of its own stands for the archives in it."""
        scope = self._scope(path, "directory")
        contents = list_tree(path)
        files = []
        for entry in contents.entries:
            examined = self._examine(entry, scope)
            contents.diagnostics += examined.diagnostics
            if examined.file:
                files.append(examined.file)
        if any(file.is_build_output for file in files):
            contents.add_package(BUNDLE_ROOT, _unpacked_package(files))
            found = _gather(scope, contents, files)
        else:
            found = self.from_archives(file for file in files if isinstance(file.kind, Format))
            found.diagnostics += contents.diagnostics
        if not found.bundles and not found.has_errors:
            problem = "there is no ELF file in this directory"
            found.diagnostics.append(_no_elf_file(Location(path), problem))
        return found

    def from_loose_files(self, files: Sequence[DiskFile], *, neighbours: bool) -> Inventory:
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
        if neighbours:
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
        """The ELF files among the entries. What is wrong with one is added to `listed`."""
        files = []
        for entry in listed.entries:
            neighbour = self._examine_neighbour(entry, scope)
            listed.diagnostics += neighbour.diagnostics
            if neighbour.file:
                files.append(neighbour.file)
        return files

    def _follow_links_to(self, file: DiskFile) -> None:
        """A loose file is selected and excused by where it is, however it was named."""
        entry = file.entry
        entry.real_path = real_path(file.path)
        if entry.binary is None or not entry.real_path:
            return
        if home := true_home(file.path):
            entry.is_elsewhere = True
            entry.binary.homes += (self.viewpoint.named_alone(home),)

    def _examine(self, entry: Entry, scope: Scope) -> Examined:
        if scope.ignores(entry):
            return Examined(diagnostics=(scope.ignored_notice,))
        return examine(entry, self.spool)

    def _examine_neighbour(self, entry: Entry, scope: Scope) -> Examined:
        """Nobody asked about an rpm or a private note beside the inputs: only libraries matter."""
        examined = self._examine(entry, scope)
        if examined.file and examined.file.kind is Plain.BINARY:
            return Examined(file=replace(examined.file, named=False))
        if not named_like_library(entry.name):
            return Examined()
        return Examined(diagnostics=tuple(one for one in examined.diagnostics if one.is_error))

    def _scope(self, path: str, form: Form) -> Scope:
        bundle = Bundle(
            location=Location(path),
            form=form,
            base_name=os.path.basename(os.path.abspath(path)),
            root=self.viewpoint.root_at(path, is_loose=form == "files"),
        )
        return Scope(bundle=bundle, spool=self.spool, limits=self.limits, ignore=self.ignore)


def _read_archive(file: DiskFile, inner: InnerPath, scope: Scope) -> Contents:
    assert isinstance(file.kind, Format)
    location = file.entry.location
    return read_archive(file.source, file.kind, location=location, inner=inner, scope=scope)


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
            contents.binaries.append(_binary(names))
        elif isinstance(file.kind, Format):
            file.entry.other_names = _other_names(names)
            nested = _read_archive(file, file.entry.inner, scope)
            contents.add(nested)
            if scope.bundle.form == "files" and not nested.binaries and not nested.has_errors:
                notices.append(passed_over(file.entry.location, _NO_ELF_IN_ARCHIVE))
    found = _finish(scope, contents, stored_size=stored_size, files=files)
    found.diagnostics += notices
    return found


def _other_names(names: Sequence[DiskFile]) -> tuple[str, ...]:
    return tuple(name.entry.name for name in names[1:])


def _binary(names: Sequence[DiskFile]) -> Binary:
    binary = Binary(source=names[0].source, names=[], judged=names[0].named)
    for name in names:
        binary.add_name(name.entry)
    return binary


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
    found = Inventory()
    for file in files:
        if file.kind is Plain.BINARY or isinstance(file.kind, Format):
            found.stamps[file.path] = file.stamp
    if not contents.has_errors:
        found.diagnostics += _hollow_linux_packages(bundle)
    if contents.has_errors or any(binary.judged for binary in bundle.binaries):
        found.bundles.append(bundle)
        found.diagnostics += contents.diagnostics
    return found


def _hollow_linux_packages(bundle: Bundle) -> Iterator[Diagnostic]:
    for root, package in bundle.packages.items():
        if not any("linux" in tag for tag in package.platform_tags):
            continue
        if any(root.holds(binary.inner) for binary in bundle.binaries):
            continue
        nested = (entry.location for entry in bundle.entries if entry.inner == root)
        problem = "its tag says Linux, but there is no ELF file in it"
        yield _no_elf_file(next(nested, bundle.location), problem)


def _no_elf_file(location: Location, problem: str) -> Diagnostic:
    return Diagnostic(code=Code.NO_ELF_FILE, location=location, problem=problem)
