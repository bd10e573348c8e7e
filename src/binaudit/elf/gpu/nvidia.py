"""CUDA fat binaries and cubins. Nothing needs to be decompressed.

A fat binary is a header and a run of entries. Each entry has a header of its own and a payload:
a cubin, which is an ELF file of machine code for one GPU, or PTX, or input for the optimiser.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.elf.gpu.targets import FatBinary
from binaudit.elf.tables.headers import Headers, read_headers
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice, padded_records

_HEADER = struct.Struct("<4sHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, payload size, architecture, flags
_ENTRY_KINDS = {1: "compute", 2: "sm", 8: "lto"}
_ARCHITECTURES = range(10, 1000)
_ARCHITECTURE_SPECIFIC = 0x100000
_FAMILY_SPECIFIC = 0x200000
_LARGEST_EMPTY_CUBIN = 1 << 16
_OPTIONS_NOTE = ".note.nv.tkinfo"
_LONGEST_OPTIONS_NOTE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class _Entry:
    target: str
    payload: FileSlice


@dataclass(frozen=True, kw_only=True)
class _CubinFlags:
    """Where the flags of a cubin's ELF header give its target."""

    architecture_shift: int
    architecture_specific: int


_OLD_FLAGS = _CubinFlags(architecture_shift=0, architecture_specific=0x800)
_NEW_FLAGS = _CubinFlags(architecture_shift=8, architecture_specific=0x8)
_FIRST_ABI_WITH_NEW_FLAGS = 8
_ARCHITECTURE_MASK = 0xFF


def fat_binaries(section: FileSlice) -> Iterator[FatBinary]:
    for record in padded_records(section, _fat_binary_length):
        entries = list(_entries(record))
        # Linking with nvcc adds a fat binary that is empty, or that has empty cubins for a target
        # that nobody chose.
        if all(_is_empty_cubin(entry.payload) for entry in entries):
            continue
        sizes: FatBinary = {}
        for entry in entries:
            sizes[entry.target] = sizes.get(entry.target, 0) + entry.payload.size
        yield sizes


def _fat_binary_length(rest: FileSlice) -> int:
    header = rest.read(0, _HEADER.size, "a fat binary's header")
    mark, version, header_size, entries_size = _HEADER.unpack(header)
    if mark != magic.FAT_BINARY or version != 1 or header_size != _HEADER.size:
        raise InputError("it is not a run of version 1 fat binaries")
    return int(header_size + entries_size)


def _entries(fat_binary: FileSlice) -> Iterator[_Entry]:
    offset = _HEADER.size
    while offset < fat_binary.size:
        header = fat_binary.read(offset, _ENTRY.size, "an entry")
        kind, header_size, payload_size, architecture, flags = _ENTRY.unpack(header)
        is_known = kind in _ENTRY_KINDS and architecture in _ARCHITECTURES
        if not is_known or header_size < _ENTRY.size:
            raise InputError(
                f"an entry of kind {kind} for architecture {architecture} is of no known form"
            )
        yield _Entry(
            target=f"{_ENTRY_KINDS[kind]}_{architecture}{_entry_suffix(flags)}",
            payload=fat_binary.part(offset + header_size, payload_size, "an entry"),
        )
        offset += header_size + payload_size


def _entry_suffix(flags: int) -> str:
    if flags & _ARCHITECTURE_SPECIFIC:
        return "a"
    if flags & _FAMILY_SPECIFIC:
        return "f"
    return ""


def _is_empty_cubin(payload: FileSlice) -> bool:
    if payload.size > _LARGEST_EMPTY_CUBIN or not payload.starts_with(magic.ELF):
        return False
    try:
        sections = read_headers(payload).sections
    except InputError:
        return False
    has_code = any(section.name.startswith(".text.") for section in sections)
    return bool(sections) and not has_code


def cubin_target(headers: Headers) -> str | None:
    layout = _NEW_FLAGS if headers.abi_version >= _FIRST_ABI_WITH_NEW_FLAGS else _OLD_FLAGS
    architecture = (headers.flags >> layout.architecture_shift) & _ARCHITECTURE_MASK
    if architecture not in _ARCHITECTURES:
        return None
    suffix = _recorded_suffix(headers, architecture)
    if not suffix and headers.flags & layout.architecture_specific:
        suffix = "a"
    return f"sm_{architecture}{suffix}"


def _recorded_suffix(headers: Headers, architecture: int) -> str:
    """Since CUDA 13, only the recorded options tell sm_100, sm_100a and sm_100f apart."""
    note = headers.section(_OPTIONS_NOTE)
    if note is None:
        return ""
    options = headers.contents(note).peek(0, _LONGEST_OPTIONS_NOTE)
    option = re.search(rb"-arch[ =]sm_%d([af])\b" % architecture, options)
    return option[1].decode() if option else ""
