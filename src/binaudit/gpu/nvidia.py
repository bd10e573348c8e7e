"""CUDA fat binaries, cubins and PTX. Only what may be a link stub is decompressed.

A fat binary is a header and a run of entries. Each entry has a header of its own and a payload:
a cubin, which is an ELF file of machine code for one GPU, or PTX, or input for the optimiser.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.gpu.units import DeviceCode, PayloadCodec, TargetCode, Unit, Version, whole_entry
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice, padded_records

_HEADER = struct.Struct("<4sHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQIIHHIIIQ")  # the fields of _EntryHeader
_EXPANDED_SIZE_OFFSET = 56
# Kinds 128 and 256 are as nvcc 13.5 writes them, with --enable-tile and --concat.
_ENTRY_KINDS = {1: "compute", 2: "sm", 8: "lto", 128: "tile"}
_CONCATENATION = 256
_PLAIN_HEADER_SIZE = 64
_PAIR = struct.Struct("<II")
_ARCHITECTURES = range(10, 1000)
_ARCHITECTURE_SPECIFIC = 0x100000
_FAMILY_SPECIFIC = 0x200000
_DEBUG = 0x2
_LZ4 = 0x2000
_ZSTD = 0x8000
_LARGEST_EMPTY_CUBIN = 1 << 16
_CODE_AND_VARIABLES = (".text.", ".nv.global", ".nv.constant")  # how their sections' names start
_DEBUG_SECTION = ".nv_debug_info_reg_sass"  # -lineinfo does not add it
_RELEASE = re.compile(rb"Cuda compilation tools, release (\d{1,3})\.(\d{1,3})")
_ELF_VERSION_OFFSET = 20
_STATED_TOOLKITS = range(50, 130)
_OPTIONS_NOTE = ".note.nv.tkinfo"
_LONGEST_OPTIONS_NOTE = 1 << 16
_FIRST_ABI_WITH_NEW_FLAGS = 8
_ARCHITECTURE_MASK = 0xFF
_PTX_TARGET = re.compile(rb"\b(?:sm|compute)_(\d{2,3}[af]?)\b")
_PTX_DEBUG = re.compile(rb",\s*debug\b")


class _EntryHeader(NamedTuple):
    kind: int
    size: int
    payload_size: int
    compressed_size: int  # the payload without its padding
    options_offset: int  # of a pair that gives their offset and size
    minor: int
    major: int
    architecture: int
    name_offset: int  # of the source file's name
    name_size: int
    flags: int


def fat_binaries(section: FileSlice) -> Iterator[Unit]:
    for record in padded_records(section, fat_binary_length):
        entries = tuple(_entries(record))
        # Linking with nvcc adds a fat binary that is empty, or that has empty cubins for a target
        # that nobody chose.
        if not all(map(_is_empty_cubin, entries)):
            yield Unit(entries=entries)


def fat_binary_length(rest: FileSlice) -> int:
    header = rest.read(0, _HEADER.size, "a fat binary's header")
    mark, version, header_size, entries_size = _HEADER.unpack(header)
    if mark != magic.FAT_BINARY or version != 1 or header_size != _HEADER.size:
        raise InputError("it is not a run of version 1 fat binaries")
    return int(header_size + entries_size)


def _entries(fat_binary: FileSlice) -> Iterator[TargetCode]:
    offset = _HEADER.size
    while offset < fat_binary.size:
        header = _entry_header(fat_binary, offset)
        if header.size < _ENTRY.size:
            raise InputError(f"an entry of kind {header.kind} has no whole header")
        record = fat_binary.part(offset, header.size + header.payload_size, "an entry")
        if header.kind == _CONCATENATION:
            yield from _concatenated(header, record)
        else:
            yield _entry(header, _payload(header, record))
        offset += record.size


def _entry_header(data: FileSlice, offset: int) -> _EntryHeader:
    return _EntryHeader(*_ENTRY.unpack(data.read(offset, _ENTRY.size, "an entry")))


def _payload(header: _EntryHeader, record: FileSlice) -> TargetCode:
    """How it is stored; it has no target yet."""
    code = whole_entry("", record.part(header.size, header.payload_size, "an entry"))
    code.codec = _codec(header.flags)
    if code.codec:
        code.stored = code.stored.part(0, header.compressed_size, "a compressed entry")
        stated_size = record.read(_EXPANDED_SIZE_OFFSET, 8, "an entry")
        code.expanded_size = int.from_bytes(stated_size, "little")
    return code


def _entry(header: _EntryHeader, code: TargetCode) -> TargetCode:
    if header.kind not in _ENTRY_KINDS or header.architecture not in _ARCHITECTURES:
        raise InputError(
            f"an entry of kind {header.kind} for architecture {header.architecture} "
            "is of no known form"
        )
    form = _ENTRY_KINDS[header.kind]
    code.target = f"{form}_{header.architecture}{_entry_suffix(header.flags)}"
    code.is_debug = bool(header.flags & _DEBUG)
    if form == "compute":
        code.ptx_version = (header.major, header.minor)
    return code


def _concatenated(header: _EntryHeader, record: FileSlice) -> Iterator[TargetCode]:
    """Entries that are compressed as one. Their headers follow a count and their total size."""
    whole = _payload(header, record)
    count, _ = _PAIR.unpack(record.read(_PLAIN_HEADER_SIZE, _PAIR.size, "an entry"))
    start = _PLAIN_HEADER_SIZE + _PAIR.size
    rest = record.part(start, max(0, header.size - start), "concatenated entries")
    for _ in range(count):
        member = _entry_header(rest, 0)
        code = replace(
            whole,
            size=whole.size * member.payload_size // max(whole.expanded_size, 1),
            expanded_size=member.payload_size,
            expanded_offset=member.size,  # here the field gives its place in the stream
            shared_size=whole.expanded_size,
        )
        yield _entry(member, code)
        length = _header_length(member, rest)
        rest = rest.part(length, rest.size - length, "concatenated entries")
    if rest.size or not count or not whole.codec:
        raise InputError("concatenated entries are of no known form")


def _header_length(header: _EntryHeader, data: FileSlice) -> int:
    """It ends with its last text, which has a zero byte after it and is padded to 8 bytes."""
    offset, size = header.name_offset, header.name_size
    if header.options_offset:
        offset, size = _PAIR.unpack(data.read(header.options_offset, _PAIR.size, "an entry"))
    return max(_PLAIN_HEADER_SIZE, (offset + size) // 8 * 8 + 8)


def _codec(flags: int) -> PayloadCodec | None:
    if flags & _ZSTD:
        return "zstd"
    if flags & _LZ4:
        return "lz4"
    return None


def _entry_suffix(flags: int) -> str:
    if flags & _ARCHITECTURE_SPECIFIC:
        return "a"
    if flags & _FAMILY_SPECIFIC:
        return "f"
    return ""


def _is_empty_cubin(entry: TargetCode) -> bool:
    if entry.expanded_size > _LARGEST_EMPTY_CUBIN or not entry.target.startswith("sm_"):
        return False
    try:
        sections = entry.headers().sections
    except InputError:
        return False
    has_content = any(section.name.startswith(_CODE_AND_VARIABLES) for section in sections)
    return bool(sections) and not has_content


def toolkit_version(entry: TargetCode) -> Version | None:
    """The CUDA release that made a cubin, if it says. This expands a compressed cubin."""
    if not entry.target.startswith("sm_"):
        return None
    try:
        headers = entry.headers()
        release = _RELEASE.search(_toolkit_note(headers))
    except InputError:
        return None
    if release:
        return int(release[1]), int(release[2])
    # Before there was a note, the ELF header's version field held 128 for CUDA 12.8.
    stated = int.from_bytes(headers.window.read(_ELF_VERSION_OFFSET, 4), "little")
    return divmod(stated, 10) if stated in _STATED_TOOLKITS else None


def cubin_entry(headers: Headers) -> TargetCode | None:
    if headers.abi_version >= _FIRST_ABI_WITH_NEW_FLAGS:
        architecture = (headers.flags >> 8) & _ARCHITECTURE_MASK
        is_specific = headers.flags & 0x8
    else:
        architecture = headers.flags & _ARCHITECTURE_MASK
        is_specific = headers.flags & 0x800
    if architecture not in _ARCHITECTURES:
        return None
    suffix = _recorded_suffix(headers, architecture)
    if not suffix and is_specific:
        suffix = "a"
    entry = whole_entry(f"sm_{architecture}{suffix}", headers.window)
    entry.is_debug = headers.section(_DEBUG_SECTION) is not None
    return entry


def _recorded_suffix(headers: Headers, architecture: int) -> str:
    """Since CUDA 13, only the recorded options tell sm_100, sm_100a and sm_100f apart."""
    option = re.search(rb"-arch[ =]sm_%d([af])\b" % architecture, _toolkit_note(headers))
    return option[1].decode() if option else ""


def _toolkit_note(headers: Headers) -> bytes:
    note = headers.section(_OPTIONS_NOTE)
    return headers.contents(note).peek(0, _LONGEST_OPTIONS_NOTE) if note else b""


def read_ptx(file: FileSlice) -> DeviceCode:
    """A file of PTX is text. Its first two directives give its version and its target."""
    start = re.match(magic.PTX_START, file.peek(0, magic.LONGEST_PTX_START))
    target = _PTX_TARGET.search(start["targets"]) if start else None
    if start is None or target is None:
        return DeviceCode(gap=("its .target directive names no GPU that binaudit knows",))
    entry = whole_entry(f"compute_{target[1].decode()}", file)
    entry.ptx_version = (int(start["major"]), int(start["minor"]))
    entry.is_debug = bool(_PTX_DEBUG.search(start["targets"]))
    return DeviceCode(units=(Unit(entries=(entry,)),))
