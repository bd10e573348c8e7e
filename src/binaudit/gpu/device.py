"""Where a file keeps its device code, and which reader understands it."""

from dataclasses import replace

from binaudit.elf.bare_device_code import CUDA_SECTION, HIP_SECTION, PTX_SECTION
from binaudit.elf.facts import Facts, per_file
from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.gpu import amd, nvidia
from binaudit.gpu.as_data import ENTRY_READERS, find_device_code
from binaudit.gpu.units import DeviceCode, Unit
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Evidence

_RELOCATABLE_CUDA_SECTION = "__nv_relfatbin"

# By the start of a section's name: what is read as registered code, or is no data of the program.
_NOT_DATA = (
    *(CUDA_SECTION, _RELOCATABLE_CUDA_SECTION, HIP_SECTION),
    *(".debug_", ".zdebug_", ".gnu_debugdata", ".gnu.lto_", ".eh_frame", ".gcc_except_table"),
)
_REGISTRATION_FUNCTIONS = (b"__cudaRegisterFatBinary", b"__hipRegisterFatBinary")
# Each source file built with -rdc calls one such function, which the device link defines.
_DEVICE_LINK_FUNCTION = "__cudaRegisterLinkedBinary_"

# By the start of a section's name.
_CODE_OUT_OF_REACH = {
    ".rocm_kpack_ref": "its device code lies outside the file (.rocm_kpack_ref)",
    ".llvm.offloading": "its device code is not linked yet (.llvm.offloading)",
    "__CLANG_OFFLOAD_BUNDLE__hip": "its device code is not linked yet (-fgpu-rdc)",
}


@per_file
def device_code(facts: Facts) -> DeviceCode:
    """The code that a file registers with the runtime, or is itself."""
    headers = facts.headers
    is_elf = bool(headers.type)
    if is_elf and headers.machine in ENTRY_READERS:
        return _read_device_elf(headers)
    if not headers.sections:
        return _read_without_sections(headers)
    code = _read_sections(headers)
    was_relocatable = headers.type != "REL" and headers.section(_RELOCATABLE_CUDA_SECTION)
    if was_relocatable and any(one.name.startswith(_DEVICE_LINK_FUNCTION) for one in facts.imports):
        reason = "its device code is not linked yet (-rdc without nvcc -dlink)"
        return DeviceCode(units=code.units, gap=(reason,))
    return code


def _read_device_elf(headers: Headers) -> DeviceCode:
    entry = ENTRY_READERS[headers.machine](headers)
    if entry is None:
        return DeviceCode(
            gap=(f"its ELF flags, {headers.flags:#x}, name no GPU that binaudit knows",)
        )
    return DeviceCode(units=(Unit(entries=(entry,)),))


def _read_without_sections(headers: Headers) -> DeviceCode:
    """Only a section's name tells registered code from data."""
    if not headers.window.holds(magic.FAT_BINARY, magic.OFFLOAD_BUNDLE, magic.COMPRESSED_BUNDLE):
        return DeviceCode()
    found = find_device_code([headers.window])
    if found.units or found.gap or headers.window.holds(*_REGISTRATION_FUNCTIONS):
        return DeviceCode(gap=("it seems to hold device code, but has no section headers",))
    return DeviceCode()


@per_file
def device_data(facts: Facts) -> DeviceCode:
    """The code that a file keeps as data, to load or not. This reads all of its data sections."""
    headers = facts.headers
    if not headers.type:
        return nvidia.read_ptx(headers.window) if headers.section(PTX_SECTION) else DeviceCode()
    if headers.machine in ENTRY_READERS:
        return DeviceCode()
    return find_device_code(_data_regions(headers))


def _data_regions(headers: Headers) -> list[FileSlice]:
    if not headers.sections:
        return [headers.window]
    regions = []
    covered = 0  # so that sections which overlap are read once
    for section in sorted(headers.sections, key=lambda section: section.offset):
        if section.type != "PROGBITS" or section.executable or section.name.startswith(_NOT_DATA):
            continue
        start = max(section.offset, covered)
        end = section.offset + section.size
        if start < end:
            regions.append(headers.window.part(start, end - start, f"section {section.name}"))
            covered = end
    return regions


@per_file
def all_device_code(facts: Facts) -> DeviceCode:
    code, data = device_code(facts), device_data(facts)
    if not facts.headers.sections and data.units:  # all was found, if not which of it is registered
        return data
    return replace(code, units=code.units + data.units, gap=code.gap or data.gap)


def _read_sections(headers: Headers) -> DeviceCode:
    readers = {CUDA_SECTION: nvidia.fat_binaries, HIP_SECTION: amd.offload_bundles}
    if headers.type == "REL":  # in a linked file this section is a leftover that nothing loads
        readers[_RELOCATABLE_CUDA_SECTION] = nvidia.fat_binaries
    found: list[Unit] = []
    gap: Evidence = ()
    for section in headers.sections:
        for prefix, reason in _CODE_OUT_OF_REACH.items():
            if section.name.startswith(prefix):
                return DeviceCode(units=tuple(found), gap=(reason,))
        if section.name not in readers:
            continue
        try:
            if not section.size:
                raise InputError("it is empty, so its device code was removed")
            if not section.in_file:
                raise InputError("its bytes are not in the file")
            for unit in readers[section.name](headers.contents(section)):
                found.append(unit)  # one by one, to keep those before a fault
        except InputError as error:
            gap = (f"section {section.name} cannot be understood: {error}",)
    return DeviceCode(units=tuple(found), gap=gap, is_damaged=bool(gap))
