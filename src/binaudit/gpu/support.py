"""The support table: how a file's device code runs on each common card."""

import re
from typing import NamedTuple

from binaudit.elf.facts import Facts
from binaudit.gpu.compatibility import vendor
from binaudit.gpu.coverage import Route, greatest, runtime_needs, unit_need, units_by_route
from binaudit.gpu.device import device_code
from binaudit.gpu.drivers import Cuda, branch_of
from binaudit.gpu.units import Unit
from binaudit.model.graph import CardSupport, Runs


class _CardModels(NamedTuple):
    names: str
    first_driver: Cuda | None = None  # no older one knows them, whatever the code asks for
    is_common: bool = True  # the others get a row only in a file that has code for them


# From NVIDIA's list of compute capabilities and AMD's table of GPU specifications.
_CARDS = {
    "sm_60": _CardModels("P100", is_common=False),
    "sm_61": _CardModels("GTX 1080, P40"),
    "sm_70": _CardModels("V100"),
    "sm_72": _CardModels("Jetson Xavier", is_common=False),
    "sm_75": _CardModels("T4, RTX 20 series"),
    "sm_80": _CardModels("A100, A30", Cuda(11, 0)),
    "sm_86": _CardModels("A10, A40, RTX 30 series", Cuda(11, 1)),
    "sm_87": _CardModels("Jetson Orin", is_common=False),
    "sm_89": _CardModels("L4, L40S, RTX 40 series", Cuda(11, 8)),
    "sm_90": _CardModels("H100, H200, GH200", Cuda(11, 8)),
    "sm_100": _CardModels("B200, GB200", Cuda(12, 8)),
    "sm_103": _CardModels("B300, GB300", Cuda(12, 9)),
    "sm_110": _CardModels("Jetson Thor", Cuda(13, 0), is_common=False),
    "sm_120": _CardModels("RTX 50 series, RTX PRO 6000", Cuda(12, 8)),
    "sm_121": _CardModels("DGX Spark", Cuda(12, 9), is_common=False),
    "gfx906": _CardModels("MI50"),
    "gfx908": _CardModels("MI100"),
    "gfx90a": _CardModels("MI210, MI250X"),
    "gfx942": _CardModels("MI300X, MI325X"),
    "gfx950": _CardModels("MI350X, MI355X"),
    "gfx1030": _CardModels("RX 6800, RX 6900"),
    "gfx1100": _CardModels("RX 7900, W7900"),
    "gfx1101": _CardModels("RX 7700 XT, RX 7800 XT"),
    "gfx1151": _CardModels("Ryzen AI Max"),
    "gfx1200": _CardModels("RX 9060"),
    "gfx1201": _CardModels("RX 9070"),
}
COMMON_CARDS = {gpu: cards.names for gpu, cards in _CARDS.items() if cards.is_common}
_OWN_GPU = re.compile(r"(sm_[1-9]\d{1,2})[af]?|(gfx\d{1,2}[0-9a-f]{2})(?::.*)?")


def support_table(facts: Facts) -> tuple[CardSupport, ...]:
    """The common cards of the file's vendors, and each other GPU that it has machine code for."""
    if facts.kind in ("debug", "core"):
        return ()
    targets = device_code(facts).totals()
    vendors = set(map(vendor, targets))
    gpus = {gpu for gpu in COMMON_CARDS if vendor(gpu) in vendors}
    for target in targets:
        if match := _OWN_GPU.fullmatch(target):
            gpus.add(match[1] or match[2])
    return tuple(_row(facts, gpu) for gpu in sorted(gpus, key=_gpu_order))


def _gpu_order(gpu: str) -> tuple[bool, int, str]:
    return gpu.startswith("gfx"), len(gpu), gpu


def newest_ptx(facts: Facts) -> tuple[int, int] | None:
    if facts.kind in ("debug", "core"):
        return None
    entries = [entry for unit in device_code(facts).units for entry in unit.entries]
    return max((entry.ptx_version for entry in entries if entry.ptx_version), default=None)


def _row(facts: Facts, gpu: str) -> CardSupport:
    """Finding the driver expands one cubin of each unit, once for all GPUs."""
    cards = _CARDS.get(gpu, _CardModels(""))
    is_whole = not device_code(facts).gap
    units = units_by_route(facts, gpu)
    running = units["native"] + units["ptx"]
    cuda = reason = None
    if running and vendor(gpu) == "NVIDIA":
        need = greatest([unit_need(unit, gpu) for unit in running] + runtime_needs(facts))
        cuda, reason = need.cuda if is_whole else None, need.reason
    if cuda and cards.first_driver and cuda < cards.first_driver:
        cuda, reason = cards.first_driver, "the card itself"
    return CardSupport(
        target=gpu,
        cards=cards.names,
        runs=_runs(units) if is_whole else "unknown",
        fat_binaries=sum(map(len, units.values())),
        native=len(units["native"]),
        through_ptx=len(units["ptx"]),
        missing=len(units["missing"]),
        driver=str(cuda) if cuda else None,
        driver_branch=branch_of(cuda) if cuda else None,
        driver_reason=reason,
    )


def _runs(units: dict[Route, list[Unit]]) -> Runs:
    if units["undecided"]:
        return "unknown"
    if not units["native"] and not units["ptx"]:
        return "no"
    if units["missing"]:
        return "partial"
    return "ptx" if units["ptx"] else "native"
