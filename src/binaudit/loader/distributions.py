"""The C library of each distribution's release, and the versions of its C and C++ runtime."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from binaudit.names.c_libraries import CLibrary
from binaudit.names.versions import Release, family_among, parse_release

FAMILIES = ("GLIBC", "GLIBCXX", "CXXABI", "GCC")

_TABLE = Path(__file__).with_suffix(".json")  # written by scripts/generate_distributions.py
_RELEASES = {
    "rhel": "7 8 9 10",
    "debian": "9 10 11 12 13",
    "ubuntu": "18.04 20.04 22.04 24.04 26.04",
    "amazonlinux": "2 2023",
    "opensuse": "15.5 15.6 16.0",
    "alpine": "3.18 3.19 3.20 3.21 3.22 3.23",
}
_OTHER_NAMES = {
    "rhel": "almalinux alma rockylinux rocky centos oraclelinux ol ubi",
    "amazonlinux": "amzn",
    "opensuse": "opensuse-leap sles suse",
}
_OTHER_RELEASES = {"opensuse": {"15": "15.5", "15-sp5": "15.5", "15-sp6": "15.6", "16": "16.0"}}
_NUMBERED = re.compile(r"(?P<series>.+?)_(?P<number>[0-9.]+)")

NAMES = tuple(f"{name}-{one}" for name, releases in _RELEASES.items() for one in releases.split())


@dataclass(frozen=True)
class Distribution:
    name: str  # one of NAMES
    spelling: str = field(default="", compare=False)  # as the user wrote it

    def __str__(self) -> str:
        return self.spelling or self.name

    @property
    def libc(self) -> CLibrary:
        return "musl" if self.name.startswith("alpine-") else "glibc"

    def knows(self, machine: str) -> bool:
        return machine in _rows()[self.name]

    def has(self, version: str, machine: str) -> bool:
        """For a machine that it knows. musl's loader ignores versions."""
        if self.libc == "musl" or family_among(version, FAMILIES) is None:
            return True
        newest = self.newest_like(version, machine)
        return newest is not None and split_version(version)[1] <= split_version(newest)[1]

    def newest_like(self, version: str, machine: str) -> str | None:
        """The newest version that it has of the same series."""
        return _newest_by_series(self.name, machine).get(split_version(version)[0])


def find(name: str) -> Distribution | None:
    canonical = spellings().get(name.lower())
    return Distribution(canonical, name) if canonical else None


@cache
def spellings() -> dict[str, str]:
    """Every name that `find` takes, and the one of NAMES that it stands for."""
    found: dict[str, str] = {}
    for name, listed in _RELEASES.items():
        releases = {one: one for one in listed.split()} | _OTHER_RELEASES.get(name, {})
        for other in (name, *_OTHER_NAMES.get(name, "").split()):
            found |= {f"{other}-{said}": f"{name}-{meant}" for said, meant in releases.items()}
    return found


def systems_having(machine: str, libc: CLibrary | None, versions: Iterable[str]) -> list[str]:
    """Those of NAMES that run a bundle which takes these symbol versions from the system."""
    needed = {version for version in versions if family_among(version, FAMILIES)}
    libc = c_library_meant(libc, needed)
    return [
        system.name
        for system in map(Distribution, NAMES)
        if system.knows(machine)
        and libc in (None, system.libc)
        and all(system.has(version, machine) for version in needed)
    ]


def c_library_meant(libc: CLibrary | None, versions: Iterable[str]) -> CLibrary | None:
    """A library may need glibc's libm, or its libstdc++, and not name the C library itself."""
    if libc is None and any(version.startswith(("GLIBC", "CXXABI_")) for version in versions):
        return "glibc"
    return libc


def split_version(version: str) -> tuple[str, Release]:
    """Its series and its place there. A word, as `GLIBC_ABI_DT_RELR`, is a series of its own."""
    numbered = _NUMBERED.fullmatch(version)
    release = parse_release(numbered["number"]) if numbered else None
    if numbered is None or release is None:
        return version, ()
    return numbered["series"], release


@cache
def _rows() -> dict[str, dict[str, str]]:
    """By system and machine, the newest version of each series."""
    rows: dict[str, dict[str, str]] = json.loads(_TABLE.read_text())["systems"]
    return rows


@cache
def _newest_by_series(name: str, machine: str) -> dict[str, str]:
    return {split_version(version)[0]: version for version in _rows()[name][machine].split()}
