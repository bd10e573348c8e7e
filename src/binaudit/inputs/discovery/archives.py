"""Lists an archive of any format, and the archives inside it."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.discovery.disk import DiskFile
from binaudit.inputs.discovery.roots import Search
from binaudit.inputs.formats.compressed import Compressed
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.image import is_image_marker
from binaudit.inputs.identify import Plain, identify
from binaudit.inputs.identify.carried import carried_by
from binaudit.inputs.identify.impostors import impostor_of
from binaudit.inputs.identify.metadata import package_described_by, package_marked_by
from binaudit.inputs.identify.unread import asks_for_a_look, misnamed_notices, refuse_bitcode
from binaudit.inputs.links import LinkTree, resolve_member_links
from binaudit.inputs.members import Budget, Member, Part, has_execute_bit
from binaudit.inputs.model import Binary, Bundle, BundlePath, Contents, Limits, add_headers
from binaudit.inputs.package import Package
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Code, Diagnostic, passed_over, unreadable
from binaudit.model.location import InnerPath, Location
from binaudit.names.encoding import decode
from binaudit.names.libraries import named_like_library
from binaudit.names.paths import is_header, without_empty_steps

IGNORED = "not read, as the policy's 'ignore' says"


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What the readers of one bundle's files share."""

    bundle: Bundle  # still empty; it gives the paths that patterns see
    spool: Spool
    limits: Limits
    search: Search

    def ignores(self, entry: BundlePath) -> bool:
        """An ignored file is listed all the same, so `contents` sees it."""
        return entry.type == "file" and self.names_as_ignored(entry)

    def names_as_ignored(self, entry: BundlePath) -> bool:
        return bool(self.search.ignore) and self.search.ignore.matches(self.bundle.item(entry))

    @property
    def ignored_notice(self) -> Diagnostic:
        problem = f"some of its files are {IGNORED}"
        return Diagnostic(code=Code.IGNORED, location=self.bundle.location, problem=problem)


@dataclass(frozen=True, kw_only=True)
class _Archive:
    """One that is being read."""

    format: Format
    location: Location
    inner: InnerPath
    entries: dict[str, BundlePath] = field(default_factory=dict)  # the latest member of each name


def read_archive(file: DiskFile, inner: InnerPath, scope: Scope) -> Contents:
    """A fault is among the diagnostics, and the members before it are kept."""
    assert isinstance(file.kind, Format)
    archive = _Archive(format=file.kind, location=file.entry.location, inner=inner)
    reader = _Reader(scope)
    try:
        reader.read(file.content(scope.spool), archive)
    except Exception as error:  # even a fault of ours costs one archive, not the run
        reader.give_up_on(archive.location, error)
    return reader.found


class _Reader:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._budget = Budget(scope.limits)
        self.found = Contents()
        # Ignored members that a link may yet bring back. None stands for an archive.
        self._set_aside: dict[BundlePath, Binary | None] = {}

    def read(self, content: Content, archive: _Archive) -> None:
        self._budget.require_depth(len(archive.location.members) + 1)
        package = archive.format.package(content)
        self.found.add_package(archive.inner, package)
        self._add_members(archive.format.members(content, self._budget), archive, package)

    def _add_members(
        self, members: Iterable[Member], archive: _Archive, package: Package | None
    ) -> None:
        on_system = package is not None and package.is_part_of_a_system
        try:
            for member in members:
                self._add_member(member, archive)
        finally:
            self._follow_links_to_ignored(archive, on_system=on_system)
            self.found.diagnostics += resolve_member_links(archive.entries, on_system=on_system)

    def give_up_on(self, location: Location, error: Exception) -> None:
        self.found.diagnostics.append(unreadable(location, error))
        self.found.whole = False

    def _add_member(self, member: Member, archive: _Archive) -> None:
        name = without_empty_steps(member.name)
        if member.notice:
            self.found.diagnostics.append(passed_over(archive.location, member.notice))
            return
        if member.part and not name:
            self._add_tree(member.part, archive.location, archive.inner, archive.format)
            return
        if not name and member.type == "directory":
            return
        entry = BundlePath(
            location=archive.location.member(name),
            inner=archive.inner.member(name),
            link_target=member.link_target,
            is_compressed=isinstance(archive.format, Compressed),
        )
        if not member.is_installed:
            self._add_metadata(member, entry, archive)
            return
        self._check_name(member, name, archive)
        target = None
        if member.type == "hard link":
            target = archive.entries.get(without_empty_steps(member.link_target))
            self._copy_hard_link(entry, target)
        else:
            entry.type = member.type
        if member.type == "file":
            entry.executable = archive.format.is_executable(member.mode)
        archive.entries[name] = entry
        self.found.entries.append(entry)
        if member.part:
            entry.is_part = True
            entry.stored_size = member.size
            self._add_tree(member.part, entry.location, entry.inner, archive.format)
        elif self._scope.ignores(entry):
            self.found.diagnostics.append(self._scope.ignored_notice)
            self._keep_for_links(member, entry)
        elif member.type == "file":
            self._add_file(member, entry, archive)
        elif target and target.passed_over:
            self._look_again(member, entry, target, archive)

    def _look_again(
        self, link: Member, entry: BundlePath, target: BundlePath, archive: _Archive
    ) -> None:
        """What is mere data under one name may be more under that of a hard link to it."""
        if link.source or not target.stored_size:
            self._add_file(link, entry, archive)
            entry.stored_size = 0  # the bytes count once
        elif asks_for_a_look(entry.name) and not asks_for_a_look(target.name):
            why = f"a hard link to '{link.link_target}', which was passed over under that name"
            cure = "unpack the archive and check the directory"
            self.found.diagnostics.append(unreadable(entry.location, f"{why}; {cure}"))

    def _add_metadata(self, member: Member, entry: BundlePath, archive: _Archive) -> None:
        """It is listed only if it is native code, or holds some."""
        entry.is_installed = False
        entry.executable = archive.format.is_executable(member.mode)
        if self._scope.ignores(entry):
            self.found.diagnostics.append(self._scope.ignored_notice)
            return
        start = len(self.found.entries)
        self.found.entries.append(entry)
        self._add_file(member, entry, archive)
        added = self.found.entries[start:]
        for inside in added:
            inside.is_installed = False
        if not any(inside.binary for inside in added):
            del self.found.entries[start:]

    def _add_tree(self, part: Part, location: Location, inner: InnerPath, format: Format) -> None:
        self.found.add_package(inner, part.package)
        inside = _Archive(format=format, location=location, inner=inner)
        try:
            self._add_members(part.members(), inside, part.package)
        except InputError as error:
            self.give_up_on(location, error)

    def _check_name(self, member: Member, name: str, archive: _Archive) -> None:
        if not name or member.name.startswith("/") or ".." in name.split("/"):
            why = f"the member '{member.name}' would be unpacked outside the archive"
            self.found.diagnostics.append(unreadable(archive.location, why))
        may_repeat = member.type == "directory" or archive.format.holds_objects
        if not may_repeat and name in archive.entries:
            why = "more than one member has this name; each is judged"
            self.found.diagnostics.append(passed_over(archive.location.member(name), why))

    def _copy_hard_link(self, entry: BundlePath, target: BundlePath | None) -> None:
        if target is None:
            why = f"a hard link to '{entry.link_target}', which is not in the archive"
            self.found.diagnostics.append(unreadable(entry.location, why))
            return
        entry.type = target.type
        entry.link_target = target.link_target
        entry.executable = target.executable
        entry.interpreter_line = target.interpreter_line
        if self._scope.ignores(entry):
            if target in self._set_aside:
                self._set_aside[entry] = self._set_aside[target]
        elif target.binary:
            target.binary.add_name(entry)
        else:
            self._bring_back(target, entry)

    def _keep_for_links(self, member: Member, entry: BundlePath) -> None:
        """A stream cannot be read again when a link to this member turns up."""
        if member.type != "file":
            return
        with suppress(InputError):  # broken test data is what `ignore` is for
            content = self._content_of(member, entry)
            kind = identify(content)
            if kind is Plain.BINARY and not carried_by(content):
                self._set_aside[entry] = Binary(source=content.source(), names=[])
            elif kind is Plain.BINARY or isinstance(kind, Format):
                self._set_aside[entry] = None
            else:
                self._keep_header(content, entry)

    def _follow_links_to_ignored(self, archive: _Archive, *, on_system: bool) -> None:
        if not self._set_aside:
            return
        tree = LinkTree(archive.entries, at_root=True, on_system=on_system)
        for path, link in archive.entries.items():
            if link.type != "link" or self._scope.names_as_ignored(link):
                continue
            real = tree.follow(path) or ""
            is_beside_it = posixpath.dirname(real) == posixpath.dirname(path)
            if real in archive.entries and not is_beside_it:
                self._bring_back(archive.entries[real], link)

    def _bring_back(self, target: BundlePath, link: BundlePath) -> None:
        """What is ignored under one name is still judged under another."""
        if target not in self._set_aside:
            return
        binary = self._set_aside[target]
        if binary is None:
            why = f"a link to the archive {target.inner}, which 'ignore' keeps from being read"
            self.found.diagnostics.append(
                unreadable(link.location, f"{why}; ignore both or neither")
            )
            return
        if not binary.names:
            self.found.binaries.append(binary)
        binary.add_name(link)

    def _content_of(self, member: Member, entry: BundlePath) -> Content:
        return Content(entry.name, member.pieces(), spool=self._scope.spool, source=member.source)

    def _add_file(self, member: Member, entry: BundlePath, archive: _Archive) -> None:
        source = member.source
        entry.stored_size = source.stored_size if source else member.size
        if source and source.zipped and not archive.location.members:
            entry.zip_offset = source.offset
            entry.zip_compressed = source.zipped.codec is not None
        try:
            self._add_content(member, entry, archive)
        except InputError as error:
            self.give_up_on(entry.location, error)

    def _add_content(self, member: Member, entry: BundlePath, archive: _Archive) -> None:
        content = self._content_of(member, entry)
        entry.is_empty = not content.head
        kind = Plain.OTHER if member.is_data else identify(content)
        if kind is Plain.BINARY:
            self._add_binary(content, entry)
            return
        # The members of a Windows import library are named after the DLL.
        if kind is not Plain.LINKER_SCRIPT and not archive.format.holds_objects:
            entry.impostor = impostor_of(content)
        if isinstance(kind, Format):
            self.read(content, _Archive(format=kind, location=entry.location, inner=entry.inner))
            return
        if is_image_marker(content):
            self._note_unmerged_image(entry)
        entry.passed_over = True
        if entry.executable and content.head.startswith(b"#!"):
            entry.interpreter_line = decode(content.head[2:].partition(b"\n")[0])
        if archive.format.holds_objects:
            refuse_bitcode(content.head)
        self.found.add_package(archive.inner, package_marked_by(entry.inner.layers[-1], content))
        described = package_described_by(entry, content, archive.format)
        self.found.add_package(archive.inner, described)
        if kind is Plain.OTHER:
            self.found.diagnostics += misnamed_notices(entry)
        _verify_checksum(member, content)
        self._keep_header(content, entry)

    def _keep_header(self, content: Content, entry: BundlePath) -> None:
        path = entry.inner.layers[-1]
        if self._scope.search.headers and entry.is_installed and is_header(path):
            add_headers(self.found.headers, {path: b"".join(content.pieces())})

    def _add_binary(self, content: Content, entry: BundlePath) -> None:
        carried = carried_by(content)
        self.found.binaries.append(Binary(source=content.source(), names=[entry]))
        if carried:
            self.read(content, _Archive(format=carried, location=entry.location, inner=entry.inner))

    def _note_unmerged_image(self, marker: BundlePath) -> None:
        """Deep in an archive it is only cargo. At the top, the archive is meant to be the image."""
        why = "part of a container image whose layers are not merged; unpack it and check that"
        note = passed_over if "/" in marker.inner.layers[-1] else unreadable
        self.found.diagnostics.append(note(marker.location, why))


def _verify_checksum(member: Member, content: Content) -> None:
    """Damage to the first bytes of a zipped binary shows only in its checksum."""
    if member.source is None or member.source.zipped is None:
        return
    if has_execute_bit(member.mode) or named_like_library(content.name):
        for _ in member.source.pieces():
            pass
