"""Which of a file's paths a pattern is tried on.

A pattern that selects or denies sees every path that its author may have had in mind. One that
excuses sees fewer, so that the way in which a file was named cannot get it off.
"""

import posixpath
from collections.abc import Iterable

from binaudit.model.file_paths import FilePath, Root, joined
from binaudit.model.items import Item

_NOWHERE = Root()


def _path_of(item: Item) -> FilePath:
    return item.path or FilePath(item.name, _NOWHERE)


def _as_typed(item: Item) -> list[str]:
    location = item.location
    if location is None:
        return []
    return ["/".join((posixpath.normpath(location.artifact), *location.members))]


def _near(path: FilePath) -> str:
    return joined(path.root.near, path.inner)


def anchored(item: Item) -> list[str]:
    """For `/lib/x.so`: from the bundle's root, and from each directory that may be meant."""
    path = _path_of(item)
    found = [path.inner, *path.linked]
    found += [joined(root, path.inner) for root in path.root.from_elsewhere]
    found += filter(None, (path.real, path.in_package))
    from_work = path.from_work
    if from_work is None:
        return found
    if not path.root.is_accidental:
        linked = [joined(path.root.from_work or "", inner) for inner in path.linked]
        return [*found, from_work, *linked]
    parts = from_work.split("/")
    return found + ["/".join(parts[depth:]) for depth in range(len(parts))]


def anchored_strictly(item: Item) -> list[str]:
    path = _path_of(item)
    root, from_work = path.root, path.from_work
    if from_work is None or not (root.is_loose or root.is_partial):
        return [path.inner]
    if root.is_accidental:
        return [from_work]
    return [path.inner, from_work]


def nearby(item: Item) -> Iterable[str]:
    """For `tests/**`, which must not match everything because the checkout lies under /tests."""
    return [*anchored(item), _near(_path_of(item))]


def nearby_strictly(item: Item) -> Iterable[str]:
    return [*anchored_strictly(item), _near(_path_of(item))]


def anywhere(item: Item) -> Iterable[str]:
    """For `lib/*.so`, which names only as many directories as it shows."""
    path = _path_of(item)
    return [*nearby(item), *_as_typed(item), joined(path.root.absolute, path.inner)]


def anywhere_strictly(item: Item) -> Iterable[str]:
    return [*nearby_strictly(item), *_as_typed(item)]


def shipped(item: Item) -> Iterable[str]:
    """For what a bundle ships. Where a directory or an archive lies is no part of that."""
    path = _path_of(item)
    return anchored(item) if path.root.is_loose else (path.inner, *path.linked)


def shipped_strictly(item: Item) -> Iterable[str]:
    path = _path_of(item)
    return anchored_strictly(item) if path.root.is_loose else (path.inner,)
