"""A bundle and its companions as the file system of the machine that they are installed on."""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.summary import Summary
from binaudit.names.paths import parents, resolve

# No search path can hold a zero byte, so nothing but $ORIGIN reaches a bundle that is mounted here.
_ANYWHERE = "/\0"
_SITE_PACKAGES = "/lib/python3/site-packages"
_PYTHON_DIRECTORY = re.compile(r"/lib(?:64)?/python3\.\d+t?/")
_NESTED_PLATLIB = re.compile(r"\.whl!/[^/]+\.data/(?:platlib|purelib)/")
_WHEEL_DATA = re.compile(r"[^/]+\.data/(platlib|purelib|scripts|data)/")


class Layout:
    def __init__(
        self,
        bundle: Bundle,
        companions: Sequence[Bundle],
        summaries: Mapping[Binary, Summary],
        prefix: str | None,
    ) -> None:
        self.bundle = bundle
        self.summaries = summaries
        self.is_installed = prefix is not None or bundle.package == "deb"
        self._is_wheel = bundle.package == "wheel" and not self.is_installed
        if self.is_installed:
            self.root = posixpath.normpath(prefix or "/").rstrip("/")
        elif self._is_wheel:
            self.root = _ANYWHERE + _SITE_PACKAGES
        else:  # a directory keeps its own name, so `$ORIGIN/../lib` works when `lib` is the bundle
            self.root = f"{_ANYWHERE}/{chr(0) if bundle.form == 'archive' else bundle.base_name}"
        self.has_no_links = self._is_wheel and bundle.form == "archive"
        self._lent = [binary for companion in companions for binary in companion.binaries]
        self._entries: dict[str, Entry] = {}
        self._outside_links: set[Entry] = set()
        self._copies: dict[str, list[str]] = defaultdict(list)
        for source in (*companions, bundle):
            for entry in source.entries:
                self._entries[self.place(entry)] = entry
                if source is not bundle and source.form == "files" and entry.binary:
                    self._outside_links.add(
                        entry
                    )  # a companion named as a link stands for its target
                if entry.binary:
                    summary = summaries.get(entry.binary)
                    own = summary.soname if summary and entry is entry.binary.names[0] else None
                    for name in {entry.name, own or entry.name}:
                        self._copies[name].append(entry.path)
        self._directories = {
            path for path, entry in self._entries.items() if entry.type == "directory"
        }
        for directory in {posixpath.dirname(path) for path in self._entries}:
            self._directories.update([directory, *parents(directory)])
        self._resolved: dict[str, str | None] = {}
        self.directories_like = cache(self._directories_like)

    def place(self, entry: Entry) -> str:
        """The absolute path of an entry once it is installed."""
        if self._is_wheel and (data := _WHEEL_DATA.match(entry.old_location)):
            home = {"scripts": f"{_ANYWHERE}/bin", "data": _ANYWHERE}.get(data[1], self.root)
            return self._one_python(f"{home}/{entry.old_location[data.end() :]}")
        return f"{self.root}/{_NESTED_PLATLIB.sub('.whl!/', entry.old_location)}"

    def _one_python(self, path: str) -> str:
        return _PYTHON_DIRECTORY.sub("/lib/python3/", path) if self._is_wheel else path

    def real_path(self, path: str) -> str | None:
        if path not in self._resolved:
            self._resolved[path] = resolve(
                self._one_python(path), self._read_link, self._directories.__contains__
            )
        return self._resolved[path]

    def _read_link(self, path: str) -> str | None:
        entry = None if self.has_no_links else self._entries.get(path)
        return (
            entry.link_target
            if entry and entry.type == "link" and entry not in self._outside_links
            else None
        )

    def open(self, path: str) -> Entry | None:
        return self._entries.get(self.real_path(path) or "")

    def link_at(self, path: str) -> Entry | None:
        """The link of this name, for a path that did not open."""
        directory, _, name = path.rpartition("/")
        entry = self._entries.get(f"{self.real_path(directory)}/{name}")
        return entry if entry and entry.type == "link" else None

    def lent(self, name: str, machine: str) -> tuple[Entry, Binary] | None:
        """A companion's library of this name, which stands for the one that the machine supplies."""
        for binary in self._lent if name in self._copies else ():
            summary = self.summaries.get(binary)
            if (
                summary
                and summary.machine == machine
                and name in (summary.soname, *(e.name for e in binary.names))
            ):
                return binary.names[0], binary
        return None

    def copies_of(self, name: str) -> list[str]:
        """Shipped files with this name or SONAME."""
        return sorted(self._copies.get(posixpath.basename(name), ()))

    def _directories_like(self, pattern: str) -> list[str]:
        """For a path from the bundle's root, which may hold wildcards."""
        if self.is_installed and pattern.startswith(f"{self.root}/"):
            pattern = pattern.removeprefix(self.root)
        path = posixpath.normpath(f"{self.root}/{pattern.lstrip('/')}")
        if not re.search(r"[*?\[]", pattern):
            return [path]
        return sorted(
            d
            for d in self._directories
            if d.count("/") == path.count("/") and fnmatch.fnmatchcase(d, path)
        )

    def show(self, directory: str) -> str:
        """A directory in the user's terms."""
        path = self.real_path(directory) or posixpath.normpath(directory)
        if path != self.root and not path.startswith(f"{self.root}/"):
            return "outside the bundle"
        inner = path[len(self.root) + 1 :].replace("!/", "!")
        if self.bundle.form == "archive":
            return f"{inner}/" if inner else "the archive's root"
        return posixpath.normpath(f"{self.bundle.name}/{inner}")
