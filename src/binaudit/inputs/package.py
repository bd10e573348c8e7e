"""What a package says about itself: where it is installed, and for which platforms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from binaudit.names.systems import systems_named_in
from binaudit.names.versions import parse_release

PackageFormat = Literal["wheel", "npm", "jar", "conda", "deb", "rpm", "image"]


class InstallLayout:
    """Where a package's files land. By default it is unpacked as it is, anywhere."""

    prefix: ClassVar[str | None] = None  # the absolute directory that it is always installed at
    home: str | None = None  # where its root lies in an environment that it shares
    loses_links: ClassVar[str] = ""  # what its installer does to a link, if it makes none
    is_on_library_path: ClassVar[bool] = False  # its launcher puts its root on LD_LIBRARY_PATH
    content_directory: ClassVar[str] = "."  # the one of its directories that is installed

    def place(self, path: str) -> str:
        """Where a member lands, from the top of the environment."""
        return path

    def place_alone(self, path: str) -> str:
        """Where a member lands when the package is nested, and so is a directory of its own."""
        return path

    def place_companion(self, path: str, own: "InstallLayout") -> str:
        """Where a member of a companion lands, from the top of this package's environment."""
        return self.place(path)

    def place_in_directory(self, path: str) -> str:
        """Where a member lands, from the directory that `--with PATH:DIR` names."""
        return self.place_alone(path)

    def canonical(self, path: str) -> str:
        """One spelling for the directories that differ between installations."""
        return path


class SystemLayout(InstallLayout):
    prefix = "/"


ANYWHERE = InstallLayout()


@dataclass(frozen=True, kw_only=True)
class User:
    """One other than root, as whom a container starts."""

    name: str
    fault: str = ""  # why the runtime cannot tell who it is
    closed: frozenset[str] = frozenset()  # the real paths that it cannot enter, read or start


@dataclass(frozen=True, kw_only=True)
class Image:
    """How a container image starts, from its configuration."""

    environment: Mapping[str, str] = field(default_factory=dict)
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    working_directory: str = "/"
    user: User | None = None
    crossed_links: tuple[str, ...] = ()  # those below which a later layer wrote
    # The bytes of the loader's own settings, by absolute path, with links followed.
    loader_files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What a package's metadata claims, in the metadata's own words."""

    system: str  # the packaging system, as a message calls it: `deb`, `image`
    architecture: str | None = None  # `amd64`, `all`, `arm/v7`; npm's list is joined by spaces
    systems: tuple[str, ...] = ()  # npm's `os`
    c_libraries: tuple[str, ...] = ()  # npm's `libc`
    glibc: str = ""  # the oldest release that its dependencies admit, if they name one
    cpu_level: str = ""  # that its dependencies or its system ask for, such as `x86-64-v3`
    name: str = ""
    # Names without versions, each alternative on its own. An rpm's are its capabilities, whole:
    # `zlib`, `libz.so.1()(64bit)`, `/usr/bin/sh`.
    provides: frozenset[str] = frozenset()
    dependencies: frozenset[str] = frozenset()
    recommended: frozenset[str] = frozenset()  # dependencies that users may decline
    has_install_script: bool = False  # of npm, with which it may fetch or build its binaries
    fault: str = ""  # why the metadata could not be read; only a rule that needs it says so


def highest_bound(releases: Iterable[str]) -> str:
    """Of several lower bounds, such as `2.17`, that all hold."""
    return max(releases, key=lambda text: parse_release(text) or (), default="")


@dataclass(frozen=True, kw_only=True)
class Package:
    format: PackageFormat | None = None  # None for one that is unpacked, or merely an archive
    layout: InstallLayout = ANYWHERE
    platform_tags: frozenset[str] = frozenset()
    named_tags: frozenset[str] = frozenset()  # whole, as `cp311-abi3-any`, from a wheel's name
    stated_tags: frozenset[str] = frozenset()  # the same, from its WHEEL file
    root_is_purelib: bool = False
    stands_alone: bool = False  # it is a whole system, and so a bundle even inside another
    image: Image | None = None
    declared: Declared | None = None
    library_directories: tuple[str, ...] = ()  # that its files in /etc/ld.so.conf.d add
    # By a member's path: the text in it that conda replaces with the place of installation.
    placeholders: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_part_of_a_system(self) -> bool:
        """It is installed at `/`, among directories that it does not hold."""
        return self.layout.prefix == "/" and not self.stands_alone

    @property
    def systems(self) -> set[str]:
        """Those that it says it is for, as `systems_named_in` calls them."""
        if self.format in ("deb", "rpm", "image"):
            return {"linux"}
        words = list(self.platform_tags)
        if self.declared:
            words += [self.declared.architecture or "", *self.declared.systems]
        return systems_named_in(" ".join(word for word in words if not word.startswith("!")))

    @property
    def is_for_linux(self) -> bool:
        """And for no other system."""
        return self.systems == {"linux"}

    @property
    def wheel_tags(self) -> frozenset[str]:
        """pip goes by the file name. An unpacked wheel has only its WHEEL file."""
        return self.named_tags or self.stated_tags

    def merged(self, other: "Package | None") -> "Package":
        """A package is held to all that its names and its metadata say."""
        if other is None:
            return self
        is_plain = type(other.layout) is InstallLayout
        return Package(
            format=other.format or self.format,
            layout=self.layout if is_plain else other.layout,
            platform_tags=self.platform_tags | other.platform_tags,
            named_tags=self.named_tags | other.named_tags,
            stated_tags=self.stated_tags | other.stated_tags,
            root_is_purelib=self.root_is_purelib or other.root_is_purelib,
            stands_alone=self.stands_alone or other.stands_alone,
            image=other.image or self.image,
            declared=other.declared or self.declared,
            library_directories=other.library_directories + self.library_directories,
            placeholders={**other.placeholders, **self.placeholders},
        )


PLAIN = Package()
