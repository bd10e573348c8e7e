"""The files of a bundle that need a newer processor, for `runs_on` and `platform`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from binaudit.checks.framework.check import BundleView, Violation
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.cpu import CpuNeed
from binaudit.model.findings import Lead
from binaudit.names.c_libraries import is_loader
from binaudit.names.cpu_levels import (
    LEVELS,
    Level,
    for_each_machine,
    highest,
    names_a_variant,
    without_variant,
)

_OF_PACKAGES = (LEVELS["x86-64-v2"], LEVELS["armv8-a"])
# As in rpm's `x86_64_v3`, and an image's `amd64/v3` or `arm64/v8.2`.
_IN_ARCHITECTURE = re.compile(r"(?:x86_64_|amd64/)v(?P<x86>[234])|arm64/v(?P<arm>8\.[1-9]|9)")


def too_new(
    view: BundleView, needs: Mapping[Binary, CpuNeed], levels: Sequence[Level], *, packaged: bool
) -> list[Violation] | None:
    """None if no selected file is for the machine of a level."""
    if packaged:
        promised = [*_OF_PACKAGES, *levels, *_declared(view.bundle, needs)]
        allowed = for_each_machine(highest, promised)
    else:
        allowed = for_each_machine(_lowest, levels)
    needs = {binary: need for binary, need in needs.items() if need.level.machine in allowed}
    judged = [binary for binary in view.selected if binary in needs]
    if not judged:
        return None
    fitting = {
        variant_key(binary, need)
        for binary, need in needs.items()
        if allowed[need.level.machine].covers(need.level)
    }
    violations = []
    for binary in judged:
        need = needs[binary]
        # The variant that fits may be in the rest of the build.
        is_chosen = view.partial or variant_key(binary, need) in fitting
        if is_chosen and names_a_variant(str(binary.inner)):
            continue
        if violation := _beyond(need, allowed[need.level.machine]):
            violations.append(replace(violation, location=binary.location))
    return violations


def _beyond(need: CpuNeed, allowed: Level) -> Violation | None:
    if not allowed.covers(need.level):
        return Violation(
            subject=str(need.level),
            operator="cpu",
            problem=f"needs a newer processor than {allowed}",
            evidence=need.evidence,
            lead=Lead(sites=need.sites) if need.sites else None,
            help=f"Compile every object with -march={allowed.march}, and not with -march=native. "
            "Keep newer instructions behind a test of the processor.",
        )
    if not need.gap:
        return None
    return Violation(
        subject="cpu",
        subject_is_label=True,
        operator="cpu",
        problem=f"may need a newer processor than {allowed}",
        evidence=need.gap,
        status="unknown",
    )


def variant_key(binary: Binary, need: CpuNeed) -> tuple[str, str]:
    """The same for the builds of one library for several levels."""
    return need.level.machine, without_variant(str(binary.inner))


def _lowest(levels: Sequence[Level]) -> Level:
    return replace(min(levels), sve=all(level.sve for level in levels))


def _declared(bundle: Bundle, needs: Mapping[Binary, CpuNeed]) -> Iterator[Level]:
    """The levels that a package or its base system asks of its users."""
    declared = bundle.package.declared
    if declared is None:
        return
    if declared.cpu_level in LEVELS:
        yield LEVELS[declared.cpu_level]
    if found := _IN_ARCHITECTURE.match(declared.architecture or ""):
        arm = "armv8.1-a" if found["arm"] == "8.1" else "armv8.2-a"
        yield LEVELS[f"x86-64-v{found['x86']}" if found["x86"] else arm]
    if bundle.format == "image":
        loaders = (one for one in bundle.binaries if is_loader(one.inner.name))
        yield from (needs[loader].level for loader in loaders if loader in needs)
