"""What `init` learns from a build. Names are already patterns; nothing here is YAML yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The files that a rule applies to."""

    key: Literal["files", "exclude"]
    patterns: tuple[str, ...]
    optional: bool = False  # a bundle may have none of them


@dataclass(frozen=True, kw_only=True)
class SearchPaths:
    allowed: Sequence[str]
    # The most absolute entries in one file. Set if a pattern leaves the start of a path open,
    # and so would allow more than was seen.
    most_absolute: int | None


@dataclass(frozen=True, kw_only=True)
class VersionCeilings:
    machine: str | None  # None if the build is for one machine only
    ceilings: Mapping[str, str]  # the newest release that is needed of each family
    exceptions: Sequence[str]  # needed versions with no release, such as GLIBC_PRIVATE


@dataclass(frozen=True, kw_only=True)
class DeviceTargets:
    selection: Selection
    targets: Sequence[str]


class CardPin(NamedTuple):
    """The options of one `runs_on` check."""

    gpus: tuple[str, ...]
    min_share: float
    native: bool
    driver: str | None


@dataclass(frozen=True, kw_only=True)
class KeptCards:
    selection: Selection
    pin: CardPin


@dataclass(frozen=True, kw_only=True)
class KeptFeatures:
    selection: Selection | None  # None for every file
    features: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class ScatteredFeature:
    """A feature whose files would take too many patterns to name."""

    name: str
    files_having: int
    files_judged: int


@dataclass(frozen=True, kw_only=True)
class Hardening:
    kept: Sequence[KeptFeatures]
    scattered: Sequence[ScatteredFeature]


@dataclass(frozen=True, kw_only=True)
class MachinePin:
    machine: str
    files: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Machines:
    allowed: Sequence[str]
    pins: Sequence[MachinePin] = ()  # if there are several machines
    files_unplaced: int = 0  # those that no pin selects


@dataclass(frozen=True, kw_only=True)
class OwnFiles:
    """One library and its copies."""

    pattern: str
    excluded: Sequence[str]  # other libraries that the pattern would match


@dataclass(frozen=True, kw_only=True)
class SonamePin:
    name: str
    selection: OwnFiles
    allowed: Sequence[str]
    required: bool  # each selected file has a SONAME
    names_the_file: bool  # each is shipped under it


@dataclass(frozen=True, kw_only=True)
class Sonames:
    pins: Sequence[SonamePin] = ()
    pooled: Sequence[str] = ()  # in place of the pins, if those would be too many


@dataclass(frozen=True, kw_only=True)
class ExportList:
    name: str
    selection: OwnFiles
    path: str
    text: str
    only_global: bool


@dataclass(frozen=True, kw_only=True)
class Exports:
    lists: Sequence[ExportList]
    unlisted: Sequence[str]  # patterns for the libraries that no one list describes


@dataclass(frozen=True, kw_only=True)
class LearntRules:
    machines: Machines
    sonames: Sonames
    exports: Exports | None  # None if no lists were asked for
    needed: Sequence[str]
    dlopen: Sequence[str]
    search_paths: SearchPaths
    versions: Sequence[VersionCeilings]
    device_targets: Sequence[DeviceTargets]
    cards: Sequence[KeptCards]
    hardening: Hardening


@dataclass(frozen=True, kw_only=True)
class LearntWaiver:
    rule: str
    problem: str  # what is wrong with the files, as in "needs this library"
    subjects: Sequence[str]
    files: Sequence[str]
