"""The findings of `resolves` about symbol versions, which glibc compares before any symbol."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.checks.framework.check import Violation
from binaudit.elf.facts import Facts, per_file
from binaudit.inputs.model import Binary
from binaudit.loader.loaded import Loaded, Supplier
from binaudit.loader.machine import is_in_every_process, is_runtime
from binaudit.loader.process import Process
from binaudit.patterns import PatternSet


class Need(NamedTuple):
    library: str
    version: str


@dataclass(frozen=True, kw_only=True)
class Versions:
    needed: Mapping[str, Sequence[str]]  # by library
    weak: frozenset[Need]  # glibc goes on without these
    defined: frozenset[str]
    imports: Mapping[Need, Sequence[str]]  # but not those from the runtime
    exports_without_table: frozenset[str]  # empty if the file has a table of symbol versions

    def meets(self, need: Need, needer: "Versions") -> bool:
        if self.defined:
            return need.version in self.defined or need in needer.weak
        # glibc only warns of a library that defines no version. But if it has no table of them
        # at all, glibc aborts on finding there a symbol that was asked for with a version.
        return self.exports_without_table.isdisjoint(needer.imports.get(need, ()))


@per_file
def read_versions(facts: Facts) -> Versions:
    needed: dict[str, list[str]] = {}
    weak = set()
    for version in facts.version_needs:
        needed.setdefault(version.library, []).append(version.name)
        if version.is_weak:
            weak.add(Need(library=version.library, version=version.name))

    imports: dict[Need, list[str]] = {}
    others = {library for library in needed if library and not is_runtime(library)}
    for symbol in facts.dynamic_symbols.versioned_from(others):
        if symbol.name and symbol.binding != "local":
            need = Need(library=symbol.library, version=symbol.version)
            imports.setdefault(need, []).append(symbol.name)

    exports: frozenset[str] = frozenset()
    if not needed and not facts.defined_versions and facts.summary.libc != "musl":
        exports = frozenset(symbol.name for symbol in facts.exports())
    return Versions(
        needed=needed,
        weak=frozenset(weak),
        defined=facts.defined_versions,
        imports=imports,
        exports_without_table=exports,
    )


class VersionFindings:
    def __init__(self, files: Mapping[Binary, Versions], *, excepted: PatternSet) -> None:
        self._files = files
        self._excepted = excepted

    def lost(self, loaded: Loaded, process: Process) -> dict[Need, Binary]:
        """Each needed version that is not met, with the library that the loader takes for it."""
        found: dict[Need, Binary] = {}
        needer = self._files.get(loaded.binary)
        if needer is None or process.is_musl:  # musl's loader ignores versions
            return found
        for library, versions in needer.needed.items():
            edge = process.requested.get(library)
            if edge is None or edge.target is None or edge.target.binary not in self._files:
                continue
            provider = self._files[edge.target.binary]
            if provider.defined.issuperset(versions):
                continue
            for version in versions:
                need = Need(library=library, version=version)
                if not provider.meets(need, needer):
                    found[need] = edge.target.binary
        return found

    def of(
        self, loaded: Loaded, process: Process, *, reported: Container[Need] = ()
    ) -> Iterator[Violation]:
        """`reported` are those that already have a finding, by way of a symbol."""
        for need, library in self.lost(loaded, process).items():
            if need not in reported and not any(map(self._excepted.matches_name, need)):
                yield _missing(need.version, library)
        yield from self._of_libraries_not_loaded(loaded, process)

    def _of_libraries_not_loaded(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        needer = self._files.get(loaded.binary)
        if needer is None or process.is_musl:
            return
        for library in needer.needed:
            if library in process.requested or is_in_every_process(library):
                continue
            if self._excepted.matches_name(library) or _runtime_may_load(library, process):
                continue
            if any(edge.name == library and not edge.is_found for edge in loaded.edges):
                continue  # it has a finding of its own
            yield _not_loaded(library, is_certain=_is_all_read(process))


def _runtime_may_load(library: str, process: Process) -> bool:
    """The program that opens a library has most of the runtime, and libstdc++ needs the rest."""
    if not is_runtime(library):
        return False
    return not process.is_of_a_program or "libstdc++.so.6" in process.requested


def _is_all_read(process: Process) -> bool:
    """A library that was not read may need any other."""
    for edge in process.requested.values():
        if edge.target is None and edge.supplier is not Supplier.RUNTIME:
            return False
    return True


def _missing(name: str, library: Binary) -> Violation:
    return Violation(
        subject=name,
        operator="version",
        problem="needs {n} symbol version{s} that will not be found",
        evidence=(f"the loader takes {library.inner}, which does not define it",),
        help="Build against the shipped library, or ship a newer one or use a newer base image.",
    )


def _not_loaded(library: str, *, is_certain: bool) -> Violation:
    return Violation(
        subject=library,
        operator="version",
        problem="needs symbol versions of {n} librar{y} that it does not load by that name",
        evidence=("glibc aborts unless a library was loaded by the very name in this table",),
        status="fail" if is_certain else "unknown",
        help="Need the library by its plain SONAME, and find it through a search path.",
    )
