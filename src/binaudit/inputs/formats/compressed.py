"""One compressed file, as an archive with one member: `libx.so.gz!libx.so`."""

from collections.abc import Iterator

from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member


class Compressed(Format):
    """It is not in FORMATS, since what it holds decides whether it is worth opening."""

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        budget.spend(members=1)
        inner = content.expanded
        source = content.spool.keep(_charged(inner.pieces(), budget))
        yield Member(name=inner.name, size=source.size, pieces=source.pieces, source=source)


def _charged(pieces: Iterator[bytes], budget: Budget) -> Iterator[bytes]:
    """No header states the size beforehand."""
    for piece in pieces:
        budget.spend(size=len(piece))
        yield piece
