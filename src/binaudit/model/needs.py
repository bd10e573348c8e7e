"""What a bundle needs of the machine that runs it. No verdict depends on it."""

from collections.abc import Mapping
from dataclasses import dataclass

from binaudit.model.location import Location
from binaudit.names.c_libraries import CLibrary


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Of a bundle's builds for one machine and one C library."""

    location: Location
    machine: str
    cpu: str | None  # None if it is unknown, or the machine has no levels
    cpu_at_least: str | None  # by the code that could be read
    cpu_file: str | None  # one that needs this level, unless it is the machine's first
    libc: CLibrary | None  # None if it is linked in or shipped
    glibc: str | None
    glibcxx: str | None
    runtime: tuple[str, ...]  # the libraries of the C and C++ runtime that it does not ship
    versions: tuple[str, ...]  # that it needs of those
    systems: tuple[str, ...] | None  # None for an image, and a machine that the table lacks
    libraries: tuple[str, ...]  # those that users supply
    gpus: tuple[str, ...]  # that run all of their vendor's code
    gpus_in_part: tuple[str, ...]
    drivers: Mapping[str, str | None]  # the oldest CUDA version for each NVIDIA GPU, if known
    unknown: Mapping[str, str]  # why `cpu` or `gpus` may be wrong, or some `files` are left out

    @property
    def path(self) -> str:
        return str(self.location)
