"""The options of `package`, and what it says of each file's machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Notice, Outcome, Violation
from binaudit.checks.framework.options import Flag, SymbolPatterns
from binaudit.checks.package.builds import Build, Traits
from binaudit.checks.package.dependencies import undeclared_dependencies
from binaudit.checks.package.machines import (
    admits,
    is_host_code,
    is_in_multiarch_directory,
    is_source_package,
    reason_to_differ,
)
from binaudit.checks.package.paths import misplaced, unequal_exports
from binaudit.checks.package.systems import (
    for_other_systems,
    newer_glibc,
    undeclared_libc,
    undeclared_musl,
)
from binaudit.elf.facts import Facts
from binaudit.elf.systems import possible_systems
from binaudit.inputs.model import Binary
from binaudit.inputs.package import Declared
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import listed
from binaudit.patterns import NO_PATTERNS


class Package(BundleCheck):
    """Fails an ELF file whose machine is not the one that its deb, rpm, conda or npm package, its
    wheel or its image declares. Options hold it to more of what the package says.
    """

    key = "package"
    fix = "Build it for the declared architecture, or correct the package's metadata."
    example = "{dependencies: true}"

    dependencies: Flag = Field(
        False,
        description="Also fail a library from a `--with` package that is no declared dependency.",
    )

    paths: Flag = Field(
        False,
        description="Also fail a file for another machine, system or C library than its path says.",
    )
    system: Flag = Field(
        False, description="Also hold the files of an npm package to its `os` and `libc`."
    )
    glibc: Flag = Field(
        False,
        description="Also fail a need of musl, or of a newer glibc, that a deb, rpm or conda "
        "package does not declare.",
    )
    same_exports: SymbolPatterns = Field(
        NO_PATTERNS,
        description="Names that each Linux build of one library must export if another does.",
    )
    strict: Flag = Field(
        True,
        description="With `false`, say nothing where there is nothing to compare with, and let "
        "a package hold builds for several machines.",
    )

    def collect(self, facts: Facts, names: Sequence[str]) -> Traits:
        if facts.kind not in LOADED_KINDS:
            return Traits()
        asks_for_systems = self.paths or self.system or self.same_exports
        return Traits(
            systems=possible_systems(facts) if asks_for_systems else frozenset(),
            glibc_needs=_glibc_needs(facts) if self.glibc else {},
            exports=self._exports(facts) if self.same_exports else frozenset(),
        )

    def _exports(self, facts: Facts) -> frozenset[str]:
        names = (symbol.name for symbol in facts.exports(self.same_exports.fragments))
        return frozenset(filter(self.same_exports.matches_name, names))

    def check_bundle(self, view: BundleView) -> Outcome:
        builds = [
            Build(binary=binary, summary=view.summaries[binary], traits=view.collected[binary])
            for binary in view.selected
            if is_host_code(view.summaries[binary])
        ]
        if not builds:
            return None
        found = list(_machines(builds, view, strict=self.strict))
        loaded = [build for build in builds if build.summary.kind in LOADED_KINDS]
        if self.paths:
            found += misplaced(loaded, view.bundle)
        if self.same_exports:
            found += unequal_exports(loaded)
        found += self._against_declarations(loaded, view)
        if self.dependencies and not view.partial:  # the rest of the build may ship the library
            said = undeclared_dependencies([build.binary for build in builds], view)
            found += [one for one in said if self.strict or _is_failure(one)]
        return found

    def _against_declarations(self, builds: list[Build], view: BundleView) -> Iterator[Violation]:
        """A package answers for its own files, and not for those in an archive that it ships."""
        for root, package in view.bundle.packages.items():
            own = [
                one for one in builds if one.archive == root and one.binary.names[0].is_installed
            ]
            declared = package.declared
            if not own or declared is None:
                continue
            if self.system:
                yield from for_other_systems(own, declared)
                nested = own[0].binary.location.archive if root.layers else None
                yield from undeclared_libc(own, declared, nested)
            if self.glibc:
                native = [one for one in own if admits(declared, one.summary.machine)]
                yield from newer_glibc(native, declared)
                yield from undeclared_musl(native, declared)


def _is_failure(said: Violation | Notice) -> bool:
    return isinstance(said, Violation) and said.status == "fail"


def _glibc_needs(facts: Facts) -> dict[str, list[str]]:
    needed = (need.name for need in facts.version_needs if not need.is_weak)
    needs: dict[str, list[str]] = {name: [] for name in needed if name.startswith("GLIBC_")}
    for symbol in facts.imports:
        if symbol.version in needs:
            needs[symbol.version].append(symbol.name)
    return needs


def _machines(
    builds: list[Build], view: BundleView, *, strict: bool
) -> Iterator[Violation | Notice]:
    undecided: dict[str, list[str]] = defaultdict(list)
    set_aside: dict[str, list[str]] = defaultdict(list)
    for build in builds:
        binary, machine = build.binary, build.summary.machine
        declared = _declared_for(binary, view)
        if declared is None or declared.fault or not declared.architecture:
            if strict or (declared and declared.fault):
                undecided[_why_undeclared(declared)].append(str(binary.inner))
            continue
        if is_source_package(declared):
            set_aside["part of a source package"].append(str(binary.inner))
            continue
        is_admitted = admits(declared, machine)
        if is_admitted:
            continue
        if is_admitted is None:
            why = f"the {declared.system} architecture '{declared.architecture}' is not known"
            undecided[why].append(str(binary.inner))
        elif not strict and _is_one_of_several(build, builds, declared):
            continue
        elif reason := _reason_to_differ(binary, declared, view):
            set_aside[reason].append(str(binary.inner))
        else:
            yield Violation(
                subject=machine,
                operator="machine",
                problem="is for another machine",
                evidence=(f"the {declared.system} declares {declared.architecture}",),
                location=binary.location,
            )
    if undecided:
        yield _no_architecture(undecided)
    if not strict:
        return
    for reason, paths in set_aside.items():
        yield Notice(message=f"not held to the declared architecture, as {reason}: {listed(paths)}")


def _is_one_of_several(build: Build, builds: list[Build], declared: Declared) -> bool:
    """Its path names its machine, so the package's own loader can choose among them."""
    machine = build.summary.machine
    if build.archive.layers and build.archive.name.endswith(".jar"):
        return machine in build.claim.machines or build.claim.bits == build.summary.bits
    if declared.system == "npm" and machine in build.claim_of_directory.machines:
        return True
    if machine not in build.claim.machines or is_in_multiarch_directory(build.path):
        return False
    twins = (other for other in builds if other.library == build.library)
    return any(admits(declared, twin.summary.machine) for twin in twins)


def _declared_for(binary: Binary, view: BundleView) -> Declared | None:
    """The innermost package that names an architecture; failing that, the innermost."""
    found = []
    for root, declared in view.bundle.declared_around(binary.inner):
        if declared.system == "wheel":  # its tags say it, even if its metadata is broken
            tags = " ".join(sorted(view.bundle.packages[root].platform_tags))
            declared = replace(declared, architecture=tags, fault="")
        if declared.architecture or declared.fault:
            return declared
        found.append(declared)
    return found[0] if found else None


def _reason_to_differ(binary: Binary, declared: Declared, view: BundleView) -> str | None:
    summary = view.summaries[binary]
    archive = binary.inner.archive
    if archive.layers and archive.name.endswith(".jar"):
        for other in view.bundle.binaries:
            if other.inner.archive != archive or other not in view.summaries:
                continue
            if admits(declared, view.summaries[other].machine):
                return "one of several builds in a jar"
    # The path in the package, not in a static library there.
    layers = binary.inner.layers
    path = layers[-2] if len(layers) > 1 and summary.kind == "object" else layers[-1]
    return reason_to_differ(path, summary, declared)


def _why_undeclared(declared: Declared | None) -> str:
    if declared is None:
        return "in no deb, rpm, conda or npm package, wheel or image"
    if declared.fault:
        return f"the {declared.system} metadata cannot be read ({declared.fault})"
    return f"the {declared.system} metadata names no architecture"


def _no_architecture(undecided: dict[str, list[str]]) -> Violation:
    return Violation(
        subject="architecture",
        subject_is_label=True,
        operator="machine",
        problem="cannot be held to a declared architecture",
        evidence=tuple(f"{why}: {listed(paths)}" for why, paths in undecided.items()),
        status="unknown",
        help="Check the built package, and declare its architecture there. Or use 'machine'.",
    )
