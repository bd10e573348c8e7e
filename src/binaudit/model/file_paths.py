"""The paths by which a pattern may name a file. One file has many, seen from different places."""

from dataclasses import dataclass, replace
from typing import NamedTuple


def joined(directory: str, path: str) -> str:
    return f"{directory}/{path}" if directory else path


@dataclass(frozen=True, kw_only=True)
class Root:
    """The root of a bundle, as seen from outside it."""

    near: str = ""  # from as far up as `**` may look
    absolute: str = ""
    from_work: str | None = None  # from the working directory, if it lies there
    from_elsewhere: tuple[str, ...] = ()  # from the policy's directory, and with links resolved
    is_loose: bool = False  # it is only the common directory of files that were named one by one
    is_partial: bool = False  # the run sees part of a build, as a hook does

    @property
    def is_accidental(self) -> bool:
        """In a hook, the common directory depends on what happens to be staged."""
        return self.is_loose and self.is_partial and self.from_work is not None

    def of_archive(self, path: str) -> "Root":
        """That of the archive at this path below it."""
        from_work = None if self.from_work is None else joined(self.from_work, path)
        return replace(
            self,
            near=joined(self.near, path),
            absolute=joined(self.absolute, path),
            from_work=from_work,
            from_elsewhere=tuple(joined(root, path) for root in self.from_elsewhere),
            is_loose=False,
        )


class FilePath(NamedTuple):
    inner: str  # from the root, with `/` after each nested archive
    root: Root
    real: str = ""  # of a loose file: from the working directory, with links resolved
    linked: tuple[str, ...] = ()  # from the root, through each link to a directory above it
    in_package: str = ""  # from the root of the archive that holds it, if that lies in a directory

    @property
    def from_work(self) -> str | None:
        if self.root.from_work is None:
            return None
        return joined(self.root.from_work, self.inner)
