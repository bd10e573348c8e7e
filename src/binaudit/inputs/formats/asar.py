"""Electron's asar archives: a tree in JSON, and then the bytes of the files."""

import json
import posixpath
import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.sources import Source
from binaudit.io.file_slice import FileSlice

_START = re.compile(rb'\x04\0\0\0.{12}\{\s*"files"\s*:', re.DOTALL)
_HEADER = struct.Struct("<4xI4xI")  # the size of the header after byte 8, and that of its JSON
_LARGEST_TREE = 128 << 20
_FAULTS = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


class Asar(Format):
    def recognises(self, content: Content) -> bool:
        return _START.match(content.head) is not None

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        source = content.plain_source()
        with source.open() as archive:
            yield from _members(archive, source, budget)


def _members(archive: FileSlice, source: Source, budget: Budget) -> Iterator[Member]:
    header_size, tree_size = _HEADER.unpack(archive.read(0, _HEADER.size, "the header"))
    if tree_size > _LARGEST_TREE:
        raise InputError("corrupt: the asar header is far too long")
    try:
        tree = json.loads(archive.read(_HEADER.size, tree_size, "the header"))
        for name, node in _nodes(tree["files"], ""):
            budget.spend(members=1)
            if "files" in node:
                yield Member(name=name, type="directory")
            elif "link" in node:  # its target counts from the root of the archive
                target = posixpath.relpath("/" + node["link"], posixpath.dirname("/" + name))
                yield Member(name=name, type="link", link_target=target)
            elif not node.get("unpacked"):  # those lie beside the archive
                offset = 8 + header_size + int(node["offset"])
                data = archive.part(offset, int(node["size"]), name)
                budget.spend(size=data.size)
                yield Member(
                    name=name,
                    size=data.size,
                    mode=0o755 if node.get("executable") else 0o644,
                    pieces=partial(data.pieces, 4096),
                    source=source.part(offset, data.size),
                )
    except _FAULTS as error:
        raise InputError(f"corrupt: the asar header cannot be read ({error})") from None


def _nodes(files: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, node in files.items():
        yield prefix + name, node
        yield from _nodes(node.get("files", {}), f"{prefix}{name}/")
