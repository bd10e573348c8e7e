"""Container images: an OCI layout or what `docker save` writes, as a directory or a tar archive."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from binaudit.errors import BinauditError, InputError
from binaudit.inputs.content import HEAD, Content
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.image.store import DataTest, Store, archive_files, directory_files
from binaudit.inputs.formats.tar import Tar, plain_tar, tar_members
from binaudit.inputs.members import Budget, Member
from binaudit.inputs.model import Limits
from binaudit.inputs.sources import Source
from binaudit.io.compression import first_bytes

_PEEKED_BYTES = 1 << 16
_PEEKED_MEMBERS = 32
_IMAGE_FILE = (
    r"(?:\./)?(?:(?:oci-layout|(?:index|manifest|config)\.json|repositories)$|blobs/"
    r"|(?:sha256:)?[0-9a-f]{64}|(?:[^/]+/)?layer[^/]*\.tar)"
)
_LAYOUT_KEY = b'"imageLayoutVersion"'
_DOCKER_KEYS = (b'"Config"', b'"Layers"')


class ContainerImage(Format):
    """The manifest may come last, so this takes each tar archive that starts as an image might.

    One that turns out to be none is read as a plain archive.
    """

    def __init__(self, is_data: DataTest) -> None:
        self._is_data = is_data

    def recognises(self, content: Content) -> bool:
        if not Tar().recognises(content):
            return False
        with suppress(BinauditError):  # the start ends somewhere
            start = plain_tar(content).start(_PEEKED_BYTES)
            members = tar_members(iter([start]), Budget(Limits(expanded_size=sys.maxsize)))
            return any(re.match(_IMAGE_FILE, one.name) for one in islice(members, _PEEKED_MEMBERS))
        return False

    def members(self, content: Content, budget: Budget) -> Iterator[Member]:
        if content.directory:
            files = directory_files(content.directory, budget)
        else:
            files = archive_files(content, budget, content.spool)
        store = Store(files)
        is_layout = _is_layout(store.find("oci-layout", claims=False))
        is_saved = _is_saved(store.find("manifest.json", claims=False))
        if not is_layout and not is_saved:
            yield from store.members
            return

        # Only an image pays for building the pydantic models of its documents.
        from binaudit.inputs.formats.image.manifests import Catalogue
        from binaudit.inputs.formats.image.reader import image_members

        catalogue = Catalogue(store, budget)
        if is_layout:
            catalogue.read_index()
        if is_saved:
            catalogue.read_docker_manifest()
        yield from (member for member in store.members if member.notice)
        yield from image_members(store, catalogue, budget, content.spool, self._is_data)


def is_image_directory(path: str) -> bool:
    def on_disk(name: str) -> Source | None:
        file = os.path.join(path, name)
        if not os.path.isfile(file):
            return None
        return Source(file=file, stored_size=os.path.getsize(file))

    with suppress(OSError, InputError):  # reading it as a directory will say why
        return _is_layout(on_disk("oci-layout")) or _is_saved(on_disk("manifest.json"))
    return False


def is_image_marker(content: Content) -> bool:
    """Whether this file shows that those around it are an image."""
    if content.name == "oci-layout":
        return _LAYOUT_KEY in content.head
    return content.name == "manifest.json" and _lists_saved_images(content.head)


def _is_layout(marker: Member | Source | None) -> bool:
    return marker is not None and _LAYOUT_KEY in first_bytes(marker.pieces(), HEAD)[:HEAD]


def _is_saved(manifest: Member | Source | None) -> bool:
    start = first_bytes(manifest.pieces(), _PEEKED_BYTES) if manifest else b""
    return _lists_saved_images(start[:_PEEKED_BYTES])


def _lists_saved_images(start: bytes) -> bool:
    return start.lstrip().startswith(b"[") and all(key in start for key in _DOCKER_KEYS)
