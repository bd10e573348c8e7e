"""Streaming decompression in bounded memory. A cut or corrupt stream is an error."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, Protocol

from binaudit.errors import InputError
from binaudit.io.file_slice import CHUNK

Codec = Literal["deflate", "zlib", "gzip", "bzip2", "xz", "lzma", "zstd"]

_CONCATENATED = ("gzip", "bzip2", "xz", "zstd")
_LZMA_MEMORY = 1 << 30


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _start(codec: Codec) -> _Decompressor:
    # Each library is imported only by a run that meets its format.
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if codec in ("xz", "lzma"):
        import lzma

        return lzma.LZMADecompressor(
            lzma.FORMAT_XZ if codec == "xz" else lzma.FORMAT_ALONE, _LZMA_MEMORY
        )
    if codec == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 30})
    from isal import igzip_lib

    flags = {
        "deflate": igzip_lib.DECOMP_DEFLATE,
        "zlib": igzip_lib.DECOMP_ZLIB,
        "gzip": igzip_lib.DECOMP_GZIP,
    }
    return igzip_lib.IgzipDecompressor(flags[codec])


def inflate(pieces: Iterable[bytes], codec: Codec, step: int = CHUNK) -> Iterator[bytes]:
    """The expanded data, at most `step` bytes at a time."""
    source = filter(None, pieces)
    data = b""
    while True:
        stream = _start(codec)
        yield from _expand(stream, data, source, codec, step)
        if codec not in _CONCATENATED:
            return
        rest = (piece.lstrip(b"\0") for piece in chain([stream.unused_data], source))
        if not (data := next(filter(None, rest), b"")):
            return


def _expand(
    stream: _Decompressor, data: bytes, source: Iterator[bytes], codec: Codec, step: int
) -> Iterator[bytes]:
    while not stream.eof:
        if stream.needs_input and not data:
            data = next(source, b"")
        starved = stream.needs_input and not data
        try:
            expanded = stream.decompress(data, step)
        except MemoryError:
            raise
        except Exception as error:  # each library has an error class of its own
            raise InputError(f"corrupt {codec} data: {error}") from None
        data = b""
        if expanded:
            yield expanded
        elif starved and not stream.eof:
            raise InputError(f"cut short: the {codec} data ends early")


def stream_length(pieces: Iterable[bytes], codec: Codec) -> int:
    """How many bytes the first compressed stream takes up."""
    taken = 0

    def counted() -> Iterator[bytes]:
        nonlocal taken
        for piece in pieces:
            taken += len(piece)
            yield piece

    stream = _start(codec)
    for _ in _expand(stream, b"", counted(), codec, CHUNK):
        pass
    return taken - len(stream.unused_data)


def first_bytes(pieces: Iterable[bytes], count: int) -> bytes:
    """At least `count` bytes, if there are that many. What follows them is not read."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= count:
            break
    return head
