"""Packages that have lost their native code. With no ELF file in them, no rule would look."""

import re
from collections.abc import Iterable, Iterator, Sequence

from binaudit.inputs.formats import npm
from binaudit.inputs.identify.impostors import impostor_errors, is_claimed_for_linux
from binaudit.inputs.model import Bundle, BundlePath
from binaudit.inputs.package import Package
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location

_SONAME = re.compile(r"lib.+\.so\.\d+")


def hollow_packages(bundle: Bundle) -> Iterator[Diagnostic]:
    for root, package in bundle.packages.items():
        inside = (binary.inner for binary in bundle.binaries if root.holds(binary.inner))
        if any(not inner.layers[-1].endswith(".ptx") for inner in inside):
            continue
        own = [entry for entry in bundle.entries if entry.inner.archive == root]
        promise = _promise_of_native_code(package, own)
        if promise is None:
            if root.layers and package.format and bundle.binaries:
                yield from impostors_claimed_for_linux(bundle, own)
            continue
        nested = (entry.location for entry in bundle.entries if entry.inner == root)
        problem = f"{promise}, but there is no ELF file in it"
        hollow = no_elf_file(next(nested, bundle.location), problem)
        yield from impostor_errors(own, package) or [hollow]


def _promise_of_native_code(package: Package, own: Sequence[BundlePath]) -> str | None:
    if any(entry.inner.layers[-1] == npm.BUILD_FILE for entry in own):
        return None
    if any("linux" in tag for tag in package.platform_tags):
        return "its tag says Linux"
    if _is_prebuilt_for_npm(package):
        return "it declares Linux and a cpu"
    if package.is_for_linux and (link := next(filter(_is_lost_soname_link, own), None)):
        return f"it links {link.name} to {link.link_target}"
    return None


def _is_prebuilt_for_npm(package: Package) -> bool:
    declared = package.declared
    if package.format != "npm" or declared is None or declared.has_install_script:
        return False
    return package.is_for_linux and bool(declared.architecture)


def _is_lost_soname_link(entry: BundlePath) -> bool:
    """`liba.so.1` comes in one package with `liba.so.1.2`, unlike the `liba.so` for linking."""
    is_soname = _SONAME.fullmatch(entry.name) and entry.link_target.startswith(f"{entry.name}.")
    return bool(is_soname) and entry.dangling


def impostors_claimed_for_linux(
    bundle: Bundle, entries: Iterable[BundlePath]
) -> Iterator[Diagnostic]:
    for entry in entries:
        package = bundle.package_of(entry)
        if entry.impostor and is_claimed_for_linux(entry, package):
            yield from impostor_errors([entry], package)


def no_elf_file(location: Location, problem: str) -> Diagnostic:
    return Diagnostic(code=Code.NO_ELF_FILE, location=location, problem=problem)
