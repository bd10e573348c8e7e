"""Where a file keeps its device code, and which reader understands it."""

from collections.abc import Callable, Iterator

from binaudit.elf.gpu import amd, nvidia
from binaudit.elf.gpu.targets import DeviceCode
from binaudit.elf.gpu.units import Unit
from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Evidence

__all__ = ["DeviceCode", "read_device_code", "standalone_headers"]

_SectionReader = Callable[[FileSlice], Iterator[Unit]]

_CUDA_SECTION = ".nv_fatbin"
_RELOCATABLE_CUDA_SECTION = "__nv_relfatbin"
_HIP_SECTION = ".hip_fatbin"

# For an ELF file that is itself device code, by its machine.
_ENTRY_READERS = {"cuda": nvidia.cubin_entry, "amdgpu": amd.code_object_entry}

# By the start of a section's name.
_CODE_OUT_OF_REACH = {
    ".rocm_kpack_ref": "its device code lies outside the file (.rocm_kpack_ref)",
    ".llvm.offloading": "its device code is not linked yet (.llvm.offloading)",
    "__CLANG_OFFLOAD_BUNDLE__hip": "its device code is not linked yet (-fgpu-rdc)",
}


def standalone_headers(file: FileSlice) -> Headers | None:
    """A bare fat binary or offload bundle, presented as a file whose one section it is."""
    head = file.peek(0, len(magic.OFFLOAD_BUNDLE))  # the longest of the marks
    if head.startswith(magic.FAT_BINARY_HEADER):
        return _as_one_section(file, machine="cuda", name=_CUDA_SECTION)
    if head.startswith(magic.OFFLOAD_HEADERS):
        return _as_one_section(file, machine="amdgpu", name=_HIP_SECTION)
    return None


def _as_one_section(file: FileSlice, *, machine: str, name: str) -> Headers:
    section = Section(name=name, type="PROGBITS", size=file.size)
    return Headers(window=file, machine=machine, sections=(section,))


def read_device_code(headers: Headers) -> DeviceCode:
    """Which GPUs a file holds code for, from the headers of its device code alone."""
    is_elf = bool(headers.type)
    if is_elf and headers.machine in _ENTRY_READERS:
        return _read_device_elf(headers)
    if not headers.sections:
        return _read_without_sections(headers)
    return _read_sections(headers)


def _read_device_elf(headers: Headers) -> DeviceCode:
    entry = _ENTRY_READERS[headers.machine](headers)
    if entry is None:
        return DeviceCode(
            gap=(f"its ELF flags, {headers.flags:#x}, name no GPU that binaudit knows",)
        )
    return DeviceCode(units=(Unit(entries=(entry,)),))


def _read_without_sections(headers: Headers) -> DeviceCode:
    if headers.window.holds(magic.FAT_BINARY, magic.OFFLOAD_BUNDLE, magic.COMPRESSED_BUNDLE):
        return DeviceCode(gap=("it seems to hold device code, but has no section headers",))
    return DeviceCode()


def _read_sections(headers: Headers) -> DeviceCode:
    readers = _section_readers(headers)
    found: list[Unit] = []
    gap: Evidence = ()
    for section in headers.sections:
        for prefix, reason in _CODE_OUT_OF_REACH.items():
            if section.name.startswith(prefix):
                return DeviceCode(units=tuple(found), gap=(reason,))
        if section.name not in readers or not section.size:
            continue
        try:
            if not section.in_file:
                raise InputError("its bytes are not in the file")
            for unit in readers[section.name](headers.contents(section)):
                found.append(unit)  # one by one, to keep those before a fault
        except InputError as error:
            gap = (f"section {section.name} cannot be understood: {error}",)
    return DeviceCode(units=tuple(found), gap=gap)


def _section_readers(headers: Headers) -> dict[str, _SectionReader]:
    readers: dict[str, _SectionReader] = {
        _CUDA_SECTION: nvidia.fat_binaries,
        _HIP_SECTION: amd.offload_bundles,
    }
    if headers.type == "REL":  # in a linked file this section is a leftover that nothing loads
        readers[_RELOCATABLE_CUDA_SECTION] = nvidia.fat_binaries
    return readers
