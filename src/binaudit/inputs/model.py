"""What the inventory finds: bundles, the paths in them, and where each binary's bytes lie."""

from dataclasses import dataclass, field
from typing import Literal

from binaudit.inputs.sources import Source
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.items import Item
from binaudit.model.location import InnerPath, Location
from binaudit.names.libraries import base_name
from binaudit.patterns import PatternSet

IGNORED = "not read, as the policy's 'ignore' says"

Form = Literal["files", "directory", "archive"]


@dataclass(frozen=True)
class Limits:
    """What one archive, with all that it nests, may hold."""

    depth: int = 8
    members: int = 500_000
    expanded_size: int = 32 << 30


@dataclass(eq=False, slots=True)
class Entry:
    old_location: str  # inside the bundle; a nested archive's members lie under `NAME!/`
    path: str  # as reported
    type: Literal["file", "link", "directory", "special"] = "file"
    stored_size: int = 0
    link_target: str = ""
    zip_offset: int | None = None  # where a zip member's data starts
    zip_compressed: bool = False
    binary: "Binary | None" = None  # what it is, or what it leads to
    dangling: bool = False

    @property
    def old_inner(self) -> str:
        return self.old_location.replace("!/", "!")

    @property
    def inner(self) -> InnerPath:
        return InnerPath(tuple(self.old_location.split("!/")))

    @property
    def location(self) -> Location:
        artifact, *members = self.path.split("!")
        return Location(artifact, tuple(members))

    @property
    def name(self) -> str:
        return self.old_location.rpartition("/")[2]


@dataclass(eq=False)
class Binary:
    source: Source
    artifact: str  # the file on disk that is it or holds it
    names: list[Entry]  # the one that it is reported under comes first
    judged: bool = True  # false for a neighbour, which counts for bundle checks only

    @property
    def path(self) -> str:
        return self.names[0].path

    @property
    def location(self) -> Location:
        return self.names[0].location

    @property
    def inner(self) -> InnerPath:
        return self.names[0].inner


@dataclass(eq=False)
class Bundle:
    name: str
    form: Form
    base_name: str
    near: str = ""  # the part of the path to its root that `**` may match
    package: str = ""  # `wheel` or `deb`, which install in their own ways
    stored_size: int = 0
    entries: list[Entry] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    wheel_tags: dict[str, set[str]] = field(
        default_factory=dict
    )  # by the location of the wheel's root
    errors: list[Diagnostic] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)
    whole: bool = True  # false if part of it could not be listed

    def item(self, entry: Entry) -> Item:
        return self.item_at(entry.inner, entry.location)

    def item_at(self, inner: InnerPath, location: Location) -> Item:
        return Item(str(inner), location=location, near_path=f"{self.near}/{inner}")

    @property
    def location(self) -> Location:
        return Location(self.name)

    def package_root(self, inner: InnerPath) -> InnerPath:
        root = self.wheel_root("!/".join(inner.layers))
        return InnerPath(tuple(root.split("!/")[:-1]))

    def platform_tags(self, inner: InnerPath) -> frozenset[str]:
        return frozenset(self.wheel_tags.get(self.wheel_root("!/".join(inner.layers)), ()))

    def admit(self, entry: Entry, ignore: PatternSet) -> bool:
        """Lists an entry, and says whether it is to be read. `contents` sees an ignored one all the same."""
        self.entries.append(entry)
        if entry.type == "file" and ignore and ignore.matches(self.item(entry)):
            self.notices.append(
                remark(self.name, "some of its files are not read, as the policy's 'ignore' says")
            )
            return False
        return True

    def wheel_root(self, location: str) -> str:
        """That of the innermost wheel that holds this location; else the bundle's own."""
        return max(
            (root for root in self.wheel_tags if location.startswith(root)), key=len, default=""
        )

    def add_wheel_name(self, root: str, path: str) -> None:
        parts = base_name(path).removesuffix(".whl").split("-")
        if path.endswith(".whl") and len(parts) >= 5:
            self.wheel_tags.setdefault(root, set()).update(parts[-1].split("."))
