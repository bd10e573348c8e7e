"""Where the symbolic links of one archive or directory lead."""

import os
from collections.abc import Mapping
from functools import cached_property

from binaudit.inputs.identify.unread import misnamed
from binaudit.inputs.model import BundlePath
from binaudit.model.diagnostics import Diagnostic, passed_over
from binaudit.names.paths import directories_above, parents, path_below, resolve

# Stands for the unknown directory in which a tree is unpacked. No path can name it.
_ANYWHERE = "/\0"


class LinkTree:
    """Entries by their paths, laid at `/` or in a directory about which nothing is known."""

    def __init__(
        self, entries: Mapping[str, BundlePath], *, at_root: bool, on_system: bool = False
    ) -> None:
        """With `on_system`, the system supplies the directories that the entries do not."""
        self._on_system = on_system
        self._entries = entries
        self._top = "" if at_root else _ANYWHERE

    def follow(self, path: str) -> str | None:
        """The path in the tree that this one leads to, empty for its top. None if there is none."""
        real = resolve(f"{self._top}/{path}", self._link_target, self._is_directory)
        if real is None:
            return None
        inner = path_below(real, self._top)
        if inner in self._entries or inner in self._directories:
            return inner
        return None

    @cached_property
    def _directories(self) -> set[str]:
        """An archive need not list the directories that hold its members."""
        listed = {path for path, entry in self._entries.items() if entry.type == "directory"}
        return {""} | listed | directories_above(self._entries)

    def _link_target(self, absolute: str) -> str | None:
        entry = self._entries.get(path_below(absolute, self._top) or "")
        if entry is None or entry.type != "link" or entry.is_followed:
            return None
        return entry.link_target

    def _is_directory(self, absolute: str) -> bool:
        inner = path_below(absolute, self._top)
        if inner in self._directories:
            return True
        return self._on_system and inner not in self._entries


def link_on_disk(path: str, *, top: str) -> str | None:
    """Its target. An absolute one starts at the root file system, in `top`, that holds the link."""
    if not os.path.islink(path):
        return None
    target = os.readlink(path)
    if not target.startswith("/"):
        return target
    inside = (directory for directory in parents(path) if path_below(directory, top) is not None)
    return next((root + target for root in inside if _is_root_for(target, root)), target)


def _is_root_for(target: str, directory: str) -> bool:
    """A tree that `make install` staged has only a part of a system, and is the root for that."""
    if not os.path.isdir(f"{directory}/usr"):
        return os.path.isfile(f"{directory}/etc/passwd")
    return any(os.path.lexists(f"{directory}/{name}") for name in ("etc", target.split("/")[1]))


def dangling_notices(link: BundlePath) -> list[Diagnostic]:
    """Only a link that is named like a library or package is worth a word."""
    if not misnamed(link.name):
        return []
    why = f"a link to '{link.link_target}', which leads to no file; passed over"
    return [passed_over(link.location, why)]


def resolve_member_links(entries: Mapping[str, BundlePath], *, on_system: bool) -> list[Diagnostic]:
    """Makes each link a name of the binary that it leads to, or marks it as dangling.

    The archive may be a root file system, so this follows absolute links into it too.
    """
    at_root = LinkTree(entries, at_root=True, on_system=on_system)
    notices = []
    for path, link in entries.items():
        if link.type != "link":
            continue
        real = at_root.follow(path)
        if real is None:
            link.dangling = True
            notices += dangling_notices(link)
        elif real not in entries or entries[real].type == "directory":
            link.linked_directory = real
        else:
            _lead_to(link, entries[real])
    return notices


def _lead_to(link: BundlePath, target: BundlePath) -> None:
    link.leads_to_file = target.type == "file"
    link.executable = target.executable
    if target.binary and link.binary is None:
        target.binary.add_name(link)
    elif target.binary is None:
        target.other_names += (link.name,)
