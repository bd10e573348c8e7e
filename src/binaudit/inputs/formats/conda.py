"""`.conda` packages: a zip archive whose payload is a tar archive."""

import re
from collections.abc import Iterator
from typing import Any

from binaudit.errors import BinauditError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import metadata_members, payload_members
from binaudit.inputs.formats.zip import Zip, first_member_name
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.model import Limits
from binaudit.inputs.package import Declared, Package, highest_bound

INDEX = "info/index.json"
PATHS = "info/paths.json"

_DEPENDENCY = re.compile(r"(?:\S*::)?([\w.+-]+)")  # as in `conda-forge::zlib >=1.3`
_GLIBC = re.compile(r"__glibc\s*(?:[^|]*,)?(?:>=?|==?|~=)?\s*(\d+\.\d+)[^|]*")
_MICROARCHITECTURE = re.compile(r"x86_64-microarch-level *[>=]* *([1-4])")
_METADATA = "metadata.json"
_PAYLOAD = re.compile(r"pkg-[^/]+\.tar\.zst")
_PART = re.compile(r"metadata\.json|(?:pkg|info)-[^/]+\.tar\.zst")


class Conda(Format):
    def recognises(self, content: Content) -> bool:
        if not _PART.fullmatch(first_member_name(content.head)):
            return False
        try:
            names = [member.name for member in Zip().members(content, Budget(Limits()))]
        except BinauditError:
            return False  # it is read as a zip archive, which reports the damage
        return _METADATA in names and len(names) > 1 and all(map(_PART.fullmatch, names))

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        parts = list(Zip().members(content, budget))
        payloads = [part for part in parts if _PAYLOAD.fullmatch(part.name)]
        infos = [part for part in parts if part.name.startswith("info-")]
        yield from payload_members(payloads, budget)
        yield from metadata_members(infos, ".", budget)


def read_index(index: dict[str, Any]) -> Package:
    """Raises ValueError if conda would not install it."""
    name = index.get("name")
    depends = index.get("depends") or []
    if not isinstance(name, str) or not isinstance(depends, list):
        raise ValueError("it has no name, or no list of dependencies")
    matches = [_DEPENDENCY.match(str(dependency)) for dependency in depends]
    bounds = [_GLIBC.fullmatch(str(dependency)) for dependency in depends]
    level = _MICROARCHITECTURE.search("\n".join(map(str, depends)))
    declared = Declared(
        system="conda",
        architecture=str(index.get("subdir") or ""),
        glibc=highest_bound(bound[1] for bound in bounds if bound),
        cpu_level=f"x86-64-v{level[1]}" if level else "",
        name=name,
        dependencies=frozenset(match[1] for match in matches if match),
    )
    return Package(format="conda", declared=declared)


def read_paths(listing: Any) -> Package:
    """Raises ValueError if it is no list of paths."""
    paths = listing.get("paths") if isinstance(listing, dict) else None
    if not isinstance(paths, list) or not all(isinstance(path, dict) for path in paths):
        raise ValueError("it has no list of paths")
    placeholders = {
        str(path.get("_path")): str(path["prefix_placeholder"])
        for path in paths
        if path.get("prefix_placeholder")
    }
    return Package(placeholders=placeholders)
