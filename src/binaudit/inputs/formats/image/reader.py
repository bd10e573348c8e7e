"""Turns the files of a layout into the members of its images."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.image.layers import LayerReader
from binaudit.inputs.formats.image.manifests import Catalogue, Listed
from binaudit.inputs.formats.image.merge import FileSystem
from binaudit.inputs.formats.image.store import DataTest, Store, tidy
from binaudit.inputs.formats.image.user import find_user
from binaudit.inputs.formats.tar import is_tar
from binaudit.inputs.members import Budget, Member, Part
from binaudit.inputs.package import Declared, Image, Package, SystemLayout
from binaudit.inputs.sources import Spool
from binaudit.names.c_libraries import is_musl_loader
from binaudit.names.system_levels import level_of_tags

_BLOB = re.compile(r"blobs/sha\d+/[0-9a-f]{64,}|[0-9a-f]{64}(?:/layer)?\.tar")
_DIGEST = re.compile(r"@?(?:sha\d+[:-])?[0-9a-f]{64,}")
_LARGEST_LOADER_FILE = 16 << 20
_LARGEST_OS_RELEASE = 1 << 16
_PLATFORM_ID = re.compile(rb"""(?m)^PLATFORM_ID=["']?platform:(\w+)""")


def image_members(
    store: Store, catalogue: Catalogue, budget: Budget, spool: Spool, is_data: DataTest
) -> Iterator[Member]:
    if not catalogue.images:
        raise InputError("; ".join(["there is no Linux image in it", *catalogue.notices]))
    for notice in catalogue.notices:
        yield Member(name="", notice=f"{notice}; passed over")
    strays = []
    for member in store.unused_files():
        name = posixpath.basename(member.name)
        content = Content(name, member.pieces(), spool=spool, source=member.source)
        if not content.codec and is_data(content):
            continue
        if _is_layer(member.name, content):
            yield Member(name="", notice="a layer that belongs to no image; passed over")
        else:
            strays.append(member)
    # An image alone is the archive itself. Among other things it needs a name.
    names = _names(catalogue.images) if strays or len(catalogue.images) > 1 else [""]
    layers = LayerReader(store, budget, spool, is_data)
    layers.read_streamed({layer for image in catalogue.images for layer in image.layers})
    for name, image in zip(names, catalogue.images, strict=True):
        size = sum(blob.size for layer in image.layers if (blob := store.find(layer.path)))
        yield Member(name=name, size=size, part=_part(image, layers, budget))
    yield from strays


def _is_layer(name: str, content: Content) -> bool:
    """A tool that changes an image leaves the old layers behind."""
    return bool(_BLOB.fullmatch(tidy(name)) and (content.codec or is_tar(content.head)))


def _names(images: Sequence[Listed]) -> list[str]:
    """The platform if that tells them apart, since it outlasts a release. Else the tag too."""
    platforms = {image.config.label for image in images}
    names = []
    seen: Counter[str] = Counter()
    for image in images:
        words = []
        if len(platforms) < len(images):
            words.append(_DIGEST.sub("", image.tag).rpartition("/")[2].strip(".:"))
        if len(platforms) > 1 or not any(words):
            words.append(image.config.label)
        name = re.sub(r"[^\w.:+-]", "-", "-".join(filter(None, words)))
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}~{seen[name]}")
    return names


def _part(image: Listed, layers: LayerReader, budget: Budget) -> Part:
    try:
        files = _merge(image, layers, budget)
        return Part(members=files.members, package=_package(image, files))
    except InputError as error:  # the other images can still be read
        return Part(members=partial(_fail, error), package=Package())


def _fail(error: InputError) -> Iterator[Member]:
    raise error


def _merge(image: Listed, layers: LayerReader, budget: Budget) -> FileSystem:
    files = FileSystem(budget)
    for number, layer in enumerate(image.layers, start=1):
        try:
            files.apply(layers.members(layer))
        except InputError as error:
            raise InputError(f"layer {number} of {len(image.layers)}: {error}") from None
    return files


def _package(image: Listed, files: FileSystem) -> Package:
    start = image.config.start
    settings = [setting.partition("=") for setting in start.environment]
    return Package(
        format="image",
        layout=SystemLayout(),
        stands_alone=True,
        declared=Declared(
            system="image",
            architecture=image.config.machine or None,
            cpu_level=level_of_tags(_platform_ids(files), image.config.machine),
        ),
        image=Image(
            environment={name: value for name, _, value in settings},
            entrypoint=tuple(start.entrypoint),
            command=tuple(start.command),
            working_directory=start.working_directory or "/",
            crossed_links=files.crossed_links(),
            loader_files=_loader_files(files),
            user=find_user(start.user, files) if start.user else None,
        ),
    )


def _platform_ids(files: FileSystem) -> list[str]:
    member = files.file_at("/etc/os-release") or files.file_at("/usr/lib/os-release")
    if member is None or member.source is None or member.size > _LARGEST_OS_RELEASE:
        return []
    return [tag.decode() for tag in _PLATFORM_ID.findall(b"".join(member.source.pieces()))]


def _loader_files(files: FileSystem) -> dict[str, bytes]:
    found = {}
    for path in (*_glibc_files(files), *_musl_path_files(files)):
        member = files.file_at(path)
        if member is None:
            continue
        if member.source is None or member.size > _LARGEST_LOADER_FILE:
            raise InputError(f"{path} is too large to be read")
        found[path] = b"".join(member.source.pieces())
    return found


def _glibc_files(files: FileSystem) -> Iterator[str]:
    yield from ("/etc/ld.so.cache", "/etc/ld.so.preload", "/etc/ld.so.conf")
    for name in files.names_in("/etc/ld.so.conf.d"):
        if name.endswith(".conf"):
            yield f"/etc/ld.so.conf.d/{name}"


def _musl_path_files(files: FileSystem) -> Iterator[str]:
    """musl looks in the `etc` beside the directory of its loader, wherever that is."""
    for directory in (path for path, _ in files.walk() if path.endswith("/etc")):
        for name in files.names_in(directory):
            if is_musl_loader(name) and name.endswith(".path"):
                yield f"{directory}/{name}"
