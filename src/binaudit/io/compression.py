"""Streaming decompression in bounded memory. A cut or corrupt stream is an error."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, Protocol

from isal import igzip_lib

from binaudit.errors import InputError
from binaudit.io.file_slice import CHUNK

Codec = Literal["deflate", "zlib", "gzip", "bzip2", "xz", "lzma", "zstd"]

# A file in one of these may hold several streams, with zero bytes between them.
_CONCATENATED = ("gzip", "bzip2", "xz", "zstd")
# A stream states how much memory it needs, and one that asks for more than 1 GiB is refused.
_MEMORY_LIMIT_BITS = 30
_ZSTD_WINDOW_BITS = 31  # but `zstd --long=31` states 2 GiB, of which it uses no more than it holds
_DEFLATE_CONTAINERS = {
    "deflate": igzip_lib.DECOMP_DEFLATE,
    "zlib": igzip_lib.DECOMP_ZLIB,
    "gzip": igzip_lib.DECOMP_GZIP,
}


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _new_decompressor(codec: Codec) -> _Decompressor:
    # Each of these libraries is imported only by a run that meets its format.
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if codec in ("xz", "lzma"):
        import lzma

        container = lzma.FORMAT_XZ if codec == "xz" else lzma.FORMAT_ALONE
        return lzma.LZMADecompressor(container, memlimit=1 << _MEMORY_LIMIT_BITS)
    if codec == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        window_limit = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdDecompressor(options={window_limit: _ZSTD_WINDOW_BITS})
    return igzip_lib.IgzipDecompressor(_DEFLATE_CONTAINERS[codec])


def inflate(pieces: Iterable[bytes], codec: Codec, step: int = CHUNK) -> Iterator[bytes]:
    """The expanded data, at most `step` bytes at a time."""
    source: Iterator[bytes] = filter(None, pieces)
    start = b""
    while True:
        decompressor = _new_decompressor(codec)
        yield from _expand_stream(decompressor, chain([start], source), codec=codec, step=step)
        if codec not in _CONCATENATED:
            return
        start = _skip_padding(chain([decompressor.unused_data], source))
        if not start:
            return


def _skip_padding(pieces: Iterable[bytes]) -> bytes:
    """The first byte that is not zero and the rest of its piece; empty if there is none."""
    for piece in pieces:
        rest = piece.lstrip(b"\0")
        if rest:
            return rest
    return b""


def _expand_stream(
    decompressor: _Decompressor, pieces: Iterable[bytes], *, codec: Codec, step: int
) -> Iterator[bytes]:
    """Expands one stream, and takes no piece beyond the one in which it ends."""
    source = filter(None, pieces)
    while not decompressor.eof:
        data = b""
        is_out_of_input = False
        if decompressor.needs_input:
            data = next(source, b"")
            is_out_of_input = not data
        try:
            expanded = decompressor.decompress(data, step)
        except MemoryError:
            raise
        except Exception as error:  # each library has an error class of its own
            raise InputError(f"corrupt {codec} data: {error}") from None
        if expanded:
            yield expanded
        elif is_out_of_input and not decompressor.eof:
            raise InputError(f"cut short: the {codec} data ends early")


def stream_length(pieces: Iterable[bytes], codec: Codec) -> int:
    """How many bytes the first compressed stream takes up."""
    taken = 0

    def counted() -> Iterator[bytes]:
        nonlocal taken
        for piece in pieces:
            taken += len(piece)
            yield piece

    decompressor = _new_decompressor(codec)
    for _ in _expand_stream(decompressor, counted(), codec=codec, step=CHUNK):
        pass
    return taken - len(decompressor.unused_data)


def first_bytes(pieces: Iterable[bytes], count: int) -> bytes:
    """At least `count` bytes, if there are that many. What follows them is not read."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= count:
            break
    return head
