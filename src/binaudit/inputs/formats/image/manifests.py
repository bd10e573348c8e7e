"""Which images an OCI layout or a `docker save` holds, and which layers each has."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.errors import InputError
from binaudit.inputs.formats.image.documents import Config, Descriptor, Manifest, SavedList, parse
from binaudit.inputs.formats.image.store import LARGEST_DOCUMENT, Store
from binaudit.inputs.members import Budget

_DEEPEST_INDEX = 16
_TAG_KEYS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_IMAGE_CONFIGS = ("", "application/vnd.oci.image.config.v1+json")
_DOCKER_CONFIG = "application/vnd.docker.container.image.v1+json"
# The media types of attestations, signatures and bills of materials.
_STATEMENT = re.compile(r"[+/.](?:json|xml)\b|^text/|signature|/cose$")
_NAMED_BY_DIGEST = re.compile(r"(?:^|[/:])([0-9a-f]{64})(?:\.json)?$")


@dataclass(frozen=True, kw_only=True)
class Layer:
    path: str
    digest: str | None = None  # of the file
    diff_id: str | None = None  # of the tar archive in it


@dataclass(frozen=True, kw_only=True)
class Listed:
    tag: str
    config: Config
    layers: list[Layer]


class Catalogue:
    def __init__(self, store: Store, budget: Budget) -> None:
        self._store = store
        self._budget = budget
        self._seen: set[str] = set()  # the digests of manifests
        self._configs: set[str] = set()  # those of the configurations that they name
        self.images: list[Listed] = []
        self.notices: list[str] = []

    def read_index(self) -> None:
        index = parse(Manifest, self._read("index.json", "index.json"), "index.json")
        for descriptor in index.manifests:
            self._visit(descriptor, tag="", depth=0)

    def read_docker_manifest(self) -> None:
        """Docker 25 writes it beside an index, and then it seldom adds anything."""
        data = self._read("manifest.json", "manifest.json")
        for saved in parse(SavedList, data, "manifest.json").root or []:
            self._budget.spend(members=1 + len(saved.layers))
            named = _NAMED_BY_DIGEST.search(saved.config)
            digest = f"sha256:{named[1]}" if named else None
            if digest in self._configs:
                continue
            config = self._config(saved.config, digest)
            _require_layers(config, len(saved.layers))
            pairs = zip(saved.layers, config.rootfs.diff_ids, strict=True)
            layers = [Layer(path=path, diff_id=diff_id) for path, diff_id in pairs]
            self._add(Listed(tag=min(saved.tags, default=""), config=config, layers=layers))

    def _visit(self, descriptor: Descriptor, *, tag: str, depth: int) -> None:
        if descriptor.digest in self._seen:  # one image under several tags
            return
        self._seen.add(descriptor.digest)
        if depth > _DEEPEST_INDEX:
            raise InputError(f"its indexes nest more than {_DEEPEST_INDEX} deep")
        tag = tag or next(filter(None, map(descriptor.annotations.get, _TAG_KEYS)), "")
        if self._store.find(descriptor.path) is None:
            self._note_absent(descriptor, tag)
            return
        data = self._read(descriptor.path, "a manifest", descriptor.digest)
        manifest = parse(Manifest, data, "a manifest")
        for child in manifest.manifests:
            self._visit(child, tag=tag, depth=depth + 1)
        if manifest.config:
            self._add_manifest(descriptor, manifest.config, manifest.layers, tag)
        elif not manifest.manifests:
            raise InputError("a manifest names neither a configuration nor other manifests")

    def _note_absent(self, descriptor: Descriptor, tag: str) -> None:
        if descriptor.annotations.get("vnd.docker.reference.type") == "attestation-manifest":
            return
        if descriptor.platform is None:
            raise InputError(f"the manifest of {tag or 'an image'} is missing")
        self.notices.append(f"the image for {descriptor.platform.label} is listed, but not here")

    def _add_manifest(
        self, manifest: Descriptor, config: Descriptor, layers: list[Descriptor], tag: str
    ) -> None:
        self._budget.spend(members=1 + len(layers))
        present = [one for one in (config, *layers) if self._store.find(one.path, claims=False)]
        if layers and all(map(_is_statement, layers)):
            return
        if not present and manifest.platform:  # only its manifest was pulled
            self._note_absent(manifest, tag)
            return
        if config.media_type not in (*_IMAGE_CONFIGS, _DOCKER_CONFIG):
            raise InputError(
                f"an OCI artifact that is no image ({config.media_type}), which binaudit does not "
                "read; unpack it with 'oras pull' and check the directory"
            )
        self._configs.add(config.digest)
        settings = self._config(config.path, config.digest)
        if settings.rootfs.diff_ids:
            _require_layers(settings, len(layers))
        listed = [Layer(path=layer.path, digest=layer.digest) for layer in layers]
        self._add(Listed(tag=tag, config=settings, layers=listed))

    def _add(self, image: Listed) -> None:
        for layer in image.layers:
            self._store.find(layer.path)  # so that it is not taken for a stray file
        if image.config.os in ("", "linux"):
            self.images.append(image)
        else:
            self.notices.append(f"the image for {image.config.label} is not for Linux")

    def _config(self, path: str, digest: str | None) -> Config:
        what = "an image's configuration"
        return parse(Config, self._read(path, what, digest), what)

    def _read(self, path: str, what: str, digest: str | None = None) -> bytes:
        file = self._store.find(path)
        if file is None:
            raise InputError(f"{what} is missing")
        if file.size > LARGEST_DOCUMENT:
            raise InputError(f"{what} is larger than 16 MiB, which binaudit does not read")
        self._budget.spend(size=file.size)
        return b"".join(verified(file.pieces(), digest, what))


def _is_statement(layer: Descriptor) -> bool:
    return _STATEMENT.search(layer.media_type) is not None and "tar" not in layer.media_type


def _require_layers(config: Config, count: int) -> None:
    stated = len(config.rootfs.diff_ids)
    if stated != count:
        raise InputError(
            f"corrupt: an image has {count} layers in its manifest, and {stated} in its "
            "configuration"
        )


def verified(pieces: Iterator[bytes], digest: str | None, what: str = "it") -> Iterator[bytes]:
    """The same pieces, and then an error if they do not have this digest."""
    if digest is None:
        yield from pieces
        return
    algorithm = hashlib.sha512() if digest.startswith("sha512:") else hashlib.sha256()
    for piece in pieces:
        algorithm.update(piece)
        yield piece
    if f"{algorithm.name}:{algorithm.hexdigest()}" != digest:
        raise InputError(f"corrupt: {what} does not match its digest")
