"""What `resolves` reads from each file, and all that it finds in one process."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from binaudit.checks.framework.check import Violation
from binaudit.checks.resolves.certain import CertainlyUndefined
from binaudit.checks.resolves.libraries import LibraryFindings
from binaudit.checks.resolves.refusals import (
    MuslFacts,
    Refusals,
    fault_of_opened_root,
    read_musl_facts,
    read_static_tls,
    too_much_static_tls,
)
from binaudit.checks.resolves.symbols import SymbolFindings, read_linkage
from binaudit.checks.resolves.versions import Need, VersionFindings, Versions, read_versions
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.loader.binding import Linkage
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Loaded
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process
from binaudit.patterns import PatternSet


@dataclass(frozen=True, kw_only=True)
class Collected:
    versions: Versions
    musl: MuslFacts | None
    linkage: Linkage | None  # only with `symbols: true`
    is_python_module: bool
    static_tls: int  # 0 where it is surely small


def collect(
    facts: Facts, names: Sequence[str], *, symbols: bool, libc: str, excepted: PatternSet
) -> Collected:
    return Collected(
        versions=read_versions(facts),
        musl=read_musl_facts(facts, is_for_musl=libc == "musl"),
        linkage=read_linkage(facts, excepted=excepted) if symbols else None,
        is_python_module=_is_python_module(facts, names),
        static_tls=read_static_tls(facts),
    )


def _is_python_module(facts: Facts, names: Sequence[str]) -> bool:
    for name in names:
        if not name.endswith(".so"):
            continue
        hooks = {f"{hook}_{name.partition('.')[0]}" for hook in ("PyInit", "PyModExport")}
        if any(symbol.name in hooks for symbol in facts.exports(hooks)):
            return True
    return False


class Findings:
    def __init__(
        self,
        layout: Layout,
        machine: Machine,
        collected: Mapping[Binary, Collected | None],
        *,
        excepted: PatternSet,
        self_contained: PatternSet | None,
        binds_only_programs: bool,
    ) -> None:
        """`self_contained` is None unless only certain faults of symbols are wanted."""
        files = {binary: file for binary, file in collected.items() if file is not None}
        self._layout = layout
        self._files = files
        modules = filter(self._is_module, files)
        self._module_sonames = {layout.summaries[module].soname for module in modules}
        self._excepted = excepted
        self._libraries = LibraryFindings(layout, machine, excepted=excepted)
        versions = {binary: file.versions for binary, file in files.items()}
        self._versions = VersionFindings(versions, excepted=excepted)
        self._musl = {binary: file.musl for binary, file in files.items() if file.musl}
        self._refusals = Refusals(self._musl)
        linkages = {binary: file.linkage for binary, file in files.items() if file.linkage}
        self._symbols = SymbolFindings(linkages) if linkages else None
        self._binds_only_programs = binds_only_programs
        self._certain = None
        if self_contained is not None:
            self._certain = CertainlyUndefined(layout, linkages, self_contained)

    def role_of(self, root: Binary) -> Hashable:
        """All that a root's contents mean to the findings in its libraries."""
        musl = self._musl.get(root)
        if musl is None:
            return self._is_module(root), self._offers(root)
        exports = musl.exported_ifuncs, musl.exported_tls, musl.glibc_only_exports
        return self._is_module(root), self._offers(root), exports

    def _offers(self, root: Binary) -> Hashable:
        is_library = self._layout.summaries[root].kind == "library"
        if self._symbols is None or (self._binds_only_programs and is_library):
            return None
        if self._certain is None:
            return self._symbols.offers(root)
        return self._symbols.offers(root), self._certain.role_of(root)

    def of(
        self, process: Process, judged: Container[Binary], *, is_opened: bool
    ) -> Iterator[tuple[Binary, list[Violation]]]:
        """`is_opened` says that `dlopen` loads the root."""
        for loaded in process.new:
            if loaded.binary not in judged:
                if (user := self._user_of(loaded)) and user.binary in judged:
                    yield user.binary, list(self._libraries.of_companion(loaded, process))
                if process.root.binary in judged:
                    yield process.root.binary, list(self._too_old_for(loaded, process))
                continue
            by_dlopen = is_opened or loaded.opening > 0
            refused = list(self._refusals.of(loaded, process, is_opened=by_dlopen))
            if by_dlopen and not process.is_musl and loaded.binary in self._files:
                refused += too_much_static_tls(self._files[loaded.binary].static_tls)
            if is_opened and loaded is process.root and loaded.summary is not None:
                refused += fault_of_opened_root(loaded.summary, is_musl=process.is_musl)
            if self._symbols is not None and self._certain is None:
                refused += self._symbols.of_packed_relocations(loaded, process)
            found = [each for each in refused if not self._excepted.matches_name(each.subject)]
            is_entry = is_opened or self._is_module(process.root.binary)
            lost = self._libraries.of(loaded, process, is_entry=is_entry)
            is_plugin = not is_entry and not process.is_of_a_program
            found += map(self._as_of_a_plugin, lost) if is_plugin else lost
            found += self._of_symbols_and_versions(loaded, process)
            yield loaded.binary, found

    def _too_old_for(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        """What a companion will miss, if the loader gives it one of the bundle's libraries."""
        is_of_companion = self._layout.is_of_companion
        given = (edge.target.binary for edge in loaded.edges if edge.target)
        if not is_of_companion(loaded.binary) or all(map(is_of_companion, given)):
            return
        for violation in self._of_symbols_and_versions(loaded, process):
            evidence = (f"{loaded.binary.location} needs it", *violation.evidence)
            yield replace(violation, evidence=evidence, lead=None)

    def _is_module(self, binary: Binary) -> bool:
        return binary in self._files and self._files[binary].is_python_module

    def _as_of_a_plugin(self, violation: Violation) -> Violation:
        """What needs a Python module is most likely opened by that module."""
        if violation.subject in self._module_sonames:
            return replace(violation, is_warning=True)
        return violation

    def _user_of(self, loaded: Loaded) -> Loaded | None:
        """The bundle's file that a companion's is loaded for. The machine meets its own needs."""
        if not self._layout.is_of_companion(loaded.binary) or loaded.stands_for_machine:
            return None
        if loaded.parent is None or not self._layout.is_of_companion(loaded.parent.binary):
            return loaded.parent
        return self._user_of(loaded.parent)

    def _binds(self, loaded: Loaded, process: Process) -> bool:
        if not self._binds_only_programs:
            return True
        # Under a library, a lost version is a finding of its own. It is the same one here.
        return process.is_of_a_program and not self._versions.lost(loaded, process)

    def _of_symbols_and_versions(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        reported: set[Need] = set()
        if self._symbols is not None and self._binds(loaded, process):
            for need in self._versions.lost(loaded, process):
                for violation in self._symbols.of_lost_version(loaded, need):
                    reported.add(need)
                    yield violation
            undefined = self._symbols.of(loaded, process)
            yield from self._certain.among(undefined, process) if self._certain else undefined
            if self._certain is None:
                yield from self._symbols.of_other_plugins(loaded, process)
        yield from self._versions.of(loaded, process, reported=reported)
