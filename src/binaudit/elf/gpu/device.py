"""Which GPUs a file holds code for, from the headers of its device code alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from binaudit.elf.gpu import amd, nvidia
from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice

FatBinary = dict[
    str, int
]  # the alternatives for one piece of code: each target, and its size as stored

_ELSEWHERE = {
    ".rocm_kpack_ref": "its device code lies outside the file (.rocm_kpack_ref)",
    ".llvm.offloading": "its device code is not linked yet (.llvm.offloading)",
    "__CLANG_OFFLOAD_BUNDLE__hip": "its device code is not linked yet (-fgpu-rdc)",
}


@dataclass(frozen=True)
class DeviceCode:
    fat_binaries: tuple[FatBinary, ...] = ()
    gap: str = ""  # why there may be more

    def totals(self) -> dict[str, tuple[int, int]]:
        """For each target, how many fat binaries hold it and their bytes."""
        totals: dict[str, tuple[int, int]] = {}
        for fat_binary in self.fat_binaries:
            for target, size in fat_binary.items():
                count, total = totals.get(target, (0, 0))
                totals[target] = count + 1, total + size
        return dict(sorted(totals.items(), key=lambda entry: _natural(entry[0])))


def _natural(target: str) -> tuple[str, int, str]:
    family, _, rest = target.partition("_")
    return (
        (family, len(rest.rstrip("af")), rest)
        if rest
        else ("gfx", len(target.partition(":")[0]), target)
    )


def standalone_headers(window: FileSlice) -> Headers | None:
    """A bare fat binary or offload bundle, presented as a file whose one section it is."""
    head = window.peek(0, 24)
    for machine, name, marks in (
        ("cuda", ".nv_fatbin", magic.FAT_BINARY_HEADER),
        ("amdgpu", ".hip_fatbin", magic.OFFLOAD_HEADERS),
    ):
        if head.startswith(marks):
            return Headers(window, machine, sections=(Section(name, "PROGBITS", size=window.size),))
    return None


def read_device_code(headers: Headers) -> DeviceCode:
    if headers.type and headers.machine in ("cuda", "amdgpu"):
        target = (nvidia.cubin_target if headers.machine == "cuda" else amd.code_object_target)(
            headers
        )
        if target is None:
            return DeviceCode(
                gap=f"its ELF flags, {headers.flags:#x}, name no GPU that binaudit knows"
            )
        return DeviceCode(({target: headers.window.size},))
    if not headers.sections:
        hidden = headers.window.holds(
            magic.FAT_BINARY, magic.OFFLOAD_BUNDLE, magic.COMPRESSED_BUNDLE
        )
        return DeviceCode(
            gap="it seems to hold device code, but has no section headers" if hidden else ""
        )
    readers: dict[str, Callable[[FileSlice], Iterator[FatBinary]]] = {
        ".nv_fatbin": nvidia.fat_binaries,
        ".hip_fatbin": amd.offload_bundles,
    }
    if headers.type == "REL":  # in a linked file it is a leftover that nothing loads
        readers["__nv_relfatbin"] = nvidia.fat_binaries
    found: list[FatBinary] = []
    gap = ""
    for section in headers.sections:
        for prefix, reason in _ELSEWHERE.items():
            if section.name.startswith(prefix):
                return DeviceCode(tuple(found), reason)
        if section.name in readers and section.size:
            try:
                if not section.in_file:
                    raise InputError("its bytes are not in the file")
                for fat_binary in readers[section.name](headers.contents(section)):
                    found.append(fat_binary)  # one by one, to keep those before a fault
            except InputError as error:
                gap = f"section {section.name} cannot be understood: {error}"
    return DeviceCode(tuple(found), gap)
