"""Whether each file fits the systems and the C library that its package declares."""

from collections.abc import Iterator, Sequence

from binaudit.checks.framework.check import Violation
from binaudit.checks.package.builds import Build
from binaudit.inputs.package import Declared
from binaudit.model.location import Location
from binaudit.model.units import listed
from binaudit.names.versions import parse_release, release_of

_NPM_WORDS = {"solaris": "sunos"}


def for_other_systems(builds: Sequence[Build], declared: Declared) -> Iterator[Violation]:
    """By npm's `os` and `libc`. Among builds for several, the package's own loader chooses."""
    fitting = {
        one.library for one in builds if _fits_os(one, declared) and _fits_libc(one, declared)
    }
    for build in builds:
        claim = build.claim if build.library in fitting else build.claim_of_directory
        if not _fits_os(build, declared):
            if not claim.systems:
                yield _unfit(build, "system", build.system, "os", declared.systems)
        elif build.libc and not _fits_libc(build, declared) and claim.libc != build.libc:
            yield _unfit(build, "C library", build.libc, "libc", declared.c_libraries)


def _fits_os(build: Build, declared: Declared) -> bool:
    words = (_NPM_WORDS.get(system, system) for system in build.traits.systems)
    return any(_npm_admits(declared.systems, word) for word in words)


def _fits_libc(build: Build, declared: Declared) -> bool:
    return build.libc is None or _npm_admits(declared.c_libraries, build.libc)


def _npm_admits(words: tuple[str, ...], word: str) -> bool:
    if f"!{word}" in words:
        return False
    return word in words or words == ("any",) or all(one.startswith("!") for one in words)


def _unfit(build: Build, what: str, found: str, key: str, words: Sequence[str]) -> Violation:
    return Violation(
        subject=found,
        operator="system",
        problem=f"is for another {what}",
        evidence=(f"package.json declares {key}: {', '.join(words)}",),
        help=f"Build it for the declared {what}, or correct '{key}' in package.json.",
        location=build.binary.location,
    )


def undeclared_libc(
    builds: Sequence[Build], declared: Declared, package: Location | None
) -> Iterator[Violation]:
    if declared.systems != ("linux",) or declared.c_libraries:
        return
    libc, *others = {build.libc for build in builds}
    if libc and not others:
        yield Violation(
            subject=libc,
            operator="system",
            problem="does not declare the C library that it needs",
            evidence=("package.json has no libc, so npm installs it on every Linux",),
            is_warning=True,
            help=f'Add "libc": ["{libc}"] to package.json.',
            location=package,
        )


def newer_glibc(builds: Sequence[Build], declared: Declared) -> Iterator[Violation]:
    oldest = parse_release(declared.glibc)
    if oldest is None or any(build.summary.soname == "libc.so.6" for build in builds):
        return
    for build in builds:
        for version, symbols in build.traits.glibc_needs.items():
            if (release_of(version, "GLIBC") or ()) <= oldest:
                continue
            promise = f"the {declared.system} metadata admits glibc {declared.glibc}"
            yield Violation(
                subject=version,
                operator="glibc",
                problem="needs a newer glibc than its package declares",
                evidence=(f"for {listed(symbols)}", promise) if symbols else (promise,),
                help="Raise the version among its dependencies, or build on an older system.",
                location=build.binary.location,
            )


def undeclared_musl(builds: Sequence[Build], declared: Declared) -> Iterator[Violation]:
    """Where deb, rpm and conda install, musl's loader is there only if a package asks for it."""
    if declared.system not in ("deb", "rpm", "conda"):
        return
    names = [*declared.dependencies, *(build.binary.inner.name for build in builds)]
    if any("musl" in name for name in names):
        return
    for build in builds:
        is_program = build.summary.kind == "executable"
        if is_program and build.summary.libc == "musl" and build.claim.libc != "musl":
            yield Violation(
                subject="musl",
                operator="glibc",
                problem="is for another C library",
                evidence=(f"it starts with {build.summary.interpreter}, which no dependency has",),
                help="Build it against glibc or statically, or depend on musl.",
                location=build.binary.location,
            )
