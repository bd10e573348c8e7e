"""The bytes of one file, wherever it lies: on disk, in an archive, or in a stream."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from binaudit.errors import InputError
from binaudit.inputs.checkpoints import starts_tensor, without_tensors
from binaudit.inputs.sources import Source, Spool
from binaudit.io import magic
from binaudit.io.compression import Codec, first_bytes, inflate

HEAD = 1024  # this many bytes tell what a file is
_STEP = 1 << 16

_CODECS: dict[bytes, Codec] = {
    magic.any_of(magic.GZIP): "gzip",
    magic.any_of(magic.XZ): "xz",
    magic.any_of(*magic.BZIP2) + rb"|BZh[1-9](?:\x17rE8P\x90|.{0,5}\Z)": "bzip2",  # empty, or cut
    magic.any_of(magic.ZSTD) + rb"|[\x50-\x5f]\x2a\x4d\x18": "zstd",  # a frame to skip may be first
    # It has no magic number: these are the usual settings, a size, and the first byte of data.
    rb"\x5d\0\0(?!\0\0).{2}(?:\xff{8}|(?!\0{5}).{5}\0{3})\0": "lzma",
}
_CODEC = re.compile(b"|".join(b"(%s)" % mark for mark in _CODECS), re.DOTALL)
_SUFFIX = re.compile(r"(?<=[^.])\.(?:gz|xz|bz2|zstd?|lzma)$")
_ANY_LZMA = re.compile(rb"[\0-\xe0].{4}\xff{8}\0", re.DOTALL)


def codec_of(head: bytes, name: str = "") -> Codec | None:
    if name.endswith(".lzma") and _ANY_LZMA.match(head):
        return "lzma"
    match = _CODEC.match(head)
    if match and match.lastindex:
        return list(_CODECS.values())[match.lastindex - 1]
    return None


def without_codec_suffix(name: str) -> str:
    return _SUFFIX.sub("", name)


def _failing(error: InputError) -> Iterator[bytes]:
    yield from ()
    raise error


class Content:
    """Without a source, the bytes can be taken once: by `pieces`, `source` or `expanded`."""

    def __init__(
        self, name: str, pieces: Iterator[bytes], *, spool: Spool, source: Source | None = None
    ) -> None:
        self.name = name  # without directories
        self.directory: str | None = None  # its path, if it is a directory; it then has no bytes
        self.spool = spool
        self.known_source = source  # where the bytes lie already, without being copied
        self._start = first_bytes(pieces, HEAD)
        self._rest = pieces
        self.head = self._start[:HEAD]
        self.codec = codec_of(self.head, name)

    @classmethod
    def at(cls, source: Source, name: str, spool: Spool) -> "Content":
        return cls(name, iter([source.peek(0, HEAD)]), spool=spool, source=source)

    @classmethod
    def of_directory(cls, path: str, name: str, spool: Spool) -> "Content":
        content = cls(name, iter(()), spool=spool)
        content.directory = path
        return content

    def pieces(self, step: int = _STEP) -> Iterator[bytes]:
        if self.known_source:
            return self.known_source.pieces(step)
        return chain([self._start], self._rest)

    def start(self, size: int) -> bytes:
        """More than the head: at least `size` bytes, if there are that many. None is used up."""
        if self.known_source:
            return first_bytes(self.known_source.pieces(size), size)
        try:
            while len(self._start) < size and (piece := next(self._rest, None)) is not None:
                self._start += piece
        except InputError as error:
            self._rest = _failing(error)  # whoever reads on must meet the damage too
            raise
        return self._start

    def source(self) -> Source:
        """Where a worker can find the bytes later."""
        if self.known_source is None:
            self.known_source = self._set_aside()
        return self.known_source

    def plain_source(self) -> Source:
        """Where the bytes lie uncompressed, for a format that jumps about in them."""
        if self.source().zipped:
            self.known_source = self._set_aside()
        return self.source()

    def _set_aside(self) -> Source:
        pieces = self.pieces()
        return self.spool.keep(without_tensors(pieces) if starts_tensor(self.head) else pieces)

    @cached_property
    def expanded(self) -> "Content":
        """What is inside the compression, if there is any. Raises InputError if it is corrupt."""
        if self.codec is None:
            return self
        pieces = inflate(self.pieces(), self.codec, _STEP)
        return Content(without_codec_suffix(self.name), pieces, spool=self.spool)
