"""Which bundle, and which file, of one release became which of the next."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from operator import eq
from typing import Generic, NamedTuple, TypeVar, get_args

from binaudit.inputs.model import Binary, Bundle, BundlePath, Form
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import InnerPath
from binaudit.model.units import some
from binaudit.releases.artifacts import Artifact, parse_artifact, unversioned_path

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Pair(Generic[T]):
    old: T
    new: T


@dataclass(frozen=True, kw_only=True)
class Pairing(Generic[T]):
    pairs: list[Pair[T]]
    removed: list[T]  # only in the old release
    added: list[T]  # only in the new one
    errors: dict[T, Diagnostic] = field(default_factory=dict)  # for new ones with several twins


def pair_bundles(old: Sequence[Bundle], new: Sequence[Bundle]) -> Pairing[Bundle]:
    """By project and variant. Each version among the new ones is paired, so none hides another."""
    pairs = _paired_whatever_their_names(old, new)
    is_one_file_each = _are_images_in_one_file(old) and _are_images_in_one_file(new)
    before = {one: _name(one, is_one_file_each) for one in old}
    after = {one: _name(one, is_one_file_each) for one in new}
    for pair in pairs:
        before.pop(pair.old, None)
        after.pop(pair.new, None)
    ambiguous = {}
    for bundle, twins in _likeliest_twins(before, after):
        if len(twins) > 1:
            ambiguous[bundle] = twins
        elif twins:
            pairs.append(Pair(old=twins[0], new=bundle))
    settled_old = {pair.old for pair in pairs}.union(*ambiguous.values())
    settled_new = {pair.new for pair in pairs}.union(ambiguous)
    return Pairing(
        pairs=pairs,
        removed=[bundle for bundle in old if bundle not in settled_old],
        added=[bundle for bundle in new if bundle not in settled_new],
        errors={bundle: _ambiguity(bundle, twins) for bundle, twins in ambiguous.items()},
    )


def _paired_whatever_their_names(
    old: Sequence[Bundle], new: Sequence[Bundle]
) -> list[Pair[Bundle]]:
    if [one.form for one in new] == ["directory"] and all(one.form == "archive" for one in old):
        # A build tree may have been released as several packages.
        return [Pair(old=package, new=new[0]) for package in old]
    # Lone bundles belong together, and so do a lone directory or lone files beside packages.
    pairs: list[Pair[Bundle]] = []
    for forms in (get_args(Form), ("directory", "files"), ("directory",), ("files",)):
        before = [bundle for bundle in old if bundle.form in forms]
        after = [bundle for bundle in new if bundle.form in forms]
        if len(before) == len(after) == 1:
            pairs.append(Pair(old=before[0], new=after[0]))
    return list(dict.fromkeys(pairs))


class _Name(NamedTuple):
    artifact: Artifact
    tag: str | None  # of one of several images in a file
    architecture: str  # that the package declares
    place: Sequence[str]  # the directories above it, the nearest first, without versions
    spellings: Sequence[str]  # ever more exact
    versions: tuple[str, str]  # of its file, and of its tag


def _name(bundle: Bundle, ignores_file: bool) -> _Name:
    file = "" if ignores_file else bundle.base_name
    member = "" if bundle.location.name == bundle.base_name else bundle.location.name
    artifact, image = parse_artifact(file), parse_artifact(member)
    directories = re.split("[/!]", bundle.name)[: -2 if member else -1]
    return _Name(
        artifact=artifact,
        tag=image_tag(bundle),
        architecture=_architecture(bundle),
        place=[parse_artifact(name).unversioned for name in reversed(directories)],
        spellings=(artifact.unversioned, image.unversioned, file, member),
        versions=(artifact.version, image.version),
    )


def _likeliest_twins(
    old: dict[Bundle, _Name], new: dict[Bundle, _Name]
) -> Iterator[tuple[Bundle, list[Bundle]]]:
    scores = {(one, other): _likeness(old[one], new[other]) for one in old for other in new}
    for bundle, name in new.items():
        # Two of one version, such as a zip and a tar, do not share a twin that fits one better.
        rivals = [other for other in new if new[other].versions == name.versions]
        fitting = {
            twin: score
            for twin in old
            if (score := scores[twin, bundle]) and all(scores[twin, one] <= score for one in rivals)
        }
        yield bundle, [twin for twin in fitting if fitting[twin] == max(fitting.values())]


def _likeness(old: _Name, new: _Name) -> tuple[int, ...]:
    """Empty if they differ in more than the version. The greater, the more alike."""
    if (old.artifact.project, old.artifact.variant) != (new.artifact.project, new.artifact.variant):
        return ()
    for before, after in ((old.tag, new.tag), (old.architecture, new.architecture)):
        if before and after and before != after:
            return ()
    shared_directories = sum(takewhile(bool, map(eq, old.place, new.place)))
    return shared_directories, *map(eq, old.spellings, new.spellings)


def _ambiguity(bundle: Bundle, twins: Sequence[Bundle]) -> Diagnostic:
    names = some([twin.name for twin in twins])
    return Diagnostic(
        code=Code.AMBIGUOUS_PAIR,
        location=bundle.location,
        problem=f"it was not compared, since any of these could be its last release: {names}",
        hint="name only one of them",
    )


def image_tag(bundle: Bundle) -> str | None:
    """Without version and platform. Empty if its file has only one tag, and None if no image."""
    if bundle.package.image is None:
        return None
    if bundle.location.name == bundle.base_name:
        return ""
    platform = re.escape(_architecture(bundle).replace("/", "-"))
    tag = re.sub(rf"(?:^|-)linux-{platform}$", "", bundle.location.name)
    return parse_artifact(tag.removesuffix(":latest").replace(":", "-")).unversioned


def _architecture(bundle: Bundle) -> str:
    declared = bundle.package.declared
    return (declared and declared.architecture) or ""


def _are_images_in_one_file(bundles: Sequence[Bundle]) -> bool:
    files = {bundle.location.artifact for bundle in bundles}
    return len(files) == 1 and all(bundle.package.image for bundle in bundles)


def pair_files(old: Bundle, new: Bundle) -> Pairing[BundlePath]:
    """All but directories: by path, then by path without version numbers and hashes.

    The main name of a binary is paired with another, before it is with a link to one.
    """
    ignores_names = are_named_files(old, new)

    def path(entry: BundlePath) -> InnerPath:
        if ignores_names:  # only the members of a static library are left to tell apart
            return InnerPath(entry.inner.layers[1:])
        return entry.inner

    def same_path(entry: BundlePath) -> Hashable:
        return _is_main_name(entry), path(entry)

    def stable_path(entry: BundlePath) -> str:
        # A wheel's `NAME.libs` has the project's name, in whichever case its tools wrote that.
        return re.sub(r"[\w.]+\.libs/", lambda x: x[0].lower(), unversioned_path(str(path(entry))))

    def same_stable_path(entry: BundlePath) -> Hashable:
        return _is_main_name(entry), stable_path(entry)

    def same_name(entry: BundlePath) -> Hashable:
        return stable_path(entry), entry.name

    def same_path_below_top(entry: BundlePath) -> Hashable:
        return _is_main_name(entry), unversioned_path("top/" + str(entry.inner).partition("/")[2])

    keys = [same_path, same_stable_path]
    if _top_project(old) == _top_project(new) != "":  # the user may have named two variants
        keys.append(same_path_below_top)
    files = pair_by_keys(_files(old), _files(new), keys=keys)
    # A link that became a file, or a file that became a link, neither went nor came.
    kept = pair_by_keys(files.removed, _files(new), keys=[same_name])
    known = pair_by_keys(_files(old), files.added, keys=[same_name])
    pairs = list(dict.fromkeys(files.pairs + kept.pairs + known.pairs))
    return Pairing(pairs=pairs, removed=kept.removed, added=known.added)


def paired_binaries(files: Pairing[BundlePath]) -> list[Pair[Binary]]:
    """The binaries that are in both releases, each once however many names it has."""
    found = []
    for pair in files.pairs:
        if pair.old.binary and pair.new.binary and any(map(_is_main_name, (pair.old, pair.new))):
            found.append(Pair(old=pair.old.binary, new=pair.new.binary))
    return list(dict.fromkeys(found))


def are_named_files(old: Bundle, new: Bundle) -> bool:
    """Whether the user named two files, which are then compared whatever their names."""
    return old.form == new.form == "files"


def _top_project(bundle: Bundle) -> str:
    """Empty unless all of it lies in one directory that is named after a release."""
    tops = {entry.inner.layers[0].partition("/")[0] for entry in _files(bundle)}
    artifact = parse_artifact(tops.pop() if len(tops) == 1 else "")
    return artifact.project if artifact.version else ""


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
        waiting: dict[Hashable, deque[T]] = defaultdict(deque)
        for thing in added:
            waiting[key(thing)].append(thing)
        unpaired = []
        for thing in removed:
            if twins := waiting[key(thing)]:  # several with one key are paired in their order
                pairs.append(Pair(old=thing, new=twins.popleft()))
            else:
                unpaired.append(thing)
        removed, added = unpaired, list(chain.from_iterable(waiting.values()))
    return Pairing(pairs=pairs, removed=removed, added=added)
