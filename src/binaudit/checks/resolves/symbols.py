"""The findings of `resolves` about imports, with `symbols: true`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from binaudit.checks.framework.android import is_for_android
from binaudit.checks.framework.check import Violation
from binaudit.checks.resolves.versions import Need
from binaudit.elf.facts import Facts
from binaudit.elf.tables.tags import Tag
from binaudit.inputs.model import Binary
from binaudit.loader.binding import NO_VERSION, Binder, Import, Linkage
from binaudit.loader.loaded import Loaded, Supplier
from binaudit.loader.process import Process
from binaudit.model.findings import Lead
from binaudit.model.items import Evidence, Item
from binaudit.model.units import listed
from binaudit.patterns import PatternSet

_PYTHON_API = re.compile(r"_?Py[A-Z_]|_PyPy")  # the interpreter that loads an extension has these
_FIRST_VERSION_INDEX = 2
_UNTIL_MUSL_HAD_RELR = "fopen64"  # 1.2.4 brought DT_RELR, and stopped exporting this
_PROCESSES_KEPT = 64
_FIX = (
    "Link against the library that defines it, built with the same ABI; "
    "-Wl,-z,defs catches this early."
)


def read_linkage(facts: Facts, *, excepted: PatternSet) -> Linkage:
    # A program's copy of a library's variable is both an import and an export. It defines nothing.
    imported = {symbol.number for symbol in facts.imports}
    by_version: dict[str, list[str]] = defaultdict(list)
    by_default = set()
    for symbol in facts.exports():
        if symbol.number in imported:
            continue
        by_version[symbol.version].append(symbol.name)
        if not symbol.hidden:
            by_default.add(symbol.name)
    exports = frozenset[str]().union(*by_version.values())
    oldest = facts.dynamic.version_definitions.get(_FIRST_VERSION_INDEX)
    return Linkage(
        imports=list(_required_imports(facts, excepted)),
        exports=exports,
        exports_by_version={version: frozenset(names) for version, names in by_version.items()},
        hidden=exports - by_default,
        oldest_version=oldest.name if oldest else NO_VERSION,
        has_relr=Tag.RELR in facts.dynamic,
        is_for_android=is_for_android(facts),
    )


def _required_imports(facts: Facts, excepted: PatternSet) -> Iterator[Import]:
    for symbol in facts.imports:
        if symbol.binding == "weak" or _PYTHON_API.match(symbol.name):
            continue
        if not excepted.matches(Item(symbol.name, version=symbol.version)):
            yield Import(name=symbol.name, version=symbol.version, library=symbol.library)


class SymbolFindings:
    def __init__(self, linkages: Mapping[Binary, Linkage]) -> None:
        self._linkages = linkages
        self._binder = Binder(linkages)
        # A process has many files, so what holds for all of them is worked out once.
        self._not_loaded = lru_cache(_PROCESSES_KEPT)(_libraries_not_loaded)
        self._not_read = lru_cache(_PROCESSES_KEPT)(_libraries_not_read)

    def offers(self, binary: Binary) -> Hashable:
        """What it defines for other files, under either loader."""
        return self._binder.offers(binary, is_musl=False), self._binder.offers(binary, is_musl=True)

    def of_lost_version(self, loaded: Loaded, need: Need) -> Iterator[Violation]:
        """glibc refuses a library that lacks a needed version, whoever else defines the symbol."""
        for symbol in self._binder.imports(loaded):
            if (symbol.library, symbol.version) == need:
                lack = f"the shipped {symbol.library} has no version {symbol.version}"
                yield _undefined(symbol, (lack,))

    def of_packed_relocations(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        linkage = self._linkages.get(loaded.binary)
        if not process.is_musl or not linkage or not linkage.has_relr or linkage.is_for_android:
            return
        musl = self._linkages.get(process.musl) if process.musl else None
        if musl is None or _UNTIL_MUSL_HAD_RELR in musl.exports:
            yield Violation(
                subject="relr",
                operator="refused",
                problem="has DT_RELR, which musl applies only since 1.2.4",
                status="unknown",
                help="Give a newer musl with --with, or link without -z pack-relative-relocs.",
            )

    def of_other_plugins(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        """The flags and the order of the dlopen calls are not read."""
        for symbol, definer in self._binder.met_only_if_global(loaded, process):
            why = f"met only if {definer.inner} is opened first, with RTLD_GLOBAL"
            yield _doubtful(symbol, (why,), which="from a library that it does not need")

    def of(self, loaded: Loaded, process: Process) -> Iterator[Violation]:
        undefined = self._binder.undefined(loaded, process)
        if not undefined:
            return
        not_loaded = self._not_loaded(process.original)
        if not_loaded:
            yield _untraceable(not_loaded)
            return
        unread = self._not_read(process.original)
        for symbol in undefined:
            if not unread:
                yield _undefined(symbol, _version_wanted(symbol))
                continue
            where = f"it may be in {listed(unread)}, which --with would let binaudit read"
            evidence = (*_version_wanted(symbol), where)
            yield _doubtful(symbol, evidence, which="that the bundle does not define")


def _libraries_not_loaded(process: Process) -> list[str]:
    """Those that were not found, or are damaged."""
    names = set()
    for edge in process.edges():
        is_damaged = edge.target is not None and edge.target.summary is None
        if is_damaged or not edge.is_found:
            names.add(edge.name)
    return sorted(names)


def _libraries_not_read(process: Process) -> list[str]:
    """Those of the machine that may define an import which names no library."""
    names = set()
    for edge in process.edges():
        # Imports from glibc's runtime carry a version, which names the library. musl's have none.
        versions_everything = edge.supplier is Supplier.RUNTIME and not process.is_musl
        if edge.state == "system" and not versions_everything:
            names.add(edge.name)
    return sorted(names)


def _version_wanted(symbol: Import) -> Evidence:
    if not symbol.version:
        return ()
    return (f"version {symbol.version} of {symbol.library}",)


def _undefined(symbol: Import, evidence: Evidence) -> Violation:
    return Violation(
        subject=symbol.name,
        version=symbol.version,
        operator="symbol",
        problem="imports {n} symbol{s} that nothing defines",
        evidence=evidence,
        help=_FIX,
        lead=Lead(symbols=(symbol.name,)),
    )


def _doubtful(symbol: Import, evidence: Evidence, *, which: str) -> Violation:
    problem = f"imports {{n}} symbol{{s}} {which}"
    return replace(_undefined(symbol, evidence), problem=problem, status="unknown")


def _untraceable(not_loaded: list[str]) -> Violation:
    return Violation(
        subject="resolves",
        subject_is_label=True,
        operator="library",
        problem="has imports that cannot be traced",
        evidence=(f"{listed(not_loaded)} could not be loaded, and may define what is missing",),
        status="unknown",
        moot_if_failed=True,
    )
