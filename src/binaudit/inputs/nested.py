"""The archives inside a bundle, as bundles of their own."""

from collections.abc import Iterator
from dataclasses import replace

from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.location import InnerPath


def archives_with_binaries(bundle: Bundle) -> set[InnerPath]:
    """At any depth."""
    found: set[InnerPath] = set()
    for binary in bundle.binaries:
        archive = binary.inner.archive
        while archive.layers and archive not in found:
            found.add(archive)
            archive = archive.archive
    return found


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
    members: dict[str, list[Entry]] = {
        archive.layers[0]: [] for archive in archives_with_binaries(bundle)
    }
    archives = {}
    for entry in bundle.entries:
        outermost, *inside = entry.inner.layers
        if outermost not in members:
            continue
        if inside:
            members[outermost].append(entry)
        else:
            archives[outermost] = entry
    for path, archive in archives.items():
        yield _as_bundle(archive, members[path], bundle)


def _as_bundle(archive: Entry, members: list[Entry], outer: Bundle) -> Bundle:
    copies = {entry: replace(entry, inner=_one_level_in(entry.inner)) for entry in members}
    binaries = []
    for original in dict.fromkeys(entry.binary for entry in members):
        if original is None:
            continue
        binary = Binary(source=original.source, names=[])
        for name in original.names:
            binary.add_name(copies[name])
        binaries.append(binary)
    packages = {
        _one_level_in(root): package
        for root, package in outer.packages.items()
        if root.layers[:1] == archive.inner.layers
    }
    return Bundle(
        location=archive.location,
        form="archive",
        base_name=archive.name,
        other_names=archive.other_names,
        root=outer.root.of_archive(archive.inner.layers[0]),
        stored_size=archive.stored_size,
        entries=list(copies.values()),
        binaries=sorted(binaries, key=lambda binary: str(binary.location)),
        packages=packages,
        whole=outer.whole,
    )


def _one_level_in(path: InnerPath) -> InnerPath:
    return InnerPath(path.layers[1:])
