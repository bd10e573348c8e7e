"""What each file loads and which GPUs it has code for. Reports draw it; no verdict uses it."""

from dataclasses import dataclass
from typing import Literal

from binaudit.model.location import Location

Resolution = Literal["bundled", "system", "missing", "unknown"]


@dataclass(frozen=True, kw_only=True)
class DeviceTarget:
    name: str
    fat_binaries: int
    size: int


@dataclass(frozen=True, kw_only=True)
class Dependency:
    name: str
    state: Resolution
    location: Location | None = None  # of the file that is loaded, if it is bundled


@dataclass(frozen=True, kw_only=True)
class GraphFile:
    location: Location
    dependencies: tuple[Dependency, ...]
    device_targets: tuple[DeviceTarget, ...]


@dataclass(frozen=True, kw_only=True)
class Graph:
    files: tuple[GraphFile, ...] = ()
    unread: int = 0  # how many judged files are left out, as they could not be read again
