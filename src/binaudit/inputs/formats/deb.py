"""Debian packages: an `ar` archive whose payload is a tar archive, installed at `/`."""

from collections.abc import Iterator

from binaudit.inputs.content import Content
from binaudit.inputs.formats.ar import MAGIC, Ar
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import payload_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import Package, SystemLayout


class Deb(Format):
    def recognises(self, content: Content) -> bool:
        return content.head.startswith(MAGIC + b"debian-binary")

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        parts = Ar().members(content, budget)
        payloads = [part for part in parts if part.name.startswith("data.tar")]
        return payload_members(payloads, budget)

    def package(self, content: Content) -> Package:
        return Package(layout=SystemLayout())
