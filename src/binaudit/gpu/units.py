"""The pieces that device code comes in. They can be read only while their file is open."""

from dataclasses import dataclass
from typing import Literal

from binaudit.errors import InputError
from binaudit.io.compression import inflate
from binaudit.io.file_slice import FileSlice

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
    ptx_version: Version | None = None
    is_debug: bool = False  # built with nvcc -G
    source: str | None = None  # nvcc records it with -G or -lineinfo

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

    def _expand_block(self) -> bytes:
        import lz4.block

        is_too_short = self.stored.size * _GREATEST_LZ4_RATIO < self.expanded_size
        if is_too_short or self.stored.size > LARGEST_PAYLOAD:
            raise InputError(f"corrupt lz4 data: the code for {self.target} has impossible sizes")
        try:
            return bytes(lz4.block.decompress(self.stored.read_all(), self.expanded_size))
        except lz4.block.LZ4BlockError as error:
            raise InputError(f"corrupt lz4 data: {error}") from None

    def _expand_stream(self, codec: Literal["zlib", "zstd"]) -> bytes:
        if self.expanded_offset > _FURTHEST_PAYLOAD:
            raise InputError(f"the code for {self.target} lies too far into its stream")
        data = bytearray()
        to_skip = self.expanded_offset
        for piece in inflate(self.stored.pieces(), codec):
            data += piece[to_skip:]
            to_skip = max(0, to_skip - len(piece))
            if len(data) >= self.expanded_size:
                break
        return bytes(data[: self.expanded_size])


@dataclass(kw_only=True, slots=True)
class Unit:
    """A fat binary, an offload bundle or a lone piece of code. Its entries are alternatives."""

    entries: tuple[TargetCode, ...]
    registered: bool = True  # false for code that is only data, which a program may never load
    toolkit: Version | None = None  # of its cubins; `coverage` fills it in when first asked

    @property
    def sizes(self) -> dict[str, int]:
        """Each target, and its size as stored."""
        sizes: dict[str, int] = {}
        for entry in self.entries:
            sizes[entry.target] = sizes.get(entry.target, 0) + entry.size
        return sizes

    @property
    def is_debug(self) -> bool:
        return any(entry.is_debug for entry in self.entries)

    @property
    def source(self) -> str | None:
        return next((entry.source for entry in self.entries if entry.source), None)


def whole_entry(target: str, code: FileSlice) -> TargetCode:
    """For code that stands alone, outside a fat binary or bundle."""
    return TargetCode(target=target, size=code.size, stored=code, expanded_size=code.size)
