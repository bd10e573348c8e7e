"""Patterns that name things in a build, and still will after a rebuild."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from binaudit.inputs.model import Binary, Bundle, all_names
from binaudit.model.location import InnerPath
from binaudit.names.libraries import base_name, library_stem
from binaudit.names.paths import parents, path_below
from binaudit.patterns import Domain, PatternSet
from binaudit.releases.artifacts import parse_artifact, unversioned_library

_PLAIN_TEXT = re.compile(r"[\w$/.+:-]*")
_PATTERN_PREFIX = re.compile(r"[a-z]+:")  # as in `re:` and `lit:`
_UNSAFE_IN_GLOB = re.compile(r"[^\w/.+@!=-]")
_CPYTHON_SUFFIX = re.compile(r"\.cpython-.*\.so$")
_LONG_HASH = re.compile(r"[0-9a-f]{16,}")  # as mypyc and Rust put in a library's name
_LINUX_TAGS = re.compile(r"((?:many|musl)linux)[\d_]+([a-z]\w*)[\w.]*\.whl$")
_VERSION_SEPARATORS = ("-", "_", ".")
_UNSAFE_IN_RULE_NAME = re.compile(r"[^a-z0-9_]+")
_LONGEST_RULE_NAME = 80


def literal(text: str) -> str:
    """A pattern for this text."""
    if not text.isprintable():  # YAML cannot hold a byte that is not UTF-8
        return _glob(text)
    escaped = text.replace("$(", "$$(")  # or it would be read as a variable of the policy
    if _PLAIN_TEXT.fullmatch(text) and not _PATTERN_PREFIX.match(text):
        return escaped
    return f"lit:{escaped}"


def _glob(text: str) -> str:
    """The text as part of a glob, with `?` for each character that could mean something else."""
    return _UNSAFE_IN_GLOB.sub("?", text)


def path_pattern(inner: InnerPath) -> str:
    """A pattern for this path, with wildcards for version numbers and hashes."""
    *archives, innermost = inner.layers
    parts: list[str] = []
    for archive in archives:
        parts += _part_patterns(archive, is_archive=True)
    parts += _part_patterns(innermost, is_archive=False)
    return "/" + "/".join(parts)


def file_pattern(inner: InnerPath) -> str:
    """In `files`, a final `.so` also stands for the version that follows it."""
    return re.sub(r"\.so\.\*$", ".so", path_pattern(inner))


def lasting_patterns(binaries: Iterable[Binary]) -> list[str]:
    return sorted({file_pattern(binary.inner) for binary in binaries})


def rule_names(patterns: Sequence[str]) -> Iterator[str]:
    """For each file pattern, a word of its own that is safe as a rule's id and as a file's name."""
    seen: Counter[str] = Counter()
    for pattern in patterns:
        stem = library_stem(pattern).partition(".cpython-")[0].lower()
        name = _UNSAFE_IN_RULE_NAME.sub("-", stem)[:_LONGEST_RULE_NAME].strip("-") or "library"
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}.{seen[name]}"


def _part_patterns(path: str, *, is_archive: bool) -> Iterator[str]:
    """Only a top directory and an archive are taken to be named after a release."""
    *directories, name = path.split("/")
    for depth, directory in enumerate(directories):
        yield release_pattern(directory) if depth == 0 else name_pattern(directory)
    yield release_pattern(name) if is_archive else name_pattern(name)


def release_pattern(name: str) -> str:
    """For the name of a package, of an archive, or of the directory that one unpacks to."""
    pattern = "*".join(map(_glob, parse_artifact(name).lasting_parts))
    # A wheel must stay selected when auditwheel finds that it needs another C library.
    return _LINUX_TAGS.sub(r"\1*_\2.whl", pattern)


def name_pattern(name: str) -> str:
    """For any other name. A number with no dot may be no version there, as in `split-2`."""
    stable = unversioned_library(name)
    if not stable.endswith(".so"):
        return release_pattern(name) if "." in parse_artifact(name).version else _glob(name)
    stem, _, version = name.rpartition(".so")
    pattern = _with_version_open(stem, stable.removesuffix(".so")) + ".so"
    pattern = _CPYTHON_SUFFIX.sub(".cpython-*.so", _LONG_HASH.sub("*", pattern))
    return f"{pattern}.*" if version else pattern


def _with_version_open(name: str, stable: str) -> str:
    """A `*` for the part of the name that its stable form lacks."""
    if name == stable:
        return _glob(name)
    start = os.path.commonprefix([name, stable])  # noqa: RUF071 (characters are what is wanted)
    rest, end = name.removeprefix(start), stable.removeprefix(start)
    if rest.startswith(_VERSION_SEPARATORS):
        start += rest[0]
    return f"{_glob(start)}*{_glob(end) if rest.endswith(end) else ''}"


def library_pattern(name: str) -> str:
    """For one of the build's own libraries, in a list of libraries: its stem where that will do."""
    stem = library_stem(name)
    if stem and unversioned_library(name) == f"{stem}.so" and "*" not in name_pattern(f"{stem}.so"):
        return literal(stem)
    return name_pattern(base_name(name))


def bundle_pattern(bundle: Bundle) -> str:
    return release_pattern(bundle.base_name)


def file_patterns(chosen: Iterable[InnerPath], others: Iterable[InnerPath]) -> list[str]:
    """The fewest patterns for the chosen paths: a whole directory if it holds no other path."""
    directories_of_others: set[str] = set()
    for path in others:
        directories_of_others.update(parents(file_pattern(path)))

    groups: dict[str, list[str]] = defaultdict(list)
    for pattern in sorted({file_pattern(path) for path in chosen}):
        groups[_topmost_directory(pattern, directories_of_others)].append(pattern)

    found = []
    for directory, patterns in groups.items():
        if len(patterns) == 1:
            found += patterns
        else:
            found.append(f"{directory}/**")
    return found


def _topmost_directory(pattern: str, avoided: Collection[str]) -> str:
    """The pattern itself, if every directory above it is to be avoided."""
    for directory in reversed(parents(pattern)):
        if directory not in avoided:
            return directory
    return pattern


class Files:
    """Tries patterns on a build, since one that was made for a file may match others too."""

    def __init__(self, bundles: Iterable[Bundle], binaries: Collection[Binary]) -> None:
        self._names = {
            binary: list(all_names(bundle, binary))
            for bundle in bundles
            for binary in bundle.binaries
            if binary in binaries
        }

    def selected_by(self, pattern: str) -> set[Binary]:
        patterns = PatternSet.of([pattern], Domain.FILES)
        return {
            binary for binary, names in self._names.items() if any(map(patterns.matches, names))
        }

    def narrowed(self, pattern: str) -> tuple[dict[str, object], set[Binary]]:
        """A rule's keys that select one library and its copies, and the files that they select.

        `liba-*.so`, for `liba-1.2.so`, must not take in `liba-extra.so`.
        """
        selected = self.selected_by(pattern)
        own = {binary for binary in selected if file_pattern(binary.inner) == pattern}
        excluded = []
        for other in lasting_patterns(selected - own):
            its_files = self.selected_by(other)
            # A link that the pattern matches would still select its file.
            if own.isdisjoint(its_files) and all(len(one.names) == 1 for one in its_files):
                excluded.append(other)
                selected -= its_files
        keys = {"files": pattern, "exclude": excluded, "optional": "true"}
        return {key: value for key, value in keys.items() if value}, selected


class BuildTree:
    """The audited directories and the working directory, which move with the checkout."""

    def __init__(self, bundles: Sequence[Bundle]) -> None:
        directories = [bundle.location.artifact for bundle in bundles if bundle.form != "archive"]
        roots = [os.path.realpath(directory) for directory in (*directories, ".")]
        self._roots = [root for root in roots if not _is_system_directory(root)]
        paths = (entry.inner for bundle in bundles for entry in bundle.entries if entry.binary)
        self._own_names = {name for path in paths for name in path.layers[-1].split("/")}

    def holds(self, path: str) -> bool:
        return self._root_of(path) is not None

    def pattern(self, text: str) -> str:
        """A pattern for this text. It leaves open where the tree lies, and its names' versions."""
        if root := self._root_of(text):
            return "/*" + self._with_versions_open(text.removeprefix(root))
        if text.startswith("$ORIGIN/"):  # it leads to the build's own files, or those beside them
            pattern = "/".join(["$ORIGIN", *map(name_pattern, text.split("/")[1:])])
        else:
            pattern = self._with_versions_open(text)
        return pattern if "*" in pattern else literal(text)

    def _with_versions_open(self, path: str) -> str:
        names = path.split("/")
        return "/".join(
            name_pattern(one) if one in self._own_names else _glob(one) for one in names
        )

    def _root_of(self, path: str) -> str | None:
        return next((root for root in self._roots if path_below(path, root) is not None), None)


def _is_system_directory(path: str) -> bool:
    return path.count("/") <= 1 or path.startswith(("/usr/", "/lib"))
