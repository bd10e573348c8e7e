"""HIP offload bundles, plain and compressed, and AMDGPU code objects."""

import re
import struct
from collections.abc import Iterator

from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.compression import Codec, first_bytes, inflate, stream_length
from binaudit.io.file_slice import FileSlice, padded_records

_TABLE_BYTES = 1 << 16
_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id
_HEADER_SIZES = {1: 20, 2: 24, 3: 32}
_CODECS: dict[int, Codec] = {0: "zlib", 1: "zstd"}
_TARGET = re.compile(r"-(gfx[\w-]+(?::\w+[+-])*|amdgcnspirv)$", re.ASCII)

# EF_AMDGPU_MACH from 0x20 on, as LLVM's AMDGPU user guide lists it; `-` is unassigned.
_PROCESSORS = (
    "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 "
    "908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a "
    "940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 "
    "- 9-generic 10-1-generic 10-3-generic 11-generic 1152 - - 1153 12-generic 1251 - - - - 9-4-generic"
)


def offload_bundles(section: FileSlice) -> Iterator[dict[str, int]]:
    for record in padded_records(section, _length):
        compressed = record.peek(0, 4) == magic.COMPRESSED_BUNDLE
        entries = _table(_inflate_start(record) if compressed else record.peek(0, _TABLE_BYTES))[0]
        expanded = (
            max((offset + size for _, offset, size in entries), default=0) if compressed else 0
        )
        sizes = {
            # One stream holds every target, so each is charged its share of the stored bytes.
            _target(name): size * record.size // expanded if expanded else size
            for name, _, size in entries
            if not name.startswith("host-")
        }
        if sizes:
            yield sizes


def _length(rest: FileSlice) -> int:
    if rest.peek(0, 4) != magic.COMPRESSED_BUNDLE:
        entries, table_end = _table(rest.peek(0, _TABLE_BYTES))
        return max([table_end, *(offset + size for _, offset, size in entries)])
    version, codec, stream = _compressed_stream(rest)
    if version == 1:  # it states no total size
        return _HEADER_SIZES[1] + stream_length(stream.pieces(_TABLE_BYTES), codec)
    return int.from_bytes(rest.read(8, 4 if version == 2 else 8), "little")


def _compressed_stream(bundle: FileSlice) -> tuple[int, Codec, FileSlice]:
    version, method = struct.unpack("<HH", bundle.read(4, 4, "a compressed bundle's header"))
    if version not in _HEADER_SIZES or method not in _CODECS:
        raise InputError(f"a compressed bundle has version {version} and method {method}")
    start = _HEADER_SIZES[version]
    return version, _CODECS[method], bundle.part(start, bundle.size - start, "a compressed bundle")


def _inflate_start(bundle: FileSlice) -> bytes:
    _, codec, stream = _compressed_stream(bundle)
    return first_bytes(inflate(stream.pieces(_TABLE_BYTES), codec, _TABLE_BYTES), _TABLE_BYTES)


def _table(data: bytes) -> tuple[list[tuple[str, int, int]], int]:
    """Each entry's id, offset and size; and where the table ends."""
    at = len(magic.OFFLOAD_BUNDLE) + 8
    if not data.startswith(magic.OFFLOAD_BUNDLE) or len(data) < at:
        raise InputError("it is not a run of offload bundles")
    entries = []
    for _ in range(int.from_bytes(data[at - 8 : at], "little")):
        if at + _ENTRY.size > len(data):
            raise InputError("a bundle's table is cut short")
        offset, size, length = _ENTRY.unpack_from(data, at)
        at += _ENTRY.size + length
        if at > len(data):
            raise InputError("a bundle's table is cut short")
        entries.append((data[at - length : at].decode("ascii", "replace"), offset, size))
    if not entries:
        raise InputError("a bundle has no entries")
    return entries, at


def _target(entry_id: str) -> str:
    if match := _TARGET.search(entry_id):
        return match[1]
    raise InputError(f"the bundle entry '{entry_id[:80]}' names no AMD GPU")


def code_object_target(headers: Headers) -> str | None:
    processor = dict(enumerate(_PROCESSORS.split(), 0x20)).get(headers.flags & 0xFF, "-")
    if processor == "-":
        return None
    target = f"gfx{processor}"
    if headers.abi_version >= 2:  # code object version 4 brought "any", "off" and "on"
        for feature, shift in (("sramecc", 10), ("xnack", 8)):
            target += {2: f":{feature}-", 3: f":{feature}+"}.get(headers.flags >> shift & 3, "")
    return target
