"""Where a file lies. Only reports, patterns and fingerprints turn these into text."""

from typing import NamedTuple

ARCHIVE_MARK = "!"


class Location(NamedTuple):
    """A file on disk, or a member of the archives that nest in one."""

    artifact: str  # the path on disk, as the user reached it
    members: tuple[str, ...] = ()  # the path inside each archive, outermost first

    def __str__(self) -> str:
        if not self.members:
            return self.artifact
        return ARCHIVE_MARK.join((self.artifact, *self.members))

    @property
    def name(self) -> str:
        path = self.members[-1] if self.members else self.artifact
        return path.rpartition("/")[2]

    @property
    def archive(self) -> "Location | None":
        """The innermost archive that this is a member of."""
        if not self.members:
            return None
        return Location(self.artifact, self.members[:-1])

    def member(self, path: str) -> "Location":
        return Location(self.artifact, (*self.members, path))

    def holds(self, other: "Location") -> bool:
        """Whether `other` is this, or lies in this directory or archive."""
        if self == Location("."):
            return True
        own = InnerPath((self.artifact, *self.members))
        return own.holds(InnerPath((other.artifact, *other.members)))

    def seen_from(self, archive: "Location | None") -> str:
        """The text without the archive's name, for a reader who has just been told it."""
        if archive is None or self.artifact != archive.artifact:
            return str(self)
        depth = len(archive.members)
        if self.members[:depth] != archive.members or len(self.members) == depth:
            return str(self)
        return ARCHIVE_MARK.join(self.members[depth:])


class InnerPath(NamedTuple):
    """A path from the root of a bundle. It does not depend on where the bundle lies."""

    layers: tuple[str, ...] = ()  # a path, then one more for each archive that is entered

    def __str__(self) -> str:
        return ARCHIVE_MARK.join(self.layers)

    @property
    def name(self) -> str:
        return self.layers[-1].rpartition("/")[2]

    @property
    def archive(self) -> "InnerPath":
        """The innermost archive that this lies in, or else the bundle's root."""
        return InnerPath(self.layers[:-1])

    @property
    def archives(self) -> "list[InnerPath]":
        """All in the bundle that this lies in, the outermost first."""
        return [InnerPath(self.layers[:depth]) for depth in range(1, len(self.layers))]

    @property
    def directory(self) -> "InnerPath":
        return self.archive.member(self.layers[-1].rpartition("/")[0] or ".")

    def member(self, path: str) -> "InnerPath":
        return InnerPath((*self.layers, path))

    def holds(self, other: "InnerPath") -> bool:
        """Whether `other` is this, or lies in this directory or archive."""
        if not self.layers:
            return True
        depth = len(self.layers) - 1
        if len(other.layers) <= depth or other.layers[:depth] != self.layers[:depth]:
            return False
        return f"{other.layers[depth]}/".startswith(self.layers[depth].rstrip("/") + "/")


BUNDLE_ROOT = InnerPath()
