"""The findings of `resolves` about symbol versions, with `versions: true`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from binaudit.checks.framework.check import Violation
from binaudit.inputs.model import Binary
from binaudit.loader.loaded import Loaded
from binaudit.loader.process import Process
from binaudit.patterns import PatternSet

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


@dataclass(frozen=True, kw_only=True)
class Versions:
    needed: Mapping[str, list[str]]  # by library
    defined: frozenset[str]


def read_versions(facts: "Facts") -> Versions:
    needed: dict[str, list[str]] = {}
    for version in facts.dynamic.version_needs:
        needed.setdefault(version.library, []).append(version.name)
    return Versions(needed=needed, defined=facts.defined_versions)


class VersionFindings:
    def __init__(self, files: Mapping[Binary, Versions | None], *, excepted: PatternSet) -> None:
        self._files = files
        self._excepted = excepted

    def of(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        needer = self._files.get(loaded.binary)
        if needer is None or process.is_musl:  # musl's loader ignores versions
            return
        for edge in loaded.edges:
            if edge.target is None or self._excepted.matches_name(edge.name):
                continue
            library = edge.target.binary
            provider = self._files.get(library)
            # With a library that defines no version, glibc only prints a warning.
            if provider is None or not provider.defined:
                continue
            for name in needer.needed.get(edge.name, ()):
                if name not in provider.defined and not self._excepted.matches_name(name):
                    yield _missing(name, library)


def _missing(name: str, library: Binary) -> Violation:
    return Violation(
        subject=name,
        operator="version",
        problem="needs {n} symbol version{s} that will not be found",
        evidence=(f"the loader takes {library.inner}, which does not define it",),
        help="Build against the shipped library, or ship a newer one or use a newer base image.",
    )
