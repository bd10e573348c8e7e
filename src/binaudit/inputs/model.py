"""What discovery finds: bundles, the paths in them, and where each binary's bytes lie."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from binaudit.inputs.package import PLAIN, Declared, Package, PackageFormat
from binaudit.inputs.sources import Source
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.file_paths import FilePath, Root, joined
from binaudit.model.items import Item
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location
from binaudit.names.paths import parents
from binaudit.names.systems import systems_named_in

Form = Literal["files", "directory", "archive"]
BundleFormat = Literal[PackageFormat, Form]
EntryType = Literal["file", "link", "directory", "special"]


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one archive, with all that it nests, may hold."""

    depth: int = 8
    members: int = 500_000
    expanded_size: int = 32 << 30


@dataclass(frozen=True, kw_only=True)
class Impostor:
    """What a file is that is named like a library or module, and is not ELF."""

    what: str  # for the reader: `an HTML page`
    is_foreign_binary: bool = False
    link_target: str = ""  # if it is a link that became a text file


@dataclass(eq=False, kw_only=True, slots=True)
class BundlePath:
    """One path in a bundle."""

    location: Location
    inner: InnerPath
    type: EntryType = "file"
    stored_size: int = 0
    is_empty: bool = False  # a file with no bytes
    link_target: str = ""
    zip_offset: int | None = None  # where a zip member's data starts
    zip_compressed: bool = False
    binary: "Binary | None" = None  # what it is, or what it leads to
    dangling: bool = False
    is_installed: bool = True  # false for native code among a package's metadata
    is_part: bool = False  # no file, but one of several images in one
    is_compressed: bool = False  # it is what a file such as `libx.so.gz` expands to
    passed_over: bool = False  # a regular file that shows no sign of native code
    impostor: Impostor | None = None
    interpreter_line: str = ""  # what follows the `#!` of an executable member
    real_path: str = ""  # of a loose file that was named through a link
    is_elsewhere: bool = False  # that link leads to another directory of the project
    leads_to_file: bool = False  # a link, at the end of which is a regular file
    linked_directory: str | None = None  # of a link: the directory in its archive that it leads to
    is_followed: bool = False  # a link to a directory outside, whose files are listed below it
    in_root: str = ""  # where a link of a root file system on disk leads, if not to this machine
    other_names: tuple[str, ...] = ()  # of an archive: the file names of the links to it
    executable: bool | None = False  # of the file that it is or leads to; None if not recorded

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def on_disk(self) -> str:
        """The path by which to open it."""
        return self.in_root or self.location.artifact

    @property
    def lost_link(self) -> str:
        """Where it led, if it is a link that became a text file."""
        return self.impostor.link_target if self.impostor else ""


@dataclass(eq=False, kw_only=True)
class Binary:
    """One ELF file, which links may give several names."""

    source: Source
    names: list[BundlePath]  # the one that it is reported under comes first
    judged: bool = True  # false for a neighbour, which counts for bundle checks only
    homes: tuple[Item, ...] = ()  # where it lies, if it was named through a link from elsewhere

    def __post_init__(self) -> None:
        for entry in self.names:
            entry.binary = self

    @property
    def location(self) -> Location:
        return self.names[0].location

    @property
    def inner(self) -> InnerPath:
        return self.names[0].inner

    @property
    def places(self) -> list[BundlePath]:
        """Its names that are no symbolic links. Where there are only links, they stand for it."""
        return [entry for entry in self.names if entry.type != "link"] or self.names

    @property
    def named_systems(self) -> set[str]:
        """Those that its path in an archive names."""
        members = self.location.members
        return systems_named_in(members[-1]) if members else set()

    def add_name(self, entry: BundlePath) -> None:
        entry.binary = self
        self.names.append(entry)


@dataclass(kw_only=True)
class Contents:
    """What reading one directory or archive gave."""

    entries: list[BundlePath] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    packages: dict[InnerPath, Package] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    whole: bool = True  # false if part of it could not be listed
    headers: dict[str, bytes] = field(default_factory=dict)  # by path, if they were asked for

    @property
    def has_errors(self) -> bool:
        return any(diagnostic.is_error for diagnostic in self.diagnostics)

    def add(self, other: "Contents") -> None:
        self.entries += other.entries
        self.binaries += other.binaries
        self.diagnostics += other.diagnostics
        self.whole = self.whole and other.whole
        add_headers(self.headers, other.headers)
        for root, package in other.packages.items():
            self.add_package(root, package)

    def add_package(self, root: InnerPath, package: Package | None) -> None:
        if package is not None:
            self.packages[root] = package.merged(self.packages.get(root))


@dataclass(eq=False, kw_only=True)
class Bundle:
    """What ships together: one archive, one directory, or the files that were named one by one."""

    location: Location
    form: Form
    base_name: str
    other_names: tuple[str, ...] = ()  # of an archive: the file names of the links to it
    root: Root
    stored_size: int = 0
    entries: list[BundlePath] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    packages: dict[InnerPath, Package] = field(default_factory=dict)  # itself, and those nested
    whole: bool = True  # false if part of it could not be listed
    place: str | None = None  # of a companion: where it lies, from the root of the bundle

    @property
    def name(self) -> str:
        return str(self.location)

    @property
    def package(self) -> Package:
        return self.packages.get(BUNDLE_ROOT, PLAIN)

    @property
    def format(self) -> BundleFormat:
        return self.package.format or self.form

    def format_at(self, archive: InnerPath) -> BundleFormat:
        """Of an archive in it."""
        return self.packages.get(archive, PLAIN).format or "archive"

    def package_of(self, entry: BundlePath) -> Package:
        """That of the archive in which it lies."""
        return self.packages.get(entry.inner.archive, PLAIN)

    def item(self, entry: BundlePath) -> Item:
        return self.item_at(entry.inner, entry.location, entry.real_path)

    def item_at(self, inner: InnerPath, location: Location, real_path: str = "") -> Item:
        """A path as patterns see it."""
        path = FilePath(
            "/".join(inner.layers),
            self.root,
            real=real_path,
            linked=self._linked_paths(inner),
            in_package="/".join(inner.layers[1:]) if self.form == "directory" else "",
        )
        return Item(str(inner), location=location, path=path)

    def _linked_paths(self, inner: InnerPath) -> tuple[str, ...]:
        """With `lib64 -> lib`, the file `lib/x.so` is also `lib64/x.so`."""
        if not self._links_to_directories:
            return ()
        found = []
        path = inner.layers[-1]
        for directory in (*parents(path), ""):
            below = path.removeprefix(directory).removeprefix("/")
            links = self._links_to_directories.get((*inner.layers[:-1], directory), ())
            found += [joined(link, below) for link in links]
        return tuple(found)

    @cached_property
    def _links_to_directories(self) -> dict[tuple[str, ...], list[str]]:
        """By the layers of the directory that they lead to."""
        found: dict[tuple[str, ...], list[str]] = {}
        for entry in self.entries:
            if entry.linked_directory is not None:
                layers = entry.inner.layers
                directory = (*layers[:-1], entry.linked_directory)
                found.setdefault(directory, []).append("/".join(layers))
        return found

    def package_root(self, inner: InnerPath) -> InnerPath:
        """The innermost package with platform tags that holds this path, or else the root."""
        root = inner.archive
        while root.layers and not self.packages.get(root, PLAIN).platform_tags:
            root = root.archive
        return root

    def declared_around(self, inner: InnerPath) -> Iterator[tuple[InnerPath, Declared]]:
        """The root and metadata of each package that holds this path, the innermost first."""
        while inner.layers:
            inner = inner.archive
            if declared := self.packages.get(inner, PLAIN).declared:
                yield inner, declared

    def platform_tags(self, inner: InnerPath) -> frozenset[str]:
        return self.packages.get(self.package_root(inner), PLAIN).platform_tags


def add_headers(headers: dict[str, bytes], more: Mapping[str, bytes]) -> None:
    """The variants of a release may differ in a header. It then declares what either does."""
    for path, text in more.items():
        if text not in headers.setdefault(path, text):
            headers[path] += b"\n" + text


def all_names(bundle: Bundle, binary: Binary) -> list[Item]:
    return [*map(bundle.item, binary.names), *binary.homes]


def names_by_place(bundle: Bundle, binary: Binary) -> list[list[Item]]:
    """The file's names in each directory where it really lies. An excuse must cover each place.

    A link beside the file is one more name for it. A link in another directory is not.
    """
    real = [entry for entry in binary.names if entry.type != "link" and not entry.is_elsewhere]
    places: dict[InnerPath, list[Item]] = defaultdict(list)
    for entry in binary.names:
        places[entry.inner.directory].append(bundle.item(entry))
    directories = dict.fromkeys(entry.inner.directory for entry in real)
    found = [places[directory] for directory in directories] + [[home] for home in binary.homes]
    # With no real place in sight, each link stands for the file, as a copy would.
    return found or list(places.values())
