"""HIP offload bundles, plain and compressed, and AMDGPU code objects.

A bundle starts with a table that gives each entry's id, offset and size. A compressed bundle is a
header and then a whole bundle as one stream, of which only the table needs to be expanded.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.gpu.units import TargetCode, Unit, whole_entry
from binaudit.io import magic
from binaudit.io.compression import first_bytes, inflate, stream_length
from binaudit.io.file_slice import FileSlice, padded_records
from binaudit.io.tables import table

_LONGEST_TABLE = 1 << 16
_TABLE_HEADER = struct.Struct(f"<{len(magic.OFFLOAD_BUNDLE)}xQ")  # the number of entries
_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id that follows
_HOST_ID_PREFIX = "host-"
_TARGET_IN_ID = re.compile(r"-(gfx[\w-]+(?::\w+[+-])*|amdgcnspirv)$", re.ASCII)
_LONGEST_ID_SHOWN = 80

_VERSION_AND_METHOD = struct.Struct("<HH")  # they follow a compressed bundle's magic
_TOTAL_SIZE_OFFSET = len(magic.COMPRESSED_BUNDLE) + _VERSION_AND_METHOD.size
_HEADER_SIZES = {1: 20, 2: 24, 3: 32}  # by version
_TOTAL_SIZE_WIDTHS = {2: 4, 3: 8}  # by version; the first states no total size
_Codec = Literal["zlib", "zstd"]
_CODECS: dict[int, _Codec] = {0: "zlib", 1: "zstd"}  # by method

# The flags in the ELF header of a code object.
_PROCESSOR_MASK = 0xFF
_FIRST_ABI_WITH_FEATURE_STATES = 2  # that of code object version 4
_FEATURE_SHIFTS = {"sramecc": 10, "xnack": 8}
_FEATURE_MASK = 0b11
_FEATURE_SIGNS = {2: "-", 3: "+"}  # 0 means unsupported, and 1 that either state will do


@dataclass(frozen=True, kw_only=True)
class _BundledObject:
    id: str
    offset: int
    size: int


@dataclass(frozen=True, kw_only=True)
class _BundleIndex:
    entries: list[_BundledObject]
    size: int

    @property
    def end_of_entries(self) -> int:
        return max(entry.offset + entry.size for entry in self.entries)

    @property
    def device_entries(self) -> list[_BundledObject]:
        return [entry for entry in self.entries if not entry.id.startswith(_HOST_ID_PREFIX)]


@dataclass(frozen=True, kw_only=True)
class _CompressedBundle:
    version: int
    codec: _Codec
    stream: FileSlice


def offload_bundles(section: FileSlice) -> Iterator[Unit]:
    for bundle in padded_records(section, bundle_length):
        is_compressed = bundle.starts_with(magic.COMPRESSED_BUNDLE)
        entries = tuple(_compressed_entries(bundle) if is_compressed else _plain_entries(bundle))
        if entries:
            yield Unit(entries=entries)


def _plain_entries(bundle: FileSlice) -> Iterator[TargetCode]:
    for entry in _parse_table(bundle.peek(0, _LONGEST_TABLE)).device_entries:
        yield whole_entry(_target_of(entry.id), bundle.part(entry.offset, entry.size, "an entry"))


def _compressed_entries(bundle: FileSlice) -> Iterator[TargetCode]:
    """One stream holds every target, so each is given its share of the stored bytes."""
    compressed = _read_compressed_header(bundle)
    expanded = inflate(compressed.stream.pieces(_LONGEST_TABLE), compressed.codec, _LONGEST_TABLE)
    index = _parse_table(first_bytes(expanded, _LONGEST_TABLE))
    expanded_size = max(index.end_of_entries, 1)
    for entry in index.device_entries:
        yield TargetCode(
            target=_target_of(entry.id),
            size=entry.size * bundle.size // expanded_size,
            stored=compressed.stream,
            codec=compressed.codec,
            expanded_offset=entry.offset,
            expanded_size=entry.size,
        )


def bundle_length(rest: FileSlice) -> int:
    if not rest.starts_with(magic.COMPRESSED_BUNDLE):
        index = _parse_table(rest.peek(0, _LONGEST_TABLE))
        return max(index.size, index.end_of_entries)
    compressed = _read_compressed_header(rest)
    if compressed.version in _TOTAL_SIZE_WIDTHS:
        total_size = rest.read(_TOTAL_SIZE_OFFSET, _TOTAL_SIZE_WIDTHS[compressed.version])
        return int.from_bytes(total_size, "little")
    stream_size = stream_length(compressed.stream.pieces(_LONGEST_TABLE), compressed.codec)
    return _HEADER_SIZES[compressed.version] + stream_size


def _read_compressed_header(bundle: FileSlice) -> _CompressedBundle:
    fields = bundle.read(
        len(magic.COMPRESSED_BUNDLE), _VERSION_AND_METHOD.size, "a compressed bundle's header"
    )
    version, method = _VERSION_AND_METHOD.unpack(fields)
    if version not in _HEADER_SIZES or method not in _CODECS:
        raise InputError(f"a compressed bundle has version {version} and method {method}")
    header_size = _HEADER_SIZES[version]
    stream = bundle.part(header_size, bundle.size - header_size, "a compressed bundle")
    return _CompressedBundle(version=version, codec=_CODECS[method], stream=stream)


def _parse_table(data: bytes) -> _BundleIndex:
    if not data.startswith(magic.OFFLOAD_BUNDLE) or len(data) < _TABLE_HEADER.size:
        raise InputError("it is not a run of offload bundles")
    (count,) = _TABLE_HEADER.unpack_from(data)
    if not count:
        raise InputError("a bundle has no entries")
    entries = []
    position = _TABLE_HEADER.size
    for _ in range(count):
        id_start = position + _ENTRY.size
        if id_start > len(data):
            raise InputError("a bundle's table is cut short")
        offset, size, id_length = _ENTRY.unpack_from(data, position)
        position = id_start + id_length
        if position > len(data):
            raise InputError("a bundle's table is cut short")
        entry_id = data[id_start:position].decode("ascii", "replace")
        entries.append(_BundledObject(id=entry_id, offset=offset, size=size))
    return _BundleIndex(entries=entries, size=position)


def _target_of(entry_id: str) -> str:
    """`hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-` gives `gfx90a:xnack-`."""
    target = _TARGET_IN_ID.search(entry_id)
    if target is None:
        raise InputError(f"the bundle entry '{entry_id[:_LONGEST_ID_SHOWN]}' names no AMD GPU")
    return target[1]


def code_object_entry(headers: Headers) -> TargetCode | None:
    target = table("gpu/amd.yaml")["numbers"].get(headers.flags & _PROCESSOR_MASK)
    if target is None:
        return None
    if headers.abi_version >= _FIRST_ABI_WITH_FEATURE_STATES:
        for feature, shift in _FEATURE_SHIFTS.items():
            state = (headers.flags >> shift) & _FEATURE_MASK
            if state in _FEATURE_SIGNS:
                target += f":{feature}{_FEATURE_SIGNS[state]}"
    return whole_entry(target, headers.window)
