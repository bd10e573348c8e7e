"""Lays layers over each other, as unpacking an image does."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from binaudit.errors import InputError
from binaudit.inputs.formats.image.store import stored_at
from binaudit.inputs.members import Budget, Member
from binaudit.names.paths import resolve

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_MOST_LINKS = 255
_DEEPEST = 256
_DIRECTORY = Member(name="", type="directory")


@dataclass(kw_only=True, slots=True)
class _Node:
    member: Member  # hard links share one
    layer: int  # the last that wrote it, or anything below it
    is_crossed: bool = False  # a link, below which a later layer wrote
    children: dict[str, "_Node"] = field(default_factory=dict)


class FileSystem:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._layer = 0
        self._root = _Node(member=_DIRECTORY, layer=0)
        self._resolved: dict[str, list[str]] = {}  # until a link comes or anything goes

    def apply(self, layer: Iterable[Member]) -> None:
        self._layer += 1
        for member in layer:
            parent, name = _split(member.name)
            self._note_crossing(parent)
            if name.startswith(_WHITEOUT):
                self._white_out(self._find(self._resolve(parent)), name)
            elif name:
                self._add(member, self._resolve(parent), name)
            elif member.type != "directory":
                raise InputError("corrupt: a layer replaces the root directory with a file")

    def members(self) -> Iterator[Member]:
        """What is left, by path. Of the names of one file, all but the first are hard links."""
        found = [(path, node.member) for path, node in _walk(self._root, "")]
        # A hard link that had no target must not find one that came later, so it goes first.
        found.sort(key=lambda one: one[1].type != "hard link")
        first_names: dict[int, str] = {}
        for path, member in found:
            first = first_names.setdefault(id(member), path) if member.type == "file" else path
            if first != path:
                link = Member(name=path, type="hard link", link_target=first)
                yield stored_at(link, member.source) if member.source else link
            elif member.name == path:
                yield member
            else:
                yield replace(member, name=path, is_data=False)

    def walk(self) -> Iterator[tuple[str, Member]]:
        """Everything, by its absolute path."""
        return ((path, node.member) for path, node in _walk(self._root, "/"))

    def crossed_links(self) -> tuple[str, ...]:
        """Here they are followed, as umoci does. overlayfs puts a directory in their place."""
        return tuple(path for path, node in _walk(self._root, "/") if node.is_crossed)

    def _note_crossing(self, directory: str) -> None:
        node = self._root
        for name in directory.split("/")[1:]:
            if name not in node.children:
                return
            node = node.children[name]
            node.is_crossed |= node.member.type == "link" and node.layer < self._layer

    def file_at(self, path: str) -> Member | None:
        """The regular file that this path leads to."""
        node = self._follow(path)
        return node.member if node and node.member.type == "file" else None

    def names_in(self, directory: str) -> list[str]:
        node = self._follow(directory)
        return list(node.children) if node else []

    def _follow(self, path: str) -> _Node | None:
        try:
            return self._find(self._resolve(path))
        except InputError:  # a loop of links leads nowhere
            return None

    def _add(self, member: Member, parents: list[str], name: str) -> None:
        if member.type == "hard link":
            member = self._target_of(member)
        directory = self._make_directories(parents)
        old = directory.children.get(name)
        if old and old.member.type == member.type == "directory":
            old.member = member
            old.layer = self._layer
            return
        directory.children[name] = _Node(member=member, layer=self._layer)
        if old or member.type == "link":
            self._resolved.clear()

    def _target_of(self, link: Member) -> Member:
        """A link without a target stays as it is, and is an error unless a layer hides it."""
        parent, name = _split(link.link_target)
        node = self._find([*self._resolve(parent), name])
        if node is None or node.member.type == "directory":
            return link
        return node.member

    def _make_directories(self, names: list[str]) -> _Node:
        node = self._root
        for name in names:
            child = node.children.get(name)
            if child is None or child.member.type != "directory":
                self._budget.spend(members=1)
                child = node.children[name] = _Node(member=_DIRECTORY, layer=self._layer)
            child.layer = self._layer
            node = child
        return node

    def _white_out(self, directory: _Node | None, name: str) -> None:
        if directory is None:
            return
        names = list(directory.children) if name == _OPAQUE else [name.removeprefix(_WHITEOUT)]
        self._hide(directory, names)
        self._resolved.clear()

    def _hide(self, directory: _Node, names: list[str]) -> None:
        """A whiteout spares what its own layer has written."""
        for name in names:
            node = directory.children.get(name)
            if node and node.layer == self._layer:
                self._hide(node, list(node.children))
            elif node:
                del directory.children[name]

    def _find(self, names: list[str]) -> _Node | None:
        node = self._root
        for name in names:
            if name not in node.children:
                return None
            node = node.children[name]
        return node

    def _resolve(self, path: str) -> list[str]:
        if path not in self._resolved:
            self._resolved[path] = self._without_links(path)
        return self._resolved[path]

    def _without_links(self, path: str) -> list[str]:
        """With links followed, and never above the root. What is missing is taken as written."""
        real = resolve(path, self._link_at, lambda _: True, most_links=_MOST_LINKS)
        if real is None:
            raise InputError(f"a layer writes below '{path}', which is a loop of links")
        return real.split("/")[1:]

    def _link_at(self, path: str) -> str | None:
        names = path.split("/")[1:]
        if len(names) > _DEEPEST:
            raise InputError(f"a layer's directories nest more than {_DEEPEST} deep")
        node = self._find(names)
        return node.member.link_target if node and node.member.type == "link" else None


def _split(path: str) -> tuple[str, str]:
    parent, _, name = posixpath.normpath(f"/{path}").rpartition("/")
    return parent, name


def _walk(directory: _Node, prefix: str) -> Iterator[tuple[str, _Node]]:
    for name, node in sorted(directory.children.items()):
        yield prefix + name, node
        if node.children:
            yield from _walk(node, f"{prefix}{name}/")
