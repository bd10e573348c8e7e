"""Binding the imports of a loaded file to the definitions in its process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.inputs.model import Binary
from binaudit.loader.loaded import Loaded
from binaudit.loader.process import Process

NO_VERSION = ""


class Import(NamedTuple):
    """A tuple, since a bundle has very many. Build it by keyword."""

    name: str
    version: str
    library: str  # the one that the version is asked of; empty if there is no version


@dataclass(frozen=True, kw_only=True)
class Linkage:
    """What one file asks of the others in its process, and what it offers them."""

    imports: Sequence[Import]  # those that must be defined
    exports: frozenset[str]
    exports_by_version: Mapping[str, frozenset[str]]
    versions: frozenset[str] | None  # those it defines; None if glibc accepts it for any version

    def defines(self, symbol: Import) -> bool:
        if symbol.name not in self.exports:
            return False
        if symbol.version == NO_VERSION:
            return True
        if symbol.name in self.exports_by_version.get(symbol.version, ()):
            return True
        return symbol.name in self.exports_by_version.get(NO_VERSION, ())

    def lacks_version(self, version: str) -> bool:
        return self.versions is not None and version not in self.versions


class Binder:
    """Binds the files of one bundle, in any number of processes."""

    def __init__(self, linkages: Mapping[Binary, Linkage | None]) -> None:
        self._linkages = linkages
        self._left_by_direct_needs: dict[tuple[Binary, ...], list[Import]] = {}

    def with_lost_version(self, loaded: Loaded, process: Process) -> Iterator[Import]:
        """glibc refuses a library that lacks a needed version, whoever else defines the symbol."""
        if process.is_musl:
            return
        providers = {}
        for edge in loaded.edges:
            if edge.target is not None:
                providers[edge.name] = self._linkages.get(edge.target.binary)
        for symbol in self._imports(loaded):
            provider = providers.get(symbol.library)
            if provider is not None and provider.lacks_version(symbol.version):
                yield symbol

    def undefined(self, loaded: Loaded, process: Process) -> list[Import]:
        """The imports that no loaded file defines, and no library of the machine is asked for."""
        left = self._not_met_directly(loaded)
        if not left:
            return []
        binaries = [other.binary for other in process.loaded]
        return self._not_defined(_not_asked_of_system(left, process.loaded), binaries)

    def _not_met_directly(self, loaded: Loaded) -> list[Import]:
        """A file's own needs meet most of its imports under any root, so the answer is kept."""
        targets = [edge.target.binary for edge in loaded.edges if edge.target is not None]
        binaries = (loaded.binary, *targets)
        if binaries not in self._left_by_direct_needs:
            imports = _not_asked_of_system(self._imports(loaded), [loaded])
            self._left_by_direct_needs[binaries] = self._not_defined(imports, binaries)
        return self._left_by_direct_needs[binaries]

    def _not_defined(self, imports: list[Import], binaries: Iterable[Binary]) -> list[Import]:
        for binary in binaries:
            linkage = self._linkages.get(binary)
            if linkage is not None:
                imports = [symbol for symbol in imports if not linkage.defines(symbol)]
        return imports

    def _imports(self, loaded: Loaded) -> Sequence[Import]:
        linkage = self._linkages[loaded.binary]
        if linkage is None:
            return ()
        return linkage.imports


def _not_asked_of_system(imports: Iterable[Import], needers: Iterable[Loaded]) -> list[Import]:
    """An import with a version from a library that the machine supplies is taken to be there."""
    supplied: set[str] = set()
    for needer in needers:
        supplied.update(edge.name for edge in needer.edges if edge.state == "system")
    return [symbol for symbol in imports if symbol.library not in supplied]
