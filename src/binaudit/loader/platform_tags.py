"""What each manylinux and musllinux tag promises of the machine that installs a wheel."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from binaudit.model.summary import is_loader
from binaudit.names.versions import release_of

_ALIASES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_TAG = re.compile(r"(manylinux|musllinux)_([0-9]{1,3})_([0-9]{1,3})(?:_(\w+))?")


@cache
def _table() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_suffix(".json").read_text())["tags"])


@dataclass(frozen=True, order=True)
class PlatformTag:
    family: str
    release: tuple[int, int]
    machine: str  # empty if the tag names none

    def __str__(self) -> str:
        return "_".join(filter(None, (self.family, *map(str, self.release), self.machine)))

    def provides(self, library: str) -> bool:
        if self.family == "musllinux" and library.startswith(("libc.musl-", "ld-musl-")):
            return True
        loader = self.family == "manylinux" and is_loader(library) and "musl" not in library
        return loader or library in _libraries(self)

    def absent_symbols(self, library: str) -> list[str]:
        """Symbols that some of the tag's systems lack, though they have the library."""
        return str(_nearest(self)["absent_symbols"].get(library, "")).split()

    def knows(self, machine: str) -> bool:
        return _neighbours(self, machine)[0] is not None

    def allows_version(self, version: str, machine: str) -> bool | None:
        """None if the tag lies between two in the table, and they disagree."""
        older, newer = _neighbours(self, machine)
        family, _, rest = version.partition("_")
        if older is None or family not in older or rest in older[family].split():
            return True
        if family == "GLIBC" and older is not newer:
            release = release_of(version, family)
            return release is not None and release <= self.release
        return None if newer is None or rest in newer[family].split() else False


@cache
def parse_tag(text: str) -> PlatformTag | None:
    name, separator, machine = text.partition("_")
    match = _TAG.fullmatch(_ALIASES[name] + separator + machine if name in _ALIASES else text)
    return PlatformTag(match[1], (int(match[2]), int(match[3])), match[4] or "") if match else None


def parse_tags(texts: Iterable[str]) -> list[PlatformTag]:
    return sorted(set(filter(None, map(parse_tag, texts))))


@cache
def _policies(family: str) -> list[tuple[tuple[int, int], Any]]:
    tags = ((parse_tag(name), policy) for name, policy in _table().items())
    return sorted(
        ((tag.release, policy) for tag, policy in tags if tag and tag.family == family),
        key=lambda p: p[0],
    )


def _nearest(tag: PlatformTag) -> Any:
    policies = _policies(tag.family)
    return next(
        (policy for release, policy in reversed(policies) if release <= tag.release), policies[0][1]
    )


@cache
def _libraries(tag: PlatformTag) -> frozenset[str]:
    return frozenset(_nearest(tag)["libraries"].split())


@cache
def _neighbours(
    tag: PlatformTag, machine: str
) -> tuple[dict[str, str] | None, dict[str, str] | None]:
    """The versions of the nearest listed tags at or below, and at or above."""
    listed = [
        (release, p["versions"][machine])
        for release, p in _policies(tag.family)
        if machine in p["versions"]
    ]
    older = next(
        (versions for release, versions in reversed(listed) if release <= tag.release), None
    )
    return older, next((versions for release, versions in listed if release >= tag.release), None)
