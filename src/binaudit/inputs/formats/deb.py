"""Debian packages: an `ar` archive whose payload is a tar archive, installed at `/`."""

import re
from collections.abc import Iterator

from binaudit.inputs.content import Content
from binaudit.inputs.formats.ar import Ar
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import metadata_members, payload_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import Declared, Package, SystemLayout, highest_bound
from binaudit.io import magic

_CONTROL_DIRECTORY = "DEBIAN"  # as `dpkg-deb --build` and `--raw-extract` call it
CONTROL = f"{_CONTROL_DIRECTORY}/control"

_FIELD = re.compile(r"^([^\s:]+):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_RELATED_NAME = re.compile(r"(?:\A|[,|])\s*([^\s,|(:]+)")
_GLIBC = re.compile(r"(?:\A|[,|])\s*libc6(?:\.1)?(?::\S+)?\s*\(\s*(?:>[=>]|=)\s*(\d+(?:\.\d+)+)")


class Deb(Format):
    def recognises(self, content: Content) -> bool:
        return content.head.startswith(magic.AR + b"debian-binary")

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        parts = list(Ar().members(content, budget))
        payloads = [part for part in parts if part.name.startswith("data.tar")]
        controls = [part for part in parts if part.name.startswith("control.tar")]
        yield from payload_members(payloads, budget)
        yield from metadata_members(controls, _CONTROL_DIRECTORY, budget)

    def package(self, content: Content) -> Package:
        return Package(format="deb", layout=SystemLayout())


def read_control(text: str) -> Package:
    fields = {name.lower(): value.strip() for name, value in _FIELD.findall(text)}
    depends = f"{fields.get('depends', '')},{fields.get('pre-depends', '')}"
    recommends = f"{fields.get('recommends', '')},{fields.get('suggests', '')}"
    declared = Declared(
        system="deb",
        architecture=fields.get("architecture"),
        # What a package's plugins need is often only recommended, which apt installs too.
        glibc=highest_bound(_GLIBC.findall(f"{depends},{fields.get('recommends', '')}")),
        name=fields.get("package", ""),
        provides=frozenset(_RELATED_NAME.findall(fields.get("provides", ""))),
        dependencies=frozenset(_RELATED_NAME.findall(depends)),
        recommended=frozenset(_RELATED_NAME.findall(recommends)),
    )
    return Package(declared=declared)
