"""What a package says about itself: where it is installed, and for which platforms."""

from dataclasses import dataclass
from typing import ClassVar


class InstallLayout:
    """Where a package's files land. By default it is unpacked as it is, anywhere."""

    prefix: ClassVar[str | None] = None  # the absolute directory that it is always installed at
    home: ClassVar[str | None] = None  # where its root lies in an environment that it shares
    makes_links: ClassVar[bool] = True

    def place(self, path: str) -> str:
        """Where a member lands, from the top of the environment."""
        return path

    def place_alone(self, path: str) -> str:
        """Where a member lands when the package is nested, and so is a directory of its own."""
        return path

    def canonical(self, path: str) -> str:
        """One spelling for the directories that differ between installations."""
        return path


class SystemLayout(InstallLayout):
    prefix = "/"


ANYWHERE = InstallLayout()


@dataclass(frozen=True, kw_only=True)
class Package:
    layout: InstallLayout = ANYWHERE
    platform_tags: frozenset[str] = frozenset()

    def merged(self, other: "Package | None") -> "Package":
        """A package is held to all that its names and its metadata say."""
        if other is None:
            return self
        layout = self.layout if other.layout is ANYWHERE else other.layout
        return Package(layout=layout, platform_tags=self.platform_tags | other.platform_tags)


PLAIN = Package()
