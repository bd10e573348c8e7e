"""Which bundle, and which file, of one release became which of the next."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Generic, TypeVar

from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.location import InnerPath
from binaudit.releases.spellings import release_name, release_path

T = TypeVar("T")
_DOTTED_NUMBER = re.compile(r"\d+(?:\.\d+)+")


@dataclass(frozen=True, kw_only=True)
class Pair(Generic[T]):
    old: T
    new: T


@dataclass(frozen=True, kw_only=True)
class Pairing(Generic[T]):
    pairs: list[Pair[T]]
    removed: list[T]  # only in the old release
    added: list[T]  # only in the new one


def pair_bundles(old: Sequence[Bundle], new: Sequence[Bundle]) -> Pairing[Bundle]:
    """By name, then by name without the version number, then without the platform tag too."""
    if len(old) == len(new) == 1:  # two lone bundles belong together whatever their names
        return Pairing(pairs=[Pair(old=old[0], new=new[0])], removed=[], added=[])
    names: list[Callable[[Bundle], Hashable]]
    names = [_name, _name_without_version, _name_without_platform]
    if _are_in_one_file(old) and _are_in_one_file(new):
        names = [lambda _: None]  # as do the images of two lone files
    images = [_image_name, _image_name_without_version, _image_platform]
    return pair_by_keys(old, new, keys=[_both(name, image) for name in names for image in images])


def further_versions(found: Pairing[Bundle]) -> Iterator[Pair[Bundle]]:
    """Pairs each new package that is left over because another version of it took its twin."""
    name = _both(_name_without_version, _image_name_without_version)

    def is_other_version(bundle: Bundle, pair: Pair[Bundle]) -> bool:
        if bundle.form != "archive" or name(bundle) != name(pair.new):
            return False
        if _name(pair.new) == _name(pair.old):
            return _name(bundle) != _name(pair.new)
        return _version(bundle) != _version(pair.new)  # or else a new variant, as for py313

    old = [pair.old for pair in found.pairs]
    left = [one for one in found.added if any(is_other_version(one, pair) for pair in found.pairs)]
    while (step := pair_by_keys(old, left, keys=[name])).pairs:
        yield from step.pairs
        left = step.added


def pair_files(old: Bundle, new: Bundle) -> Pairing[BundlePath]:
    """All but directories: by path, then by path without version numbers and hashes.

    The main name of a binary is paired only with another, and never with a link to one.
    """
    ignores_names = are_named_files(old, new)

    def path(entry: BundlePath) -> InnerPath:
        if ignores_names:  # only the members of a static library are left to tell apart
            return InnerPath(entry.inner.layers[1:])
        return entry.inner

    def same_path(entry: BundlePath) -> Hashable:
        return _is_main_name(entry), path(entry)

    def same_stable_path(entry: BundlePath) -> Hashable:
        return _is_main_name(entry), release_path(str(path(entry)))

    return pair_by_keys(_files(old), _files(new), keys=[same_path, same_stable_path])


def paired_binaries(files: Pairing[BundlePath]) -> list[Pair[Binary]]:
    """The binaries that are in both releases, each once however many names it has."""
    found = []
    for pair in files.pairs:
        if pair.old.binary and pair.new.binary and _is_main_name(pair.old):
            found.append(Pair(old=pair.old.binary, new=pair.new.binary))
    return found


def are_named_files(old: Bundle, new: Bundle) -> bool:
    """Whether the user named two files, which are then compared whatever their names."""
    return old.form == new.form == "files"


def _name(bundle: Bundle) -> str:
    return bundle.base_name


def _version(bundle: Bundle) -> list[str]:
    return _DOTTED_NUMBER.findall(bundle.base_name)[:1]


def _name_without_version(bundle: Bundle) -> str:
    return release_name(bundle.base_name)


def _name_without_platform(bundle: Bundle) -> tuple[str, ...]:
    """Of a wheel, this leaves the project, the Python tag and the ABI tag."""
    return tuple(_name_without_version(bundle).split("-")[:3])


def _are_in_one_file(bundles: Sequence[Bundle]) -> bool:
    files = {bundle.location.artifact for bundle in bundles}
    return len(files) == 1 and all(bundle.package.image for bundle in bundles)


def _image_name(bundle: Bundle) -> tuple[str, str]:
    """Which of the images in a file it is. Empty for any other bundle."""
    if bundle.package.image is None or bundle.location.name == bundle.base_name:
        return _image_platform(bundle), ""
    return _image_platform(bundle), bundle.location.name


def _image_name_without_version(bundle: Bundle) -> tuple[str, str]:
    platform, name = _image_name(bundle)
    return platform, release_name(name.replace(":", "-"))


def _image_platform(bundle: Bundle) -> str:
    if bundle.package.image is None or bundle.package.declared is None:
        return ""
    return bundle.package.declared.architecture or ""


def _both(
    first: Callable[[T], Hashable], second: Callable[[T], Hashable]
) -> Callable[[T], Hashable]:
    return lambda thing: (first(thing), second(thing))


def _files(bundle: Bundle) -> list[BundlePath]:
    return [entry for entry in bundle.entries if entry.type != "directory"]


def _is_main_name(entry: BundlePath) -> bool:
    return entry.binary is not None and entry is entry.binary.names[0]


def pair_by_keys(
    old: Iterable[T], new: Iterable[T], *, keys: Sequence[Callable[[T], Hashable]]
) -> Pairing[T]:
    """By each key in turn, from the strictest. Each pairs what those before it have left."""
    pairs: list[Pair[T]] = []
    removed, added = list(old), list(new)
    for key in keys:
        step = _pair_by(key, removed, added)
        pairs += step.pairs
        removed, added = step.removed, step.added
    return Pairing(pairs=pairs, removed=removed, added=added)


def _pair_by(key: Callable[[T], Hashable], old: Iterable[T], new: Iterable[T]) -> Pairing[T]:
    """Several things with the same key are paired in their order."""
    old_groups = _group_by(key, old)
    new_groups = _group_by(key, new)
    found: Pairing[T] = Pairing(pairs=[], removed=[], added=[])
    for value in old_groups | new_groups:
        for before, after in zip_longest(old_groups.get(value, ()), new_groups.get(value, ())):
            if after is None:
                found.removed.append(before)
            elif before is None:
                found.added.append(after)
            else:
                found.pairs.append(Pair(old=before, new=after))
    return found


def _group_by(key: Callable[[T], Hashable], things: Iterable[T]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
