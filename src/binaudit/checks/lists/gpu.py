"""The lists of a file's device code: its targets and its kernels."""

import re

from binaudit.checks.framework.file_list import FileList, Risks, Wording
from binaudit.elf.facts import Facts
from binaudit.gpu.device import all_device_code, device_code, device_data
from binaudit.gpu.kernels import all_kernels
from binaudit.model.items import Item, Listing, listing_of
from binaudit.model.summary import CODE_KINDS
from binaudit.model.units import plural
from binaudit.patterns import Domain, Pattern, PatternSet

_DEVICE_TARGET = re.compile(r"(sm|compute|lto|tile)_\d+[af]?|gfx\d[\w:+-]*|amdgcnspirv")


def _targets(facts: Facts, wanted: PatternSet | None) -> Listing:
    code = all_device_code(facts)
    total = plural(len(device_code(facts).units), "fat binary", "fat binaries")
    registered = device_code(facts).totals()
    as_data = device_data(facts).totals()
    items = []
    for target in code.totals():
        evidence = []
        if target in registered:
            evidence.append(f"in {registered[target].fat_binaries} of {total}")
        if target in as_data:
            pieces = plural(as_data[target].fat_binaries, "piece")
            evidence.append(f"in {pieces} of device code kept as data")
        items.append(Item(target, evidence=tuple(evidence)))
    return Listing(certain=items, gap=code.gap)


def _kernels(facts: Facts, wanted: PatternSet | None) -> Listing:
    kernels = all_kernels(facts)
    return listing_of(kernels.sizes, kernels.gap)


def _check_target_spelling(pattern: Pattern) -> None:
    if pattern.literal is not None and not _DEVICE_TARGET.fullmatch(pattern.literal):
        raise ValueError(
            f"no device target is '{pattern.text}'; they look like sm_86, compute_90 and gfx942"
        )


GPU = FileList(
    name="gpu",
    doc=(
        "The targets of the embedded device code: `sm_86`, `sm_90a`, `sm_100f`, `compute_86` "
        "(PTX), `lto_86`, `gfx942`, `gfx90a:xnack-`. Patterns may be CMake's or PyTorch's lists."
    ),
    items=_targets,
    wording=Wording(verb="has", noun="device target{s}"),
    fix=(
        "Set -gencode (CMake: CMAKE_CUDA_ARCHITECTURES) or --offload-arch "
        "(CMAKE_HIP_ARCHITECTURES)."
    ),
    example="{exactly: [sm_80, sm_90, compute_90]}",
    risks=Risks(added="low", removed="high"),
    domain=Domain.DEVICE,
    kinds=CODE_KINDS | {"device"},
    check_spelling=_check_target_spelling,
)

KERNELS = FileList(
    name="kernels",
    doc="The CUDA and HIP kernels of any target, by their mangled, demangled or short names.",
    items=_kernels,
    wording=Wording(verb="has", noun="kernel{s}"),
    fix="Change which source files are compiled, or which templates they instantiate.",
    example='{require: "ops::gemm", deny: "*debug*"}',
    risks=Risks(added="low", removed="high"),
    domain=Domain.KERNEL,
    kinds=CODE_KINDS | {"device"},
    costly=True,
    long=True,
)
