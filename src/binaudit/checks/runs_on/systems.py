"""The files of a bundle that need more than a distribution's C and C++ runtime."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from binaudit.checks.framework.advice import OLDER_SYSTEM
from binaudit.checks.framework.check import BundleView, Notice, Said, Violation
from binaudit.checks.framework.version_needs import symbols_by_version, why_needed
from binaudit.elf.facts import Facts
from binaudit.elf.systems import possible_systems
from binaudit.elf.tables.tags import Tag
from binaudit.inputs.model import Binary
from binaudit.loader.distributions import FAMILIES, Distribution, c_library_meant, split_version
from binaudit.loader.process import library_names
from binaudit.model.findings import Lead
from binaudit.model.location import InnerPath
from binaudit.model.summary import LOADED_KINDS
from binaudit.names.c_libraries import CLibrary, is_musl_itself
from binaudit.names.libraries import base_name, without_hashes
from binaudit.names.platforms import claim_of, without_platform
from binaudit.names.versions import family_among

_SUPPLIERS = {"GLIBC": "glibc", "GLIBCXX": "libstdc++", "CXXABI": "libstdc++", "GCC": "libgcc"}
_PRIVATE = "GLIBC_PRIVATE"

_Shipped = dict[str, set[str]]  # the versions that are defined, by the library's name


@dataclass(frozen=True, kw_only=True)
class VersionNeed:
    version: str
    library: str
    supplier: str
    symbols: list[str]


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """What a file asks of the system, and what it can supply in the system's place."""

    machine: str
    libc: CLibrary | None
    versions: Sequence[VersionNeed]
    defined: frozenset[str]
    other_system: str | None  # if it is not for Linux


def runtime_of(facts: Facts) -> Runtime | None:
    if facts.kind not in LOADED_KINDS:
        return None
    possible = possible_systems(facts)
    return Runtime(
        machine=facts.machine,
        libc=c_library_meant(facts.summary.libc, (need.name for need in facts.version_needs)),
        versions=list(_version_needs(facts)),
        defined=facts.defined_versions,
        other_system=None if "linux" in possible else min(possible),
    )


def _version_needs(facts: Facts) -> Iterator[VersionNeed]:
    forced = symbols_by_version(facts)
    if Tag.RELR in facts.dynamic and facts.summary.libc == "glibc":
        forced.setdefault(("GLIBC_ABI_DT_RELR", "libc.so.6"), [])  # not every linker asks for it
    weak = {(need.name, need.library) for need in facts.version_needs if need.is_weak}
    for (version, library), symbols in forced.items():
        family = family_among(version, FAMILIES)
        is_private_copy = without_hashes(library) != library
        if family and not is_private_copy and (version, library) not in weak:
            supplier = _SUPPLIERS[family]
            yield VersionNeed(version=version, library=library, supplier=supplier, symbols=symbols)


def beyond_systems(
    view: BundleView, runtimes: Mapping[Binary, Runtime], systems: Sequence[Distribution]
) -> list[Said] | None:
    """None if no program or library is selected."""
    judged = [binary for binary in view.selected if binary in runtimes]
    if not judged:
        return None
    shipped_in = cache(partial(_shipped_libraries, view, runtimes))
    builds = {_build(binary, runtime, runtime.libc) for binary, runtime in runtimes.items()}
    said: list[Said] = []
    for binary in judged:
        runtime = runtimes[binary]
        if view.bundle.format_at(binary.inner.archive) == "conda":  # it brings the C++ runtime
            of_glibc = [need for need in runtime.versions if need.supplier == "glibc"]
            runtime = replace(runtime, versions=of_glibc)
        shipped = shipped_in(view.bundle.package_root(binary.inner), runtime.machine)
        # Where a package has a build for each C library, a system loads only its own.
        loading = [
            system
            for system in systems
            if runtime.libc in (None, system.libc)
            or not (_build(binary, runtime, system.libc) in builds or _may_have_twin(binary, view))
        ]
        found = _judge(runtime, loading, shipped, partial=view.partial) if loading else ()
        said += [replace(one, location=binary.location) for one in found]
    return said


def _build(binary: Binary, runtime: Runtime, libc: CLibrary | None) -> tuple[object, ...]:
    return without_platform(str(binary.inner)), runtime.machine, libc


def _may_have_twin(binary: Binary, view: BundleView) -> bool:
    return view.partial and claim_of(str(binary.inner)).libc is not None


def _shipped_libraries(
    view: BundleView, runtimes: Mapping[Binary, Runtime], package: InnerPath, machine: str
) -> _Shipped:
    shipped: _Shipped = {}
    for binary in view.installed_with(package):
        runtime = runtimes.get(binary)
        if runtime and runtime.machine == machine:
            for name in library_names(binary, view.summaries[binary]):
                shipped.setdefault(name, set()).update(runtime.defined)
    return shipped


def _judge(
    runtime: Runtime, systems: Sequence[Distribution], shipped: _Shipped, *, partial: bool
) -> Iterator[Said]:
    if runtime.other_system:
        cure = "Leave it out, or give the rule 'allow_for: other-systems'."
        yield _cannot_load(runtime.other_system, systems, "is not for Linux", cure)
        return
    if unknown := [system for system in systems if not system.knows(runtime.machine)]:
        yield _no_row(runtime.machine, unknown)
    systems = [system for system in systems if system.knows(runtime.machine)]
    others = [system for system in systems if runtime.libc not in (None, system.libc)]
    if runtime.libc and others and not _ships_libc(runtime.libc, shipped):
        cure = f"Build it against {others[0].libc} too, or link it statically."
        yield _cannot_load(runtime.libc, others, "needs another C library", cure)
    if runtime.libc == "musl":  # its loader ignores versions
        return
    needs = [need for need in runtime.versions if not _ships_version(need, shipped)]
    with_glibc = [system for system in systems if system.libc == "glibc"]
    yield from _judge_versions(needs, with_glibc, runtime.machine, partial=partial)


def _ships_version(need: VersionNeed, shipped: _Shipped) -> bool:
    return need.version in shipped.get(base_name(need.library), ())


def _ships_libc(libc: CLibrary, shipped: _Shipped) -> bool:
    return "libc.so.6" in shipped if libc == "glibc" else any(map(is_musl_itself, shipped))


def _judge_versions(
    needs: Sequence[VersionNeed], systems: Sequence[Distribution], machine: str, *, partial: bool
) -> Iterator[Said]:
    lacked = [need for need in needs if not all(one.has(need.version, machine) for one in systems)]
    if private := next((need for need in lacked if need.version == _PRIVATE), None):
        yield _private(private)
    by_supplier = defaultdict(list)
    for need in lacked:
        if need.version != _PRIVATE:
            by_supplier[need.supplier].append(need)
    for supplier, group in by_supplier.items():
        if partial and supplier != "glibc":
            message = f"it needs a newer {supplier}, which the rest of the build may ship"
            yield Notice(message=message, is_urgent=True, once=True)
        else:
            yield _too_new(sorted(group, key=_importance, reverse=True), systems, machine)


def _importance(need: VersionNeed) -> tuple[object, ...]:
    """The newest version of a library's main series speaks for the others."""
    series, release = split_version(need.version)
    return series in FAMILIES, series, release


def _too_new(
    needs: Sequence[VersionNeed], systems: Sequence[Distribution], machine: str
) -> Violation:
    evidence = []
    lacking = []
    for system in systems:
        if missing := [need.version for need in needs if not system.has(need.version, machine)]:
            newest = system.newest_like(missing[0], machine)
            has = f"has up to {newest}" if newest else f"lacks {missing[0]}"
            evidence.append(f"{system} {has}")
            lacking.append(system.name)
    for need in needs:
        origin, *rest = why_needed(need.library, need.symbols)
        evidence += [f"{need.version} is needed {origin}", *rest]
    supplier = needs[0].supplier
    or_else = "" if supplier == "glibc" else f" Or ship {supplier}, or link it statically."
    return Violation(
        subject=needs[0].version,
        operator="systems",
        problem="needs {n} symbol version{s} that a required system lacks",
        evidence=tuple(evidence),
        help=OLDER_SYSTEM + or_else,
        lead=Lead(symbols=tuple(symbol for need in needs for symbol in need.symbols)),
        variant=" ".join(sorted(set(lacking))),
    )


def _private(need: VersionNeed) -> Violation:
    return Violation(
        subject=need.version,
        operator="systems",
        problem="may run only with the glibc that it was built with",
        evidence=why_needed(need.library, need.symbols),
        lead=Lead(symbols=tuple(need.symbols)),
        status="unknown",
        help="Stop using the symbols named: any update of glibc may change them.",
    )


def _cannot_load(
    needed: str, systems: Sequence[Distribution], problem: str, cure: str
) -> Violation:
    return Violation(
        subject=needed,
        operator="systems",
        problem=problem,
        evidence=(f"it will not load on {', '.join(map(str, systems))}",),
        help=cure,
    )


def _no_row(machine: str, systems: Sequence[Distribution]) -> Violation:
    return Violation(
        subject=machine,
        operator="systems",
        problem="is for a machine that a required system may not run on",
        evidence=(f"binaudit knows no release of {', '.join(map(str, systems))} for it",),
        status="unknown",
        help="Give each machine a rule of its own, with 'when: {machine: ...}'.",
    )
