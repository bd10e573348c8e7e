"""Which GPU toolkits a file holds or needs code of. Only conditions ask, and of every file."""

import re

from binaudit.elf.bare_device_code import CUDA_SECTION, HIP_SECTION
from binaudit.elf.facts import Facts, per_file
from binaudit.gpu.compatibility import vendor
from binaudit.gpu.device import device_code
from binaudit.loader.providers import toolkit_of
from binaudit.names.libraries import library_stem

_BY_SECTION = {CUDA_SECTION: "cuda", "__nv_relfatbin": "cuda", HIP_SECTION: "rocm"}
_OF_NVIDIAS_DRIVER = re.compile(r"libcuda|libnvcuvid|libnvoptix|libnvidia-.*")
_BY_VENDOR = {"NVIDIA": "cuda", "AMD": "rocm"}


@per_file
def toolkits_in(facts: Facts) -> set[str]:
    if facts.kind == "device":
        return {_BY_VENDOR[vendor(target)] for target in device_code(facts).totals()}
    found = {toolkit for name, toolkit in _BY_SECTION.items() if facts.headers.section(name)}
    for library in filter(None, (facts.soname, *facts.needed)):
        if toolkit := toolkit_of(library):
            found.add(toolkit.lower())
        elif _OF_NVIDIAS_DRIVER.fullmatch(library_stem(library)):
            found.add("cuda")
    return found
