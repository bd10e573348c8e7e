"""The archives inside a bundle, as bundles of their own."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.location import InnerPath


def archives_with_binaries(bundle: Bundle) -> set[InnerPath]:
    """At any depth."""
    return {archive for binary in bundle.binaries for archive in binary.inner.archives}


def nested_packages(bundle: Bundle) -> tuple[InnerPath, ...]:
    """At any depth."""
    return tuple(root for root, one in bundle.packages.items() if root.layers and one.format)


def names_of_archives(bundle: Bundle) -> set[str]:
    """The file names of those that hold an ELF file, and of the links to them."""
    archives = archives_with_binaries(bundle)
    names = {archive.name for archive in archives}
    for entry in bundle.entries:
        if entry.other_names and entry.inner in archives:
            names.update(entry.other_names)
    return names


def nested_bundles(bundle: Bundle) -> Iterator[Bundle]:
    """Each outermost archive that holds an ELF file, as if it had been named."""
    outermost = {path for path in archives_with_binaries(bundle) if len(path.layers) == 1}
    return _bundles_at(outermost, bundle)


def split_off_whole_systems(bundle: Bundle) -> list[Bundle]:
    """An image is a bundle of its own wherever it lies. What is left of this one comes first."""
    systems = {
        root for root, package in bundle.packages.items() if package.stands_alone and root.layers
    }
    if not systems:
        return [bundle]
    rest = replace(
        bundle,
        entries=[entry for entry in bundle.entries if not _holder(entry.inner, systems)],
        binaries=[binary for binary in bundle.binaries if not _holder(binary.inner, systems)],
        packages={
            root: package
            for root, package in bundle.packages.items()
            if root not in systems and not _holder(root, systems)
        },
    )
    outermost = {root for root in systems if not _holder(root, systems)}
    found = [rest]
    for system in _bundles_at(outermost, bundle):
        found += split_off_whole_systems(system)
    return found


def _holder(path: InnerPath, archives: Collection[InnerPath]) -> InnerPath | None:
    """The outermost of the archives that this path lies in."""
    return next((archive for archive in path.archives if archive in archives), None)


def _bundles_at(paths: Collection[InnerPath], outer: Bundle) -> Iterator[Bundle]:
    members: dict[InnerPath, list[BundlePath]] = {path: [] for path in paths}
    archives = {}
    for entry in outer.entries:
        if entry.inner in paths:
            archives[entry.inner] = entry
        elif holder := _holder(entry.inner, paths):
            members[holder].append(entry)
    for path, archive in archives.items():
        yield _as_bundle(archive, members[path], outer)


def _as_bundle(archive: BundlePath, members: list[BundlePath], outer: Bundle) -> Bundle:
    depth = len(archive.inner.layers)
    copies = {
        entry: replace(entry, inner=InnerPath(entry.inner.layers[depth:])) for entry in members
    }
    binaries = []
    for original in filter(None, dict.fromkeys(entry.binary for entry in members)):
        names = [copies[name] for name in original.names]
        binaries.append(Binary(source=original.source, names=names))
    packages = {
        InnerPath(root.layers[depth:]): package
        for root, package in outer.packages.items()
        if root.layers[:depth] == archive.inner.layers
    }
    # One of several images in a file goes by the name of that file.
    file = archive.location.archive if archive.is_part else archive.location
    assert file is not None
    return Bundle(
        location=archive.location,
        form="archive",
        base_name=file.name,
        other_names=archive.other_names,
        root=outer.root.of_archive("/".join(archive.inner.layers)),
        stored_size=archive.stored_size,
        entries=list(copies.values()),
        binaries=sorted(binaries, key=lambda binary: str(binary.location)),
        packages=packages,
        whole=outer.whole,
    )
