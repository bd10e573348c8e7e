"""Device code that a file keeps as ordinary data, found by its first bytes and then validated."""

from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.elf.guard.headers import read_headers
from binaudit.errors import InputError
from binaudit.gpu import amd, nvidia
from binaudit.gpu.units import DeviceCode, Unit
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Evidence

_LITTLE_ENDIAN_ELF64 = magic.ELF + b"\x02\x01\x01"
_MARKS = (
    magic.FAT_BINARY_HEADER,
    _LITTLE_ENDIAN_ELF64,
    magic.OFFLOAD_BUNDLE,
    magic.COMPRESSED_BUNDLE,
)
_MACHINE_OFFSET = 18
_DEVICE_MACHINES = (b"\xbe\0", b"\xe0\0")  # EM_CUDA and EM_AMDGPU, as they are stored
_MOST_FALSE_STARTS = 1000  # each may take long to refute

# For an ELF file that is itself device code, by its machine.
ENTRY_READERS = {"cuda": nvidia.cubin_entry, "amdgpu": amd.code_object_entry}


@dataclass(frozen=True, kw_only=True)
class _Found:
    size: int
    units: tuple[Unit, ...] = ()
    gap: Evidence = ()


def find_device_code(regions: list[FileSlice]) -> DeviceCode:
    units: list[Unit] = []
    gap: Evidence = ()
    false_starts = 0
    for region in regions:
        end = 0
        for offset in _marks_in(region):
            if offset < end:  # a cubin inside the fat binary that was just read
                continue
            try:
                found = _read_at_start(region.part(offset, region.size - offset, "the rest"))
            except InputError:
                false_starts += 1
                if false_starts > _MOST_FALSE_STARTS:
                    reason = "too much of its data starts like device code and is none"
                    return DeviceCode(units=tuple(units), gap=(reason,))
                continue
            if found:
                end = offset + found.size
                units += found.units
                gap = gap or found.gap
    return DeviceCode(units=tuple(units), gap=gap)


def _marks_in(region: FileSlice) -> Iterator[int]:
    step = 1 << 18  # small enough to stay in the processor's cache from one mark to the next
    for start, chunk in region.chunks(overlap=max(map(len, _MARKS)), size=step):
        offsets = []
        for mark in _MARKS:
            found = chunk.find(mark)
            while 0 <= found < step:
                offsets.append(start + found)
                found = chunk.find(mark, found + 1)
        yield from sorted(offsets)


def _read_at_start(rest: FileSlice) -> _Found | None:
    """None if the first bytes rule device code out, and InputError if what follows them does."""
    head = rest.peek(0, len(magic.OFFLOAD_BUNDLE))
    if head.startswith(magic.FAT_BINARY_HEADER):
        record = rest.part(0, nvidia.fat_binary_length(rest), "a fat binary")
        return _Found(size=record.size, units=tuple(nvidia.fat_binaries(record)))
    if head.startswith(magic.OFFLOAD_HEADERS):
        record = rest.part(0, amd.bundle_length(rest), "a bundle")
        return _Found(size=record.size, units=tuple(amd.offload_bundles(record)))
    machine = head[_MACHINE_OFFSET : _MACHINE_OFFSET + 2]
    if head.startswith(magic.ELF) and machine in _DEVICE_MACHINES:
        return _read_device_elf(rest)
    return None


def _read_device_elf(rest: FileSlice) -> _Found:
    headers = read_headers(rest)
    if not headers.sections and not headers.loads:
        raise InputError("an ELF header describes nothing")
    file = rest.part(0, min(headers.end, rest.size), "an ELF file")
    headers = read_headers(file)
    entry = ENTRY_READERS[headers.machine](headers)
    if entry is None:
        reason = f"its data holds code for a GPU that binaudit does not know ({headers.flags:#x})"
        return _Found(size=file.size, gap=(reason,))
    return _Found(size=file.size, units=(Unit(entries=(entry,)),))
