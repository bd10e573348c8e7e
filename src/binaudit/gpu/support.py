"""The support table: how a file's device code runs on each common card."""

import re

from binaudit.elf.facts import Facts
from binaudit.gpu.compatibility import vendor
from binaudit.gpu.coverage import Coverage, coverage
from binaudit.gpu.device import device_code
from binaudit.gpu.drivers import Cuda, branch_of
from binaudit.model.graph import CardSupport, Runs

# From NVIDIA's list of compute capabilities and AMD's table of GPU specifications.
COMMON_CARDS = {
    "sm_61": "GTX 1080, P40",
    "sm_70": "V100",
    "sm_75": "T4, RTX 20 series",
    "sm_80": "A100, A30",
    "sm_86": "A10, A40, RTX 30 series",
    "sm_89": "L4, L40S, RTX 40 series",
    "sm_90": "H100, H200, GH200",
    "sm_100": "B200, GB200",
    "sm_103": "B300, GB300",
    "sm_120": "RTX 50 series, RTX PRO 6000",
    "gfx906": "MI50",
    "gfx908": "MI100",
    "gfx90a": "MI210, MI250X",
    "gfx942": "MI300X, MI325X",
    "gfx950": "MI350X, MI355X",
    "gfx1030": "RX 6800, RX 6900",
    "gfx1100": "RX 7900, W7900",
    "gfx1101": "RX 7700 XT, RX 7800 XT",
    "gfx1151": "Ryzen AI Max",
    "gfx1200": "RX 9060",
    "gfx1201": "RX 9070",
}
# These get a row only in a file that has code for them.
_OTHER_CARDS = {
    "sm_60": "P100",
    "sm_72": "Jetson Xavier",
    "sm_87": "Jetson Orin",
    "sm_110": "Jetson Thor",
    "sm_121": "DGX Spark",
}
# No older driver knows these cards, whatever the code asks for.
_FIRST_DRIVERS = {
    "sm_80": Cuda(11, 0),
    "sm_86": Cuda(11, 1),
    "sm_89": Cuda(11, 8),
    "sm_90": Cuda(11, 8),
    "sm_100": Cuda(12, 8),
    "sm_103": Cuda(12, 9),
    "sm_110": Cuda(13, 0),
    "sm_120": Cuda(12, 8),
    "sm_121": Cuda(12, 9),
}
_OWN_GPU = re.compile(r"(sm_[1-9]\d{1,2})[af]?|(gfx\d{1,2}[0-9a-f]{2})(?::.*)?")


def support_table(facts: Facts) -> tuple[CardSupport, ...]:
    """The common cards of the file's vendors, and each other GPU that it has machine code for."""
    if facts.kind in ("debug", "core"):
        return ()
    code = device_code(facts)
    targets = {target for unit in code.units if unit.registered for target in unit.sizes}
    vendors = set(map(vendor, targets))
    gpus = {gpu for gpu in COMMON_CARDS if vendor(gpu) in vendors}
    for target in targets:
        if match := _OWN_GPU.fullmatch(target):
            gpus.add(match[1] or match[2])
    return tuple(
        _row(gpu, coverage(facts, gpu), is_whole=not code.gap)
        for gpu in sorted(gpus, key=_gpu_order)
    )


def _gpu_order(gpu: str) -> tuple[bool, int, str]:
    return gpu.startswith("gfx"), len(gpu), gpu


def newest_ptx(facts: Facts) -> tuple[int, int] | None:
    if facts.kind in ("debug", "core"):
        return None
    entries = [entry for unit in device_code(facts).units for entry in unit.entries]
    return max((entry.ptx_version for entry in entries if entry.ptx_version), default=None)


def _row(gpu: str, covered: Coverage, *, is_whole: bool) -> CardSupport:
    need = covered.driver
    cuda = need.cuda if need and is_whole else None
    reason = need.reason if need else None
    if cuda and cuda < _FIRST_DRIVERS.get(gpu, cuda):
        cuda, reason = _FIRST_DRIVERS[gpu], "the card itself"
    return CardSupport(
        target=gpu,
        cards=COMMON_CARDS.get(gpu) or _OTHER_CARDS.get(gpu, ""),
        runs=_runs(covered) if is_whole else "unknown",
        fat_binaries=covered.total,
        native=covered.native,
        through_ptx=covered.through_ptx,
        missing=covered.missing,
        driver=str(cuda) if cuda else None,
        driver_branch=branch_of(cuda) if cuda else None,
        driver_reason=reason,
    )


def _runs(covered: Coverage) -> Runs:
    if covered.undecided:
        return "unknown"
    if covered.missing == covered.total:
        return "no"
    if covered.missing:
        return "partial"
    return "ptx" if covered.through_ptx else "native"
