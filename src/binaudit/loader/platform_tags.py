"""What each manylinux and musllinux tag promises of the machine that installs a wheel."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

from binaudit.names.c_libraries import is_glibc_loader, is_surely_musl
from binaudit.names.versions import release_of

_TABLE = Path(__file__).with_suffix(".json")  # written by scripts/generate_platform_tags.py
_GLIBC_ONLY = _TABLE.with_name("glibc_only.txt")  # written by scripts/generate_glibc_only.py
_FIRST_WITH_RELR = {"manylinux": (2, 36), "musllinux": (1, 2)}
_MACHINE_BY_OTHER_NAME = {
    "armv5tel": "armv7l",
    "armv6l": "armv7l",
    "armv8l": "armv7l",
    "i386": "i686",
    "i586": "i686",
    "arm64": "aarch64",
    "amd64": "x86_64",
}
_ALIASES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_TAG = re.compile(
    r"(?P<family>manylinux|musllinux)_(?P<major>[0-9]{1,3})_(?P<minor>[0-9]{1,3})"
    r"(?:_(?P<machine>\w+))?"
)


class Promise(Enum):
    """Whether every system of a tag has something."""

    YES = auto()
    NO = auto()
    UNKNOWN = auto()  # the table lacks the tag, and the listed tags around it do not settle it


@dataclass(frozen=True, kw_only=True, order=True)
class PlatformTag:
    family: str
    release: tuple[int, int]  # of the C library
    machine: str  # empty if the tag names none

    def __str__(self) -> str:
        major, minor = self.release
        if self.machine:
            return f"{self.family}_{major}_{minor}_{self.machine}"
        return f"{self.family}_{major}_{minor}"

    def provides(self, library: str) -> bool:
        if self.family == "musllinux" and is_surely_musl(library):
            return True
        if self.family == "manylinux" and is_glibc_loader(library):
            return True
        return library in _nearest_listed(self).libraries

    def absent_symbols(self, library: str) -> list[str]:
        """Symbols that some of the tag's systems lack, though they have the library."""
        return _nearest_listed(self).absent_symbols.get(library, "").split()

    @property
    def reads_relr(self) -> bool:
        return self.release >= _FIRST_WITH_RELR[self.family]

    def knows(self, machine: str) -> bool:
        return _listed_at_or_below(self, machine) is not None

    def promises_version(self, version: str, machine: str) -> Promise:
        """For a symbol version. A tag sets no limit on a family of versions that it omits."""
        family, _, number = version.partition("_")
        older = _listed_at_or_below(self, machine)
        if older is None or family not in older.versions[machine]:
            return Promise.YES
        if number in older.versions[machine][family].split():
            return Promise.YES

        if family == "GLIBC" and older.release != self.release:  # the tag's name gives the limit
            release = release_of(version, family)
            if release is not None and release <= self.release:
                return Promise.YES
            return Promise.NO

        newer = _listed_at_or_above(self, machine)
        if newer is None or number in newer.versions[machine][family].split():
            return Promise.UNKNOWN
        return Promise.NO


@cache
def parse_tag(text: str) -> PlatformTag | None:
    """None for anything but a manylinux or musllinux tag."""
    name, separator, machine = text.partition("_")
    match = _TAG.fullmatch(_ALIASES.get(name, name) + separator + machine)
    if match is None:
        return None
    return PlatformTag(
        family=match["family"],
        release=(int(match["major"]), int(match["minor"])),
        machine=match["machine"] or "",
    )


def plain_machine(text: str) -> str | None:
    """The machine of a tag such as `linux_x86_64`, which promises nothing else."""
    if not text.startswith("linux_"):
        return None
    machine = text.removeprefix("linux_")
    return _MACHINE_BY_OTHER_NAME.get(machine, machine)


@cache
def glibc_only_symbols() -> frozenset[str]:
    """Those that glibc exports and no musl does."""
    return frozenset(_GLIBC_ONLY.read_text().split())


def parse_tags(texts: Iterable[str]) -> list[PlatformTag]:
    tags = {parse_tag(text) for text in texts}
    return sorted(tag for tag in tags if tag is not None)


@dataclass(frozen=True, kw_only=True)
class _ListedTag:
    """A row of the table. Its long lists stay text, with spaces between words, until needed."""

    release: tuple[int, int]
    libraries: frozenset[str]
    absent_symbols: Mapping[str, str]  # by library
    versions: Mapping[str, Mapping[str, str]]  # by machine, then by family of versions


@cache
def _listed_tags(family: str) -> list[_ListedTag]:
    """The oldest comes first."""
    found = []
    for name, row in json.loads(_TABLE.read_text())["tags"].items():
        tag = parse_tag(name)
        if tag is None or tag.family != family:
            continue
        found.append(
            _ListedTag(
                release=tag.release,
                libraries=frozenset(row["libraries"].split()),
                absent_symbols=row["absent_symbols"],
                versions=row["versions"],
            )
        )
    return sorted(found, key=lambda listed: listed.release)


@cache
def _nearest_listed(tag: PlatformTag) -> _ListedTag:
    """The newest that is no newer than the tag, or else the oldest."""
    candidates = _listed_tags(tag.family)
    older = [listed for listed in candidates if listed.release <= tag.release]
    return older[-1] if older else candidates[0]


@cache
def _listed_at_or_below(tag: PlatformTag, machine: str) -> _ListedTag | None:
    for listed in reversed(_listed_tags(tag.family)):
        if listed.release <= tag.release and machine in listed.versions:
            return listed
    return None


@cache
def _listed_at_or_above(tag: PlatformTag, machine: str) -> _ListedTag | None:
    for listed in _listed_tags(tag.family):
        if listed.release >= tag.release and machine in listed.versions:
            return listed
    return None
