"""Reads each layer once: verifies it, lists it, and keeps the bytes that may be needed."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from binaudit.errors import InputError
from binaudit.inputs.content import HEAD, Content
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

    def members(self, layer: Layer) -> list[Member]:
        if layer in self._listed:
            self._budget.spend(members=len(self._listed[layer]))
        else:
            self._listed[layer] = list(self._read(layer))
        return self._listed[layer]

    def _read(self, layer: Layer) -> Iterator[Member]:
        blob = self._store.find(layer.path)
        if blob is None:
            raise InputError("it is missing")
        start = Content.at(blob, "", self._spool)
        codec = None if is_tar(start.head) else start.codec
        pieces = verified(blob.pieces(), layer.digest)
        if codec:
            pieces = inflate(pieces, codec)
        with read_ahead(verified(pieces, layer.diff_id)) as expanded:
            yield from self._list(expanded, None if codec else blob)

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
        source = self._spool.keep(member.pieces())
        if member.size <= CHUNK or "ld.so" in member.name or not self._is_data(member.name, source):
            return stored_at(member, source)
        if Content.at(source, posixpath.basename(member.name), self._spool).codec:
            return stored_at(member, source)  # its first bytes alone would count as cut short
        # Large data, such as a model's weights. Its first bytes tell again that it is only that.
        start = self._spool.shorten_last(source, HEAD)
        return replace(member, pieces=start.pieces, is_data=True)
