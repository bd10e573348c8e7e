"""The options of `package`, and what it says of each file's machine."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Notice, Outcome, Violation
from binaudit.checks.framework.options import Flag
from binaudit.checks.package.dependencies import undeclared_dependencies
from binaudit.checks.package.machines import (
    admits,
    is_host_code,
    is_source_package,
    reason_to_differ,
)
from binaudit.inputs.model import Binary
from binaudit.inputs.package import Declared
from binaudit.model.units import some


class Package(BundleCheck):
    """Fails an ELF file whose machine is not the one that its deb, rpm, conda or npm package, its
    wheel or its image declares.
    """

    key = "package"
    fix = "Build it for the declared architecture, or correct the package's metadata."
    example = "{dependencies: true}"

    dependencies: Flag = Field(
        False,
        description="Also fail a library from a `--with` package that is no declared dependency.",
    )

    def check_bundle(self, view: BundleView) -> Outcome:
        binaries = [binary for binary in view.selected if is_host_code(view.summaries[binary])]
        if not binaries:
            return None
        found = list(_machines(binaries, view))
        if self.dependencies and not view.partial:  # the rest of the build may ship the library
            found += undeclared_dependencies(binaries, view)
        return found


def _machines(binaries: list[Binary], view: BundleView) -> Iterator[Violation | Notice]:
    undecided: dict[str, list[str]] = defaultdict(list)
    set_aside: dict[str, list[str]] = defaultdict(list)
    for binary in binaries:
        machine = view.summaries[binary].machine
        declared = _declared_for(binary, view)
        if declared is None or declared.fault or not declared.architecture:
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
    for reason, paths in set_aside.items():
        yield Notice(message=f"not held to the declared architecture, as {reason}: {some(paths)}")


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
        evidence=tuple(f"{why}: {some(paths)}" for why, paths in undecided.items()),
        status="unknown",
        help="Check the built package, and declare its architecture there. Or use 'machine'.",
    )
