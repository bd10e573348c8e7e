"""What each file loads and which GPUs it has code for. Reports draw it; no verdict uses it."""

from dataclasses import dataclass
from typing import Literal

from binaudit.model.location import Location

Resolution = Literal["bundled", "system", "missing", "unknown"]
Runs = Literal["native", "ptx", "partial", "no", "unknown"]


@dataclass(frozen=True, kw_only=True)
class DeviceTarget:
    name: str
    fat_binaries: int
    size: int


@dataclass(frozen=True, kw_only=True)
class CardSupport:
    """How one file runs on the cards of one target."""

    target: str
    cards: str  # their names; empty for a rare one
    runs: Runs
    fat_binaries: int
    native: int
    through_ptx: int
    missing: int
    driver: str | None  # the oldest that will do, as a CUDA version
    driver_branch: int | None
    driver_reason: str | None  # if this is set and `driver` is not, the driver is unknown

    @property
    def running(self) -> int:
        return self.native + self.through_ptx

    @property
    def share(self) -> float:
        return self.running / self.fat_binaries

    @property
    def runs_text(self) -> str:
        if self.runs == "partial":
            return f"in part ({self.running} of {self.fat_binaries})"
        if self.runs == "ptx" and self.native:
            return f"through PTX ({self.through_ptx} of {self.fat_binaries})"
        return {"native": "natively", "ptx": "through PTX"}.get(self.runs, self.runs)

    @property
    def driver_text(self) -> str:
        if not self.driver_reason:
            return "-"
        driver = f"CUDA {self.driver}" if self.driver else "unknown"
        if self.driver_branch:
            driver += f" ({self.driver_branch})"
        return f"{driver}, for {self.driver_reason}"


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
    support: tuple[CardSupport, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Graph:
    files: tuple[GraphFile, ...] = ()
    unread: int = 0  # how many judged files are left out, as they could not be read again
