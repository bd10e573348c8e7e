"""What a snapshot keeps of a bundle: enough to pair it and its libraries, and to select them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from binaudit.inputs.model import Binary, Bundle, BundlePath, Form
from binaudit.inputs.nested import archives_with_binaries
from binaudit.inputs.package import Declared, Image, Package, PackageFormat
from binaudit.inputs.sources import Source
from binaudit.model.file_paths import FilePath, Root
from binaudit.model.items import Item
from binaudit.model.location import ARCHIVE_MARK, BUNDLE_ROOT, InnerPath, Location
from binaudit.patterns import PatternSet
from binaudit.releases.interfaces.interface import Header, Interface
from binaudit.releases.snapshots.libraries import Json, dump, dump_library, load, load_library

_Names = Annotated[list[str], Field(min_length=1)]
_Files = Annotated[list[_Names], Field(min_length=1)]


@dataclass(frozen=True, kw_only=True)
class _StoredBundle:
    form: Form
    name: str = ""  # from the directory that holds them all; empty for a lone directory or files
    file: str = ""  # the name of its file, if it is one of several images in that
    is_named: bool = False  # it is a package that was named, and not found in a directory
    format: PackageFormat | None = None
    architecture: str | None = None
    packages: Mapping[str, PackageFormat] = field(default_factory=dict)  # those nested in it
    libraries: Sequence[Json]


@dataclass(kw_only=True)
class Snapshot:
    path: str
    root: Root  # patterns see it as a directory
    ignore: PatternSet
    headers: Mapping[str, Header]
    bundles: list[Bundle] = field(default_factory=list)
    interfaces: dict[Location, Interface] = field(default_factory=dict)
    unnamed: list[Location] = field(default_factory=list)  # bundles that were found in a directory

    def add(self, value: object) -> None:
        """One bundle. Raises InputError."""
        stored = load(_StoredBundle, value, "a bundle")
        location = Location(self.path, _layers(stored.name) if stored.name else ())
        own = Package(
            format=stored.format,
            image=Image() if stored.format == "image" else None,
            declared=Declared(system=stored.format or "", architecture=stored.architecture),
        )
        nested = {
            InnerPath(_layers(at)): Package(format=one) for at, one in stored.packages.items()
        }
        bundle = Bundle(
            location=location,
            form=stored.form,
            base_name=stored.file or location.name,
            root=self.root.of_archive("/".join(location.members)) if stored.name else self.root,
            packages={BUNDLE_ROOT: own} | nested,
        )
        for library in stored.libraries:
            self._add_library(library, bundle)
        bundle.entries += [_entry(bundle, one) for one in sorted(archives_with_binaries(bundle))]
        whole = Item(stored.name, path=FilePath("/".join(location.members), self.root))
        if not (stored.name and self.ignore.matches(whole)):
            self.bundles.append(bundle)
        if not stored.is_named:
            self.unnamed.append(location)

    def _add_library(self, library: Json, bundle: Bundle) -> None:
        files = load(_Files, library.pop("files", None), "a library: files")
        copies = [[_entry(bundle, InnerPath(_layers(name))) for name in names] for names in files]
        interface = load_library(library, str(copies[0][0].location))
        interface = replace(interface, headers=self.headers)
        for entries in copies:
            if self._is_ignored(bundle, entries[0].inner):
                continue
            binary = Binary(source=Source(file=bundle.location.artifact, stored_size=0), names=[])
            for entry in entries:
                binary.add_name(entry)
            bundle.entries += entries
            bundle.binaries.append(binary)
            self.interfaces[binary.location] = interface

    def _is_ignored(self, bundle: Bundle, inner: InnerPath) -> bool:
        places = (_entry(bundle, one) for one in (inner, *inner.archives))
        return any(self.ignore.matches(bundle.item(entry)) for entry in places)


def _layers(path: str) -> tuple[str, ...]:
    return tuple(path.split(ARCHIVE_MARK))


def _entry(bundle: Bundle, inner: InnerPath) -> BundlePath:
    path, members = bundle.location
    return BundlePath(location=Location(path, members + inner.layers), inner=inner)


def dump_bundles(
    bundles: Sequence[Bundle], interfaces: Mapping[Binary, Interface], named: Sequence[str]
) -> Iterator[Json]:
    names = _names(bundles)
    for bundle in sorted(bundles, key=lambda one: (names.get(one, ""), one.form)):
        declared = bundle.package.declared
        is_archive = bundle.form == "archive"
        is_part = is_archive and bundle.base_name != bundle.location.name
        packages = {str(root): one.format for root, one in bundle.packages.items()}
        stored = _StoredBundle(
            form=bundle.form,
            name=names.get(bundle, ""),
            file=bundle.base_name if is_part else "",
            is_named=is_archive and bundle.location.artifact in named,
            format=bundle.package.format,
            architecture=declared.architecture if declared else None,
            packages={root: format for root, format in packages.items() if root and format},
            libraries=[],
        )
        yield dump(stored) | {"libraries": list(_dump_libraries(bundle, interfaces))}


def _names(bundles: Sequence[Bundle]) -> dict[Bundle, str]:
    """A lone directory is paired whatever its name, which belongs to the build."""
    forms = ["archive"]
    if sum(bundle.form == "directory" for bundle in bundles) > 1:
        forms.append("directory")
    paths = {one: os.path.abspath(one.location.artifact) for one in bundles if one.form in forms}
    top = os.path.commonpath([os.path.dirname(path) for path in paths.values()] or ["/"])
    return {
        one: str(one.location._replace(artifact=os.path.relpath(path, top)))
        for one, path in paths.items()
    }


def _dump_libraries(bundle: Bundle, interfaces: Mapping[Binary, Interface]) -> Iterator[Json]:
    """Files with the same bytes are stored once."""
    copies = defaultdict(list)
    shipped: set[str | None] = set()
    for binary in sorted(interfaces.keys() & bundle.binaries, key=lambda one: one.inner):
        copies[interfaces[binary].digest].append(binary)
        shipped.update((interfaces[binary].soname, *(entry.name for entry in binary.names)))
    for binaries in copies.values():
        files = [[str(entry.inner) for entry in binary.names] for binary in binaries]
        yield {"files": files} | dump_library(interfaces[binaries[0]], shipped)
