"""The bundles that were found, and what could not be read on the way."""

import os
from dataclasses import dataclass, field, replace

from binaudit.inputs.model import Binary, Bundle, add_headers
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.location import Location


@dataclass(frozen=True, kw_only=True, slots=True)
class Stamp:
    """It differs once a file has been written to or replaced."""

    device: int
    inode: int
    size: int
    modified: int
    changed: int
    links: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(
            device=status.st_dev,
            inode=status.st_ino,
            size=status.st_size,
            modified=status.st_mtime_ns,
            changed=status.st_ctime_ns,
            links=status.st_nlink,
        )

    def still_fits(self, path: str) -> bool:
        try:
            now = Stamp.of(os.stat(path))
        except OSError:
            return False
        if now.links != self.links:  # which moves the time of the last change too
            now = replace(now, links=self.links, changed=self.changed)
        return now == self


@dataclass(kw_only=True)
class Inventory:
    bundles: list[Bundle] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)  # of the files that were read
    passed_over: list[Location] = field(default_factory=list)  # with no sign of native code
    headers: dict[str, bytes] = field(default_factory=dict)  # also of packages with no ELF file

    @property
    def has_errors(self) -> bool:
        return any(diagnostic.is_error for diagnostic in self.diagnostics)

    @property
    def binaries(self) -> list[Binary]:
        return [binary for bundle in self.bundles for binary in bundle.binaries]

    def add(self, other: "Inventory") -> None:
        self.bundles += other.bundles
        self.diagnostics += other.diagnostics
        self.stamps |= other.stamps
        self.passed_over += other.passed_over
        add_headers(self.headers, other.headers)
