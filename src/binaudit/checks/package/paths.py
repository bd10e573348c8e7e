"""Whether each file is what its path claims, and fits its builds for other machines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from binaudit.checks.framework.check import Violation
from binaudit.checks.package.builds import Build
from binaudit.inputs.model import Bundle
from binaudit.inputs.package import PLAIN
from binaudit.model.units import listed
from binaudit.names.platforms import mentions_musl


def misplaced(builds: Sequence[Build], bundle: Bundle) -> Iterator[Violation]:
    for build in builds:
        claim, summary = build.claim, build.summary
        if claim.systems and claim.systems.isdisjoint(build.traits.systems):
            yield _misplaced(build, "system", build.system, " or ".join(sorted(claim.systems)))
        elif claim.systems and "linux" not in claim.systems:
            continue
        elif claim.machines and summary.machine not in claim.machines:
            yield _misplaced(build, "machine", summary.machine, " or ".join(sorted(claim.machines)))
        elif claim.bits and summary.bits != claim.bits:
            yield _misplaced(build, "machine", summary.machine, f"{claim.bits} bits")
        elif build.libc and claim.libc and build.libc != claim.libc:
            yield _misplaced(build, "C library", build.libc, claim.libc)
        elif build.libc == "musl" and claim.systems and not _is_said_to_be_musl(build, bundle):
            violation = _misplaced(build, "C library", "musl", "Linux, which alone means glibc")
            yield replace(violation, is_warning=_has_build_for_glibc(build, builds))


def _has_build_for_glibc(build: Build, builds: Sequence[Build]) -> bool:
    """The package's loader may then choose by a list of its own, or try each."""
    name, machine = build.binary.inner.name, build.summary.machine
    twins = (one for one in builds if one.binary.inner.name == name and one.libc == "glibc")
    return any(twin.summary.machine == machine for twin in twins)


def _is_said_to_be_musl(build: Build, bundle: Bundle) -> bool:
    names = [build.path, (build.binary.location.archive or bundle.location).name]
    if declared := bundle.packages.get(build.archive, PLAIN).declared:
        if "!glibc" in declared.c_libraries:
            return True
        names += [declared.name, *(word for word in declared.c_libraries if word == "musl")]
    return any(map(mentions_musl, names))


def _misplaced(build: Build, what: str, found: str, claimed: str) -> Violation:
    return Violation(
        subject=found,
        operator="paths",
        problem=f"is for another {what} than its path says",
        evidence=(f"its path says {claimed}",),
        help="Put the build for that platform there, or move this one to where it belongs.",
        location=build.binary.location,
    )


def unequal_exports(builds: Sequence[Build]) -> Iterator[Violation]:
    libraries = defaultdict(list)
    for build in builds:
        if build.may_be_for_linux and build.claim.systems <= {"linux"}:
            libraries[build.library].append(build)
    for copies in libraries.values():
        for build in copies:
            yield from _lacking(build, [one for one in copies if one is not build])


def _lacking(build: Build, others: Sequence[Build]) -> Iterator[Violation]:
    exported = {name for other in others for name in other.traits.exports}
    for name in sorted(exported - build.traits.exports):
        paths = [other.path for other in others if name in other.traits.exports]
        yield Violation(
            subject=name,
            operator="same_exports",
            problem="lacks {n} export{s} of its builds for other platforms",
            evidence=(f"exported by {listed(paths)}",),
            help="One of the builds is stale. Build them all from the same source.",
            location=build.binary.location,
        )
