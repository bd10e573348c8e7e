"""Files of device code that are not ELF."""

import re

from binaudit.elf.tables.headers import Headers, Section
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice

CUDA_SECTION = ".nv_fatbin"
HIP_SECTION = ".hip_fatbin"
PTX_SECTION = "PTX"  # no real section: it stands for a whole file


def bare_device_code(file: FileSlice) -> Headers | None:
    """A bare fat binary, offload bundle or PTX file, shown as a file whose one section it is."""
    head = file.peek(0, len(magic.OFFLOAD_BUNDLE))  # the longest of the marks
    if head.startswith(magic.ELF):
        return None
    if head.startswith(magic.FAT_BINARY_HEADER):
        return _as_one_section(file, machine="cuda", name=CUDA_SECTION)
    if head.startswith(magic.OFFLOAD_HEADERS):
        return _as_one_section(file, machine="amdgpu", name=HIP_SECTION)
    if re.match(magic.PTX_START, file.peek(0, magic.LONGEST_PTX_START)):
        return _as_one_section(file, machine="cuda", name=PTX_SECTION)
    return None


def _as_one_section(file: FileSlice, *, machine: str, name: str) -> Headers:
    section = Section(name=name, type="PROGBITS", size=file.size)
    return Headers(window=file, machine=machine, sections=(section,))
