"""The pieces that device code comes in. They can be read only while their file is open.

A target is a GPU that code is built for: `sm_90a`, `gfx942`.
"""

from collections import Counter
from dataclasses import dataclass
from io import BytesIO
from typing import Literal, NamedTuple

from binaudit.elf.guard.headers import read_headers
from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.io.compression import inflate
from binaudit.io.file_slice import FileSlice, MemorySlice
from binaudit.model.items import Evidence

Version = tuple[int, int]  # major and minor
PayloadCodec = Literal["lz4", "zlib", "zstd"]

LARGEST_PAYLOAD = 1 << 28
_FURTHEST_PAYLOAD = 1 << 34
_GREATEST_LZ4_RATIO = 255


# These are not frozen, which would triple the cost of making them.
@dataclass(kw_only=True, slots=True)
class TargetCode:
    """The code for one target: a cubin, PTX, input for the optimiser or an AMD code object."""

    target: str
    size: int  # as stored; in a compressed bundle, its share of the stream
    stored: FileSlice
    expanded_size: int
    codec: PayloadCodec | None = None
    expanded_offset: int = 0  # the entries of a compressed bundle share one stream
    shared_size: int = 0  # as do concatenated entries, which expand to this together
    ptx_version: Version | None = None
    is_debug: bool = False  # built with nvcc -G

    @property
    def is_intermediate(self) -> bool:
        """Input for a compiler, in a form that binaudit does not read."""
        return self.target.startswith(("lto_", "tile_", "amdgcnspirv"))

    def payload(self, limit: int = LARGEST_PAYLOAD) -> bytes:
        """The expanded code. Raises InputError if it is damaged or larger than `limit`."""
        if self.expanded_size > limit:
            raise InputError(f"the code for {self.target} expands to more than {limit} bytes")
        if self.codec is None:
            return self.stored.read_all()
        if self.codec == "lz4":
            data = self._expand_block()
        else:
            data = self._expand_stream(self.codec)
        if len(data) != self.expanded_size:
            raise InputError(f"the code for {self.target} does not expand to its stated size")
        return data

    def headers(self) -> Headers:
        """Of a cubin or code object, which is expanded if it is compressed."""
        return read_headers(MemorySlice.of(self.payload()) if self.codec else self.stored)

    def _expand_block(self) -> bytes:
        import cramjam

        size = self.shared_size or self.expanded_size
        is_too_short = self.stored.size * _GREATEST_LZ4_RATIO < size
        if is_too_short or max(size, self.stored.size) > LARGEST_PAYLOAD:
            raise InputError(f"corrupt lz4 data: the code for {self.target} has impossible sizes")
        block = bytearray(size)
        try:
            length = cramjam.lz4.decompress_block_into(self.stored.read_all(), block, size)
        except cramjam.DecompressionError as error:
            raise InputError(f"corrupt lz4 data: {error}") from None
        return bytes(memoryview(block)[self.expanded_offset : length][: self.expanded_size])

    def _expand_stream(self, codec: Literal["zlib", "zstd"]) -> bytes:
        if self.expanded_offset > _FURTHEST_PAYLOAD:
            raise InputError(f"the code for {self.target} lies too far into its stream")
        data = BytesIO()  # which hands over its bytes without a copy
        to_skip = self.expanded_offset
        for piece in inflate(self.stored.pieces(), codec):
            data.write(piece[to_skip:][: self.expanded_size - data.tell()])
            to_skip = max(0, to_skip - len(piece))
            if data.tell() == self.expanded_size:
                break
        return data.getvalue()


@dataclass(kw_only=True, slots=True)
class Unit:
    """A fat binary, an offload bundle or a lone piece of code. Its entries are alternatives."""

    entries: tuple[TargetCode, ...]
    toolkit: Version | None = None  # of its cubins; `coverage` fills it in when first asked

    @property
    def targets(self) -> frozenset[str]:
        return frozenset(entry.target for entry in self.entries)

    @property
    def is_debug(self) -> bool:
        return any(entry.is_debug for entry in self.entries)


class TargetTotal(NamedTuple):
    fat_binaries: int  # how many hold the target
    size: int


@dataclass(frozen=True, kw_only=True)
class DeviceCode:
    units: tuple[Unit, ...] = ()
    gap: Evidence = ()  # why there may be more
    is_damaged: bool = False  # the gap is a part of the file that was not understood

    def totals(self) -> dict[str, TargetTotal]:
        """Every target, by family and then by number."""
        counts = Counter(target for unit in self.units for target in unit.targets)
        sizes: Counter[str] = Counter()
        for unit in self.units:
            for entry in unit.entries:
                sizes[entry.target] += entry.size
        return {
            target: TargetTotal(fat_binaries=counts[target], size=sizes[target])
            for target in sorted(counts, key=_target_order)
        }


def _target_order(target: str) -> tuple[str, int, str]:
    """A shorter number is a smaller one, so that `sm_90` comes before `sm_100`."""
    family, _, architecture = target.partition("_")
    if architecture:
        return family, len(architecture.rstrip("af")), architecture
    return "gfx", len(target.partition(":")[0]), target


def whole_entry(target: str, code: FileSlice) -> TargetCode:
    """For code that stands alone, outside a fat binary or bundle."""
    return TargetCode(target=target, size=code.size, stored=code, expanded_size=code.size)
