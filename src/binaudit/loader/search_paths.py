"""The directories in which glibc and musl look for a library, in their order."""

import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from binaudit.loader.image import CACHE
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Loaded
from binaudit.loader.machine import Machine, default_directories
from binaudit.model.summary import Summary
from binaudit.names.paths import path_below

_GLIBC_ORIGIN = re.compile(r"\$(?:ORIGIN(?![A-Za-z0-9_])|\{ORIGIN\})")
_MUSL_ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})")
_MACHINE_TOKEN = re.compile(r"\$(?:(?:LIB|PLATFORM)(?![A-Za-z0-9_])|\{(?:LIB|PLATFORM)\})")


@dataclass(kw_only=True, slots=True)
class Place:
    directory: str
    label: str  # for the reader: why the loader looks here
    file_name: str | None = None  # if it is not the needed name, as the cache may have it
    doubt: str = ""  # why it is not known which directory this is
    is_one_of_many: bool = False  # with the same label, which is all that a reader needs
    search_list: Hashable = None  # the same for the directories of one list, such as a RUNPATH

    @property
    def is_relative(self) -> bool:
        return not self.directory.startswith("/")

    @property
    def depends_on_machine(self) -> bool:
        """Whether it holds $LIB or $PLATFORM, which each machine expands in its own way."""
        return _MACHINE_TOKEN.search(self.directory) is not None


class SearchPaths:
    """The rules for one process."""

    def __init__(
        self, layout: Layout, machine: Machine, *, root: Summary, origin: str, is_musl: bool
    ) -> None:
        """`origin` is the directory of the root."""
        self._layout = layout
        self._image = machine.image
        self._root = root
        self._is_musl = is_musl
        self._library_path = list(self._library_path_places(machine.library_path, origin))

    def _library_path_places(self, of_policy: Sequence[str], origin: str) -> Iterator[Place]:
        for entry in of_policy:
            for directory in self._layout.directories_like(entry):
                yield _library_path_place(directory, f"library_path {entry}")
        if self._image is None:
            return
        for entry in self._image.library_path(is_musl=self._is_musl):
            directory = entry if self._is_musl else _expand(_GLIBC_ORIGIN, entry, origin)
            label = f"LD_LIBRARY_PATH {entry or '(empty)'}"
            yield _library_path_place(self._image.absolute(directory), label)

    @cached_property
    def _defaults(self) -> list[Place]:
        if self._image is None:
            return self._defaults_of_machine() if self._layout.is_installed else []
        interpreter = self._image.interpreter_of(self._root)
        directories = self._image.default_directories(interpreter, is_musl=self._is_musl)
        if directories is None:
            doubt = f"the default directories of {interpreter} could not be read"
            return [Place(directory="", label="default directories", doubt=doubt)]
        return [
            Place(directory=one, label=f"default directory {one}", search_list="default")
            for one in directories
        ]

    def _defaults_of_machine(self) -> list[Place]:
        """The loader's own directories, where the bundle is installed into them."""
        bundle = self._layout.bundle
        found = default_directories(self._root.machine, is_musl=self._is_musl, system=bundle.format)
        for package in (bundle, *self._layout.companions):
            found = [*package.package.library_directories, *found]
        label = "the system's library directories"
        return [
            Place(directory=one, label=label, is_one_of_many=True, search_list="default")
            for one in found
            if path_below(one, self._layout.root) is not None
        ]

    @property
    def library_directories(self) -> tuple[str, ...]:
        return tuple(place.directory for place in self._library_path)

    def is_default(self, directory: str) -> bool:
        return any(directory == place.directory for place in self._defaults)

    def put_on_library_path(self, directory: str) -> None:
        self._library_path.insert(0, _library_path_place(directory, "where it is unpacked"))

    def expand_name(self, name: str, needer: Loaded) -> str:
        """Only glibc expands $ORIGIN in the name of a needed library."""
        if self._is_musl:
            return name
        return _expand(_GLIBC_ORIGIN, name, needer.origin)

    def places_for(self, name: str, needer: Loaded) -> Iterable[Place]:
        """They come one by one: far down a chain, very many are inherited."""
        if "/" in name:
            directory = posixpath.dirname(self.expand_name(name, needer))
            return [Place(directory=directory, label="its path")]
        if self._is_musl:
            return self._musl_places(needer)
        return self._glibc_places(name, needer)

    def inherited_from(self, root: Loaded) -> list[str]:
        """The directories in which libraries look because of this root."""
        places = list(self._library_path)  # an image's may hold $ORIGIN
        if self._is_musl or not _has_runpath(root):
            places += self._written_places(root, root)
        return [place.directory for place in places]

    def skips_default_paths(self, needer: Loaded) -> bool:
        """Whether the file is marked DF_1_NODEFLIB, which musl ignores."""
        if self._is_musl or needer.summary is None:
            return False
        return needer.summary.skips_default_paths

    def _glibc_places(self, name: str, needer: Loaded) -> Iterator[Place]:
        if _has_runpath(needer):
            yield from self._library_path
            yield from self._written_places(needer, needer)
        else:
            for owner in _with_ancestors(needer):
                if not _has_runpath(owner):  # only RPATH is inherited
                    yield from self._written_places(owner, needer)
            yield from self._library_path
        yield from self._cached_places(name, needer)
        if not self.skips_default_paths(needer):
            yield from self._defaults

    def _cached_places(self, name: str, needer: Loaded) -> Iterator[Place]:
        """Only an image has a cache of its own. Installing a deb or rpm runs ldconfig."""
        if self._image is None and self._layout.bundle.package.is_part_of_a_system:
            for directory, file_name in map(posixpath.split, self._layout.with_soname(name)):
                if self.is_default(directory):
                    yield Place(directory=directory, file_name=file_name, label=CACHE)
        if self._image is None or self._image.cache is None:
            return
        for path in self._image.cache.paths(name, machine=self._root.machine, bits=self._root.bits):
            if self.skips_default_paths(needer) and self._is_in_default_directory(path):
                continue
            directory, file_name = posixpath.split(path)
            yield Place(directory=directory, file_name=file_name, label=CACHE)

    def _is_in_default_directory(self, path: str) -> bool:
        return any(path.startswith(f"{place.directory}/") for place in self._defaults)

    def _musl_places(self, needer: Loaded) -> Iterator[Place]:
        yield from self._library_path
        for owner in _with_ancestors(needer):
            yield from self._written_places(owner, needer)
        yield from self._defaults

    def _written_places(self, owner: Loaded, needer: Loaded) -> Iterator[Place]:
        """The entries of the owner's RUNPATH, or of its RPATH if it has no RUNPATH."""
        if owner.summary is None:
            return
        if _has_runpath(owner):
            tag, text = "RUNPATH", owner.summary.runpath
        else:
            tag, text = "RPATH", owner.summary.rpath
        if not text:
            return

        origin_token = _GLIBC_ORIGIN
        entries = text.split(":")
        if self._is_musl:
            if "$" in _MUSL_ORIGIN.sub("", text):
                return  # musl drops the whole tag if it holds any other token
            origin_token = _MUSL_ORIGIN
            entries = [entry for entry in entries if entry]

        whose = "" if owner is needer else f" of {owner.binary.names[0].name}"
        for entry in entries:
            installed = self._layout.as_installed(entry, owner.binary)
            yield Place(
                directory=_expand(origin_token, installed, owner.origin),
                label=f"{tag} {entry or '(empty)'}{whose}",
                search_list=owner,
            )


def _library_path_place(directory: str, label: str) -> Place:
    return Place(directory=directory, label=label, search_list="library path")


def with_hwcaps(places: Iterable[Place], levels: Sequence[str]) -> list[Place]:
    """Before each directory, glibc tries its subdirectories for the processor."""
    found = []
    for place in places:
        if place.file_name is None and not place.doubt and not place.is_relative:
            for level in levels:
                directory = f"{place.directory}/{level}"
                found.append(Place(directory=directory, label=f"{place.label}, in {level}"))
        found.append(place)
    return found


def _has_runpath(loaded: Loaded) -> bool:
    return loaded.summary is not None and loaded.summary.runpath is not None


def _with_ancestors(loaded: Loaded) -> Iterator[Loaded]:
    """The file, the one that loaded it, and so on up to the root."""
    current: Loaded | None = loaded
    while current is not None:
        yield current
        current = current.parent


def _expand(token: re.Pattern[str], text: str, directory: str) -> str:
    if "$" not in text:
        return text
    # Given as a string, the directory's backslashes would be read as escapes.
    return token.sub(lambda _: directory, text)
