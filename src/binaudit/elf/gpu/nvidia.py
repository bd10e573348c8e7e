"""CUDA fat binaries and cubins. Nothing needs to be decompressed."""

import re
import struct
from collections.abc import Iterator

from binaudit.elf.tables.headers import Headers, read_headers
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice, padded_records

_HEADER = struct.Struct("<4sHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, payload size, architecture, flags
_KINDS = {1: "compute", 2: "sm", 8: "lto"}
_ARCHITECTURE_SPECIFIC, _FAMILY_SPECIFIC = 0x100000, 0x200000
_LARGEST_STUB = 1 << 16


def fat_binaries(section: FileSlice) -> Iterator[dict[str, int]]:
    for record in padded_records(section, _length):
        entries = list(_entries(record))
        # Linking with nvcc adds a fat binary that is empty, or has empty cubins for a target that nobody chose.
        if not all(_is_empty_cubin(payload) for _, payload in entries):
            sizes: dict[str, int] = {}
            for target, payload in entries:
                sizes[target] = sizes.get(target, 0) + payload.size
            yield sizes


def _length(rest: FileSlice) -> int:
    mark, version, header_size, size = _HEADER.unpack(
        rest.read(0, _HEADER.size, "a fat binary's header")
    )
    if mark != magic.FAT_BINARY or version != 1 or header_size != _HEADER.size:
        raise InputError("it is not a run of version 1 fat binaries")
    return int(header_size + size)


def _entries(record: FileSlice) -> Iterator[tuple[str, FileSlice]]:
    offset = _HEADER.size
    while offset < record.size:
        kind, header_size, size, number, flags = _ENTRY.unpack(
            record.read(offset, _ENTRY.size, "an entry")
        )
        if kind not in _KINDS or header_size < _ENTRY.size or not 10 <= number < 1000:
            raise InputError(
                f"an entry of kind {kind} for architecture {number} is of no known form"
            )
        suffix = "a" if flags & _ARCHITECTURE_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
        yield (
            f"{_KINDS[kind]}_{number}{suffix}",
            record.part(offset + header_size, size, "an entry"),
        )
        offset += header_size + size


def _is_empty_cubin(payload: FileSlice) -> bool:
    if payload.size > _LARGEST_STUB or payload.peek(0, 4) != magic.ELF:
        return False
    try:
        sections = read_headers(payload).sections
    except InputError:
        return False
    return bool(sections) and not any(section.name.startswith(".text.") for section in sections)


def cubin_target(headers: Headers) -> str | None:
    new_layout = headers.abi_version >= 8
    number = (headers.flags >> 8 if new_layout else headers.flags) & 0xFF
    if number < 10:
        return None
    suffix = "a" if headers.flags & (0x8 if new_layout else 0x800) else ""
    # Since CUDA 13 the header is the same for sm_100, sm_100a and sm_100f. The recorded options differ.
    if note := headers.section(".note.nv.tkinfo"):
        recorded = re.search(
            rb"-arch[ =]sm_%d([af])\b" % number, headers.contents(note).peek(0, 1 << 16)
        )
        suffix = recorded[1].decode() if recorded else suffix
    return f"sm_{number}{suffix}"
