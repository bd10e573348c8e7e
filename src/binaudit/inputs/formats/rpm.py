"""rpm packages of formats 4 and 6, installed at `/`."""

from collections.abc import Iterator

from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.package import Package

_MAGIC = b"\xed\xab\xee\xdb"


class Rpm(Format):
    def recognises(self, content: Content) -> bool:
        return content.head.startswith(_MAGIC)

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        from binaudit.inputs.formats.rpm_file import RpmFile  # most runs meet no rpm

        with content.plain_source().open() as stored:
            yield from RpmFile(stored).members(budget)

    def package(self, content: Content) -> Package | None:
        from binaudit.inputs.formats.rpm_file import RpmFile

        with content.plain_source().open() as stored:
            return RpmFile(stored).package()
