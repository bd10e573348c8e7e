"""A bundle and its companions as the file system of the machine that they are installed on."""

import fnmatch
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.inputs.package import ANYWHERE, PLAIN
from binaudit.model.location import InnerPath
from binaudit.model.summary import Summary
from binaudit.names.c_libraries import is_loader
from binaudit.names.paths import directories_above, path_below, resolve

# No search path can hold a zero byte, so only $ORIGIN reaches a directory with one in its name.
_NAMELESS = "\0"
_SOMEWHERE = f"/{_NAMELESS}" * 8  # deep, since a companion may lie a few levels above the bundle
_UNPACKED = "\1"  # ends the name of the directory that stands for a nested archive
_PYTHON_DIRECTORY = re.compile(r"/lib(?:64)?/(python3\.\d+t?)/")
_ONE_PYTHON = re.compile(r"cp3(\d+)-(?:none|cp3\d+(t?)[dmu]*)-.*")
_WILDCARD = re.compile(r"[*?\[]")


@cache
def _python_directories(tags: frozenset[str]) -> frozenset[str]:
    """Such as `python3.12`, if a wheel with these tags is only for certain Pythons."""
    names = set()
    for tag in tags:
        match = _ONE_PYTHON.fullmatch(tag)
        if match is None:
            return frozenset()
        names.add(f"python3.{match[1]}{match[2] or ''}")
    return frozenset(names)


class Layout:
    def __init__(
        self,
        bundle: Bundle,
        companions: Sequence[Bundle],
        summaries: Mapping[Binary, Summary],
        prefix: str | None,
    ) -> None:
        self.bundle = bundle
        self.companions = companions
        self.summaries = summaries
        prefix = prefix or bundle.package.layout.prefix
        self.is_installed = prefix is not None
        self._install = ANYWHERE if self.is_installed else bundle.package.layout
        self._top = self._top_directory(prefix)
        home = self._install.home
        self.root = f"{self._top}/{home}" if home else self._top
        self.loses_links = self._install.loses_links if bundle.form == "archive" else ""
        self._companion_of = {binary: other for other in companions for binary in other.binaries}
        self.companion_binaries = list(self._companion_of)
        self._own_libraries: dict[str, list[Binary]] = defaultdict(list)  # by name and SONAME
        self._places: dict[BundlePath, str] = {}
        self._entries: dict[str, BundlePath] = {}
        self._followed_links: set[BundlePath] = set()
        self._copies: dict[str, list[str]] = defaultdict(list)
        for source in (*companions, bundle):
            self._lay(source)
        listed = {path for path, entry in self._entries.items() if entry.type == "directory"}
        self._directories = listed | directories_above(self._entries)
        self._resolved: dict[str, str | None] = {}
        self.finds: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)  # kept by processes
        self.directories_like = cache(self._directories_like)

    def _top_directory(self, prefix: str | None) -> str:
        if prefix is not None:
            return posixpath.normpath(prefix).rstrip("/")
        if self._install.home:
            return _SOMEWHERE
        if self.bundle.form == "archive":
            return f"{_SOMEWHERE}/{_NAMELESS}"
        # A directory keeps its own name, so `$ORIGIN/../lib` works when `lib` is the bundle.
        return f"{_SOMEWHERE}/{self.bundle.base_name}".rstrip("/")  # but `/` has none

    def _lay(self, source: Bundle) -> None:
        for entry in source.entries:
            path = self._installed_path(entry.inner, source)
            if entry.is_installed and not entry.is_compressed:  # else the loader cannot open it
                self._entries[path] = entry
            if entry.binary is None:
                continue
            if entry.is_compressed:  # once it is expanded, it lies beside its neighbours
                path = path.rpartition(_UNPACKED)[0].rpartition("/")[0] + f"/{entry.name}"
            self._places[entry] = path
            if source is not self.bundle and source.form == "files":
                self._followed_links.add(entry)  # a companion named as a link is its target
            names = {entry.name}
            summary = self.summaries.get(entry.binary)
            if summary and summary.soname and entry is entry.binary.names[0]:
                names.add(summary.soname)
            for name in names:
                self._copies[name].append(str(entry.location))
                if source is self.bundle:
                    self._own_libraries[name].append(entry.binary)

    def _installed_path(self, inner: InnerPath, source: Bundle) -> str:
        outermost = inner.layers[0]
        path = self._place_of(outermost, source)
        for depth in range(1, len(inner.layers)):
            package = source.packages.get(InnerPath(inner.layers[:depth]), PLAIN)
            path += f"{_UNPACKED}/{package.layout.place_alone(inner.layers[depth])}"
        return path

    def _place_of(self, member: str, source: Bundle) -> str:
        if source.place is not None:
            own = source.package.layout.place_in_directory(member)
            start = f"{self.root}/{self._install.content_directory}"
            return posixpath.normpath(f"{start}/{source.place}/{own}")
        placed = self._install.place(member)
        if source is not self.bundle:
            placed = self._install.place_companion(member, source.package.layout)
        path = f"{self._top}/{placed}"
        if path != f"{self.root}/{member}":  # the installer moved it
            return self._canonical(path)
        return path

    def _canonical(self, path: str) -> str:
        """The directory of a Python that will not install the wheel stays a place of its own."""
        pythons = _python_directories(self.bundle.package.named_tags)
        if pythons and not pythons.issuperset(_PYTHON_DIRECTORY.findall(path)):
            return path
        return self._install.canonical(path)

    @property
    def is_installed_at_root(self) -> bool:
        return self.root == ""

    def place(self, entry: BundlePath) -> str:
        """The absolute path, once it is installed, of a name of a binary."""
        return self._places[entry]

    def real_place(self, entry: BundlePath) -> str:
        """The same with links followed, even out of the bundle."""
        if entry.type == "link" and entry.binary is not None:
            entry = entry.binary.places[0]
        path = self.place(entry)
        return resolve(path, self._read_link, lambda _: True) or path

    def launcher_directory(self, entry: BundlePath) -> str | None:
        """Where a program that carries this file unpacks it and has the loader look."""
        archive = entry.inner.archive
        package = self.bundle.packages.get(archive, PLAIN)
        if not archive.layers or not package.layout.is_on_library_path:
            return None
        return self._installed_path(archive, self.bundle) + _UNPACKED

    def real_path(self, path: str) -> str | None:
        if path not in self._resolved:
            canonical = self._canonical(path)
            is_directory = self._directories.__contains__
            self._resolved[path] = resolve(canonical, self._read_link, is_directory)
        return self._resolved[path]

    def _read_link(self, path: str) -> str | None:
        entry = self._entries.get(path)
        if entry is None or entry.type != "link":
            return None
        if self.loses_links or entry.is_followed or entry in self._followed_links:
            return None
        return entry.link_target

    def open(self, path: str) -> BundlePath | None:
        entry = self._entries.get(self.real_path(path) or "")
        if entry and "/../" in path and self._climbs_elsewhere(path, entry):
            return None
        return entry

    def _climbs_elsewhere(self, path: str, entry: BundlePath) -> bool:
        """Behind a link to a directory outside, `..` leads to that directory's own parent."""
        for place, link in self._links_outside.items():
            if path.startswith(f"{place}/"):
                reached = link.on_disk + path.removeprefix(place)
                return os.path.realpath(reached) != os.path.realpath(entry.on_disk)
        return False

    @cached_property
    def _links_outside(self) -> dict[str, BundlePath]:
        return {path: entry for path, entry in self._entries.items() if entry.is_followed}

    def link_at(self, path: str) -> BundlePath | None:
        """The link of this name, for a path that did not open."""
        directory, _, name = path.rpartition("/")
        entry = self._entries.get(f"{self.real_path(directory)}/{name}")
        return entry if entry and entry.type == "link" else None

    def has_link_named(self, name: str) -> bool:
        return any(entry.type == "link" and entry.name == name for entry in self.bundle.entries)

    @cached_property
    def broken_links(self) -> set[str]:
        """The names of those that became text, or dangle. An absolute one may work for users."""
        return {
            entry.name
            for entry in self.bundle.entries
            if entry.lost_link or (entry.dangling and not entry.link_target.startswith("/"))
        }

    def is_a_loop(self, path: str) -> bool:
        return resolve(self._canonical(path), self._read_link, lambda _: True) is None

    def companion_library(self, name: str, machine: str) -> Binary | None:
        """A companion's library of this name. It stands for the one that the machine supplies."""
        if name not in self._copies:
            return None
        for binary in self.companion_binaries:
            summary = self.summaries.get(binary)
            if summary is None or summary.machine != machine:
                continue
            if name == summary.soname or any(entry.name == name for entry in binary.names):
                return binary
        return None

    def bundle_of(self, binary: Binary) -> Bundle:
        return self._companion_of.get(binary, self.bundle)

    def is_of_companion(self, binary: Binary) -> bool:
        return binary in self._companion_of

    def own_libraries(self, name: str) -> list[Binary]:
        """The bundle's files that have it as a name or as their SONAME."""
        return list(dict.fromkeys(self._own_libraries.get(name, ())))

    def ships(self, name: str, machine: str) -> bool:
        """Whether the bundle has a library of this name for this machine, anywhere."""
        copies = self._own_libraries.get(posixpath.basename(name), ())
        return any(
            one in self.summaries and self.summaries[one].machine == machine for one in copies
        )

    @cached_property
    def ships_a_loader(self) -> bool:
        return any(map(is_loader, self._own_libraries))

    def with_soname(self, soname: str) -> list[str]:
        """The installed paths of the bundle's libraries that have it."""
        copies = [one for one in self._own_libraries.get(soname, ()) if one in self.summaries]
        return [self.place(one.names[0]) for one in copies if self.summaries[one].soname == soname]

    def as_installed(self, search_path: str, owner: Binary) -> str:
        """conda writes the place of installation over a placeholder in the files that it lists."""
        placeholder = self.bundle_of(owner).package.placeholders.get(str(owner.inner))
        return search_path.replace(placeholder, self.root) if placeholder else search_path

    def reaches(self, directory: str, searched: Iterable[str]) -> bool:
        """`directory` is from the bundle's root."""
        return f"{self.root}/{directory}" in map(posixpath.normpath, searched)

    def shared_directories_among(self, searched: Iterable[str]) -> list[str]:
        """Those that only other packages of the environment can have, from its top."""
        absent = [posixpath.normpath(one) for one in searched if one not in self._directories]
        return [one.removeprefix(self._top) for one in absent if not self.is_fixed_place(one)]

    def copies_of(self, name: str) -> list[str]:
        """The shipped files with this name or SONAME, as a message names them."""
        return sorted(self._copies.get(posixpath.basename(name), ()))

    def _directories_like(self, pattern: str) -> list[str]:
        """For a path from the bundle's root, which may hold wildcards."""
        if self.is_installed and pattern.startswith(f"{self.root}/"):
            pattern = pattern.removeprefix(self.root)
        # A policy writes the way into a nested archive as reports do.
        relative = pattern.lstrip("/")
        path = posixpath.normpath(f"{self.root}/{relative}")
        if path not in self._directories:
            path = path.replace("!/", f"{_UNPACKED}/")
        if not _WILDCARD.search(pattern):
            return [path]
        depth = path.count("/")
        level = [directory for directory in self._directories if directory.count("/") == depth]
        return sorted(directory for directory in level if fnmatch.fnmatchcase(directory, path))

    def is_fixed_place(self, directory: str) -> bool:
        """Whether a directory is the same wherever the bundle is unpacked."""
        return _NAMELESS not in directory

    def is_inside_bundle(self, directory: str) -> bool:
        return self._from_root(directory) is not None

    def _from_root(self, directory: str) -> str | None:
        return path_below(self.real_path(directory) or posixpath.normpath(directory), self.root)

    def show(self, directory: str) -> str:
        """A directory in the user's terms."""
        path = self._from_root(directory)
        if path is None:
            return "outside the bundle"
        layers = [layer.removeprefix("/") for layer in path.split(_UNPACKED)]
        inner = str(InnerPath(tuple(layers)))
        if self.bundle.form != "archive":
            return posixpath.normpath(f"{self.bundle.name}/{inner}")
        return f"{inner}/" if inner else "the archive's root"
