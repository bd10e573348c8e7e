"""Reads each layer once: verifies it, lists it, and keeps the bytes that may be needed."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.image.manifests import Layer, verified
from binaudit.inputs.formats.image.store import DataTest, Store, in_place, stored_at, tidy
from binaudit.inputs.formats.tar import is_tar, tar_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source, Spool
from binaudit.io.compression import inflate
from binaudit.io.file_slice import CHUNK
from binaudit.io.read_ahead import read_ahead
from binaudit.io.stream import Stream

# umoci ends a layer with the last byte of its last file: no padding, and no end mark.
_END_MARK = bytes(3 * 512)


class LayerReader:
    def __init__(self, store: Store, budget: Budget, spool: Spool, is_data: DataTest) -> None:
        self._store = store
        self._budget = budget
        self._spool = spool
        self._is_data = is_data
        self._listed: dict[Layer, list[Member]] = {}
        self._early: dict[Layer, list[Member]] = {}

    def read_streamed(self, layers: Iterable[Layer]) -> None:
        """Those that lie in a compressed archive, in its order, so that one pass serves all."""
        blobs = {layer: self._store.find(layer.path) for layer in layers}
        offsets = {one: blob.offset or 0 for one, blob in blobs.items() if blob and not blob.source}
        for layer in sorted(offsets, key=offsets.__getitem__):
            with suppress(InputError):  # `members` meets it again, for each image that it harms
                self._early[layer] = list(self._read(layer))

    def members(self, layer: Layer) -> list[Member]:
        if layer in self._listed:
            self._budget.spend(members=len(self._listed[layer]))
        else:
            self._listed[layer] = self._early.pop(layer, []) or list(self._read(layer))
        return self._listed[layer]

    def _read(self, layer: Layer) -> Iterator[Member]:
        blob = self._store.find(layer.path)
        if blob is None:
            raise InputError("it is missing")
        start = Content("", blob.pieces(), spool=self._spool, source=blob.source)
        codec = None if is_tar(start.head) else start.codec
        pieces = verified(start.pieces(CHUNK), layer.digest)
        if codec:
            pieces = inflate(pieces, codec)
        with read_ahead(verified(pieces, layer.diff_id)) as expanded:
            yield from self._list(expanded, None if codec else blob.source)

    def _list(self, tar: Iterator[bytes], plain_layer: Source | None) -> Iterator[Member]:
        stream = Stream(tar)
        end = 0
        for member in tar_members(chain(stream.rest(), [_END_MARK]), self._budget):
            member.name = tidy(member.name)
            if member.type != "file":
                yield member
                continue
            if member.offset is not None:
                end = member.offset + member.size
            yield self._kept(member, plain_layer)
        if end > stream.position:
            raise InputError("cut short: it ends inside a file")

    def _kept(self, member: Member, plain_layer: Source | None) -> Member:
        if stored := in_place(member, plain_layer):
            return stored_at(member, stored)
        if member.size <= CHUNK or "ld.so" in member.name:
            return stored_at(member, self._spool.keep(member.pieces()))
        content = Content(posixpath.basename(member.name), member.pieces(), spool=self._spool)
        if not self._is_data(content):
            return stored_at(member, content.source())
        # Large data, such as a model's weights. Its first bytes tell again that it is only that.
        start = self._spool.keep([content.start(CHUNK) if content.codec else content.head])
        return replace(member, pieces=start.pieces, is_data=True)
