"""Files and directories on disk."""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from binaudit.errors import InputError, cause
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.image import is_image_directory
from binaudit.inputs.identify import CONTAINER_IMAGE, Plain, identify, is_ptx
from binaudit.inputs.identify.carried import carried_by
from binaudit.inputs.identify.impostors import impostor_of
from binaudit.inputs.identify.metadata import package_marked_by
from binaudit.inputs.identify.unread import misnamed_notices
from binaudit.inputs.inventory import Stamp
from binaudit.inputs.links import dangling_notices, link_on_disk
from binaudit.inputs.members import has_execute_bit
from binaudit.inputs.model import BundlePath, Contents
from binaudit.inputs.package import Package
from binaudit.inputs.sources import Source, Spool
from binaudit.model.diagnostics import Diagnostic, passed_over, unreadable
from binaudit.model.location import InnerPath, Location
from binaudit.names.paths import is_header, parents, path_below, resolve

_BUILD_TREE_MARKS = ("CMakeCache.txt", "build.ninja", "config.status")
_LEADS_UP = "a link to a directory above, which is not followed; name it to have it checked"


@dataclass(frozen=True, kw_only=True, slots=True)
class DiskFile:
    """A regular file, reached by one of its names."""

    entry: BundlePath
    kind: Format | Plain
    stamp: Stamp
    marked: Package | None = None  # what it says about the directory that holds it
    carried: Format | None = None  # of an ELF file that is also an archive
    is_ptx: bool = False
    named: bool = True  # false for a neighbour

    @property
    def path(self) -> str:
        return self.entry.on_disk

    @property
    def source(self) -> Source:
        return Source(file=self.path, stored_size=self.stamp.size)

    def content(self, spool: Spool) -> Content:
        if os.path.isdir(self.path):
            return Content.of_directory(self.path, self.entry.name, spool)
        return Content.at(self.source, self.entry.name, spool)

    @property
    def is_build_output(self) -> bool:
        """An ELF file or a static library, as opposed to a package of them."""
        if isinstance(self.kind, Format):
            return self.kind.holds_objects
        return self.kind is Plain.BINARY


def entry_at(path: str, inner: str) -> BundlePath:
    status = os.lstat(path)
    entry = BundlePath(location=Location(path), inner=InnerPath((inner,)))
    if stat.S_ISREG(status.st_mode):
        entry.stored_size = status.st_size
        entry.is_empty = not status.st_size
        entry.executable = has_execute_bit(status.st_mode)
    elif stat.S_ISLNK(status.st_mode):
        entry.type = "link"
        entry.link_target = os.readlink(path)
        _follow(entry)
    elif stat.S_ISDIR(status.st_mode):
        entry.type = "directory"
    else:
        entry.type = "special"
    return entry


def _follow(link: BundlePath) -> None:
    link.dangling = link.leads_to_file = link.executable = False
    try:
        mode = os.stat(link.on_disk).st_mode
    except PermissionError:  # it may lead to a file, and reading it will be an error
        link.executable = None
    except OSError:
        link.dangling = True
    else:
        link.leads_to_file = stat.S_ISREG(mode)
        link.executable = link.leads_to_file and has_execute_bit(mode)


def open_file(entry: BundlePath, spool: Spool) -> DiskFile | None:
    """None unless the entry is, or leads to, a regular file. Raises OSError and InputError."""
    path = entry.on_disk
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode) and is_image_directory(path):
        return DiskFile(entry=entry, kind=CONTAINER_IMAGE, stamp=Stamp.of(status))
    if not stat.S_ISREG(status.st_mode):
        return None
    content = Content.at(Source(file=path, stored_size=status.st_size), entry.name, spool)
    kind = identify(content)
    entry.passed_over = entry.type == "file" and kind in (Plain.OTHER, Plain.LINKER_SCRIPT)
    if kind not in (Plain.BINARY, Plain.LINKER_SCRIPT):
        entry.impostor = impostor_of(content)
    return DiskFile(
        entry=entry,
        kind=kind,
        stamp=Stamp.of(status),
        marked=package_marked_by(entry.inner.layers[-1], content) if kind is Plain.OTHER else None,
        carried=carried_by(content),
        is_ptx=kind is Plain.BINARY and is_ptx(content),
    )


def examine(entry: BundlePath, spool: Spool, diagnostics: list[Diagnostic]) -> DiskFile | None:
    """For a file that was found in a directory, where other kinds of file are no error."""
    if entry.dangling:
        diagnostics += dangling_notices(entry)
        return None
    try:
        file = open_file(entry, spool)
    except (InputError, OSError) as error:
        diagnostics.append(unreadable(entry.location, error))
        return None
    if file and file.kind is Plain.OTHER:
        diagnostics += misnamed_notices(entry)
    return file


def list_directory(directory: str, inner_prefix: str) -> Contents:
    """Only the entries; nothing is opened. An empty path is the working directory."""
    found = Contents()
    start = "" if directory in ("", ".") else directory.rstrip("/") + "/"
    try:
        for name in sorted(os.listdir(directory or ".")):
            found.entries.append(entry_at(start + name, inner_prefix + name))
    except OSError as error:
        why = f"cannot list the directory: {cause(error)}"
        found.diagnostics.append(unreadable(Location(directory or "."), why))
        found.whole = False
    return found


def list_tree(root: str) -> Contents:
    """A link to a directory outside is followed once, unless it leads back up."""
    found = _list_without_links(root, "")
    top = os.path.realpath(root)
    tops = {top.rstrip("/"): ""}  # the real directories that were listed, and their inner paths
    read_link = cache(partial(link_on_disk, top=top))
    for link in found.entries:  # grows as it goes
        if link.type != "link":
            continue
        home = os.path.realpath(os.path.dirname(link.location.artifact))
        real = resolve(f"{home}/{link.name}", read_link, lambda _: True)
        if real is not None and (real or "/") != os.path.realpath(link.on_disk):
            link.in_root = real
            _follow(link)
        if real is None or not os.path.isdir(link.on_disk):
            continue
        link.linked_directory = _inner_path(real, tops)
        if link.linked_directory is not None or is_image_directory(link.on_disk):
            continue
        if any(path_below(below, real) is not None for below in (top, home)):
            found.diagnostics.append(passed_over(link.location, _LEADS_UP))
            continue
        link.is_followed = True
        tops[real] = str(link.inner)
        found.add(_list_without_links(link.on_disk, f"{link.inner}/"))
    return found


def _inner_path(real: str, tops: Mapping[str, str]) -> str | None:
    """Of a directory that was listed."""
    for top in (real, *parents(real), ""):
        if top in tops:
            return f"{tops[top]}{real.removeprefix(top)}".lstrip("/")
    return None


def _list_without_links(root: str, inner_prefix: str) -> Contents:
    found = Contents()
    pending = [(root, inner_prefix)]
    while pending:
        listed = list_directory(*pending.pop())
        found.add(listed)
        for entry in listed.entries:
            if entry.type != "directory":
                continue
            if is_image_directory(entry.location.artifact):
                entry.type = "file"  # it is read as the archive that it stands for
            else:
                pending.append((entry.location.artifact, f"{entry.inner}/"))
    return found


def read_headers(tree: Contents, name: str) -> None:
    """None if some may be elsewhere: a build tree holds only the generated ones."""
    top = "include/" if name == "include" else ""
    headers = [entry for entry in tree.entries if is_header(f"{top}{entry.inner}")]
    links = (one for one in headers if one.type == "link" and not one.leads_to_file)
    is_build_tree = any(entry.name in _BUILD_TREE_MARKS for entry in tree.entries)
    if is_build_tree or any(link.linked_directory is None for link in links):
        return
    for entry in headers:
        file = Path(entry.on_disk)
        try:
            if file.is_file():
                tree.headers[f"{top}{entry.inner}"] = file.read_bytes()
        except OSError as error:
            tree.diagnostics.append(unreadable(entry.location, error))


def group_names(files: Iterable[DiskFile]) -> list[list[DiskFile]]:
    """The names of each file. The one to report comes first: a real name, if one was given."""
    groups: dict[tuple[int, int], list[DiskFile]] = {}
    for file in sorted(files, key=lambda one: (not one.named, one.entry.type == "link", one.path)):
        groups.setdefault((file.stamp.device, file.stamp.inode), []).append(file)
    return list(groups.values())
