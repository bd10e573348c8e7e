"""How much of a file's device code runs on a GPU, and from which driver on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from binaudit.code.cuda_runtime import static_majors
from binaudit.elf.facts import Facts
from binaudit.gpu import drivers
from binaudit.gpu.compatibility import runs, vendor
from binaudit.gpu.cuda_libraries import toolkits_of
from binaudit.gpu.device import device_code
from binaudit.gpu.drivers import Cuda
from binaudit.gpu.nvidia import toolkit_version
from binaudit.gpu.units import Unit
from binaudit.model.summary import LOADED_KINDS

# How a unit runs on a GPU. It is undecided if it has a target that binaudit does not know.
Route = Literal["native", "ptx", "missing", "undecided"]


@dataclass(frozen=True, kw_only=True)
class DriverNeed:
    cuda: Cuda | None  # the oldest driver that will do; None if that is unknown
    cause: Literal["ptx", "cubin", "runtime", "compression"]
    reason: str  # `PTX 8.7`, `cubins of CUDA 13.0` or `libcudart.so.13`


_ZSTD_NEED = DriverNeed(
    cuda=drivers.FIRST_WITH_ZSTD, cause="compression", reason="code compressed with zstd"
)


def units_by_route(facts: Facts, gpu: str) -> dict[Route, list[Unit]]:
    """The registered units of the GPU's vendor. If `device_code` has a gap, there may be more."""
    units: dict[Route, list[Unit]] = {"native": [], "ptx": [], "missing": [], "undecided": []}
    for unit in device_code(facts).units:
        route: Route | None = "native" if _lent_to_orin(unit, gpu) else _route(unit.targets, gpu)
        if route:
            units[route].append(unit)
    return units


def _lent_to_orin(unit: Unit, gpu: str) -> bool:
    """Whether it runs there by the cubins of other cards, which takes a new toolkit and driver."""
    if gpu != "sm_87" or gpu in unit.targets or not unit.targets & {"sm_80", "sm_86"}:
        return False
    return (_toolkit_of(unit) or ()) >= drivers.FIRST_WITH_ORIN_IN_FAMILY


# A large library has thousands of units, but few different sets of targets.
@cache
def _route(targets: frozenset[str], gpu: str) -> Route | None:
    """None for another vendor's code."""
    if vendor(gpu) not in map(vendor, targets):
        return None
    answers = {target: runs(target, gpu) for target in targets}
    running = [target for target in targets if answers[target]]
    if not running:
        return "undecided" if None in answers.values() else "missing"
    return "ptx" if all(target.startswith("compute_") for target in running) else "native"


def unit_need(unit: Unit, gpu: str) -> DriverNeed:
    """For a unit that runs on this NVIDIA GPU."""
    if _lent_to_orin(unit, gpu):
        reason = "cubins for other Ampere cards"
        return DriverNeed(cuda=drivers.FIRST_WITH_ORIN_IN_FAMILY, cause="cubin", reason=reason)
    usable = [entry for entry in unit.entries if runs(entry.target, gpu)]
    cubins = [entry for entry in usable if entry.target.startswith("sm_")]
    needs = [_cubin_need(unit)] if cubins else [_ptx_need(entry.ptx_version) for entry in usable]
    if any(entry.codec == "zstd" for entry in cubins or usable):
        needs.append(_ZSTD_NEED)
    return greatest(needs)


def _ptx_need(version: tuple[int, int] | None) -> DriverNeed:
    if version is None:
        return DriverNeed(cuda=None, cause="ptx", reason="PTX that states no version")
    major, minor = version
    return DriverNeed(cuda=drivers.for_ptx(version), cause="ptx", reason=f"PTX {major}.{minor}")


def _cubin_need(unit: Unit) -> DriverNeed:
    version = _toolkit_of(unit)
    if version is None:
        return DriverNeed(cuda=None, cause="cubin", reason="cubins that state no CUDA version")
    toolkit = Cuda(*version)
    return DriverNeed(
        cuda=drivers.for_toolkit(toolkit), cause="cubin", reason=f"cubins of CUDA {toolkit}"
    )


def _toolkit_of(unit: Unit) -> tuple[int, int] | None:
    """One run of the compiler made all the cubins of a unit, so the smallest speaks for them."""
    entries = sorted(unit.entries, key=lambda entry: entry.expanded_size)
    unit.toolkit = unit.toolkit or next(filter(None, map(toolkit_version, entries)), None)
    return unit.toolkit


def runtime_needs(facts: Facts) -> list[DriverNeed]:
    """For the CUDA libraries that the file needs, and for a runtime that is linked into it."""
    needs = []
    for library in facts.needed:
        if (majors := toolkits_of(library)) is not None:
            needs.append(_runtime_need(majors, library))
    if facts.kind in LOADED_KINDS and (majors := static_majors(facts)) is not None:
        needs.append(_runtime_need(majors, "the static runtime"))
    return needs


def _runtime_need(majors: frozenset[int], reason: str) -> DriverNeed:
    cuda = Cuda(min(majors), 0) if majors else None
    return DriverNeed(cuda=cuda, cause="runtime", reason=reason)


def greatest(needs: Iterable[DriverNeed]) -> DriverNeed:
    """An unknown need may be any, so it is the greatest. Of equal ones, the first."""
    return max(needs, key=lambda need: (need.cuda is None, need.cuda or ()))
