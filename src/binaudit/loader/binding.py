"""Binding the imports of a loaded file to the definitions in its process."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from binaudit.inputs.model import Binary
from binaudit.loader.loaded import Loaded
from binaudit.loader.process import Process
from binaudit.names.c_libraries import is_part_of_musl

NO_VERSION = ""
# Those of standard C. A file that was linked without libm imports them with no version.
_MATH_FUNCTION = re.compile(
    "(c?a?(sin|cos|tan)h?|atan2|sincos|c?(exp|log|pow|sqrt)|exp(2|10|m1)|log(2|10|1p|b)|ilogb|cbrt"
    "|hypot|erfc?|[lt]gamma|ceil|floor|trunc|nearbyint|l{0,2}(rint|round)|fmod|remainder|remquo"
    "|nan|nextafter|nexttoward|fdim|fmax|fmin|fma|fabs|cabs|carg)[fl]?"
)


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
    hidden: frozenset[str]  # the exports that have no default version
    oldest_version: str  # glibc gives it to an import with no version, even if it is hidden
    has_relr: bool
    is_for_android: bool  # whose C library is taken for musl, by its name

    def defines(self, symbol: Import, *, is_musl: bool) -> bool:
        if symbol.name not in self.exports:
            return False
        if is_musl:  # it reads no version, only the hidden bit
            return symbol.name not in self.hidden
        if symbol.version == NO_VERSION:
            return symbol.name not in self.hidden or self._has(symbol.name, self.oldest_version)
        return self._has(symbol.name, symbol.version) or self._has(symbol.name, NO_VERSION)

    def _has(self, name: str, version: str) -> bool:
        return name in self.exports_by_version.get(version, ())


class Binder:
    """Binds the files of one bundle, in any number of processes."""

    def __init__(self, linkages: Mapping[Binary, Linkage]) -> None:
        self._linkages = linkages
        self._left_by_direct_needs: dict[tuple[bool, tuple[Binary, ...]], list[Import]] = {}

    def undefined(self, loaded: Loaded, process: Process) -> list[Import]:
        """The imports that no loaded file defines, and no library of the machine is asked for."""
        return [symbol for symbol, definers in self._met_by_others(loaded, process) if not definers]

    def met_only_if_global(
        self, loaded: Loaded, process: Process
    ) -> Iterator[tuple[Import, Binary]]:
        """The imports that only the file of another dlopen call defines, each with that file."""
        if not loaded.opening:
            return
        scope = process.local_scope(loaded.opening)
        for symbol, definers in self._met_by_others(loaded, process):
            if definers and scope.isdisjoint(definers):
                yield symbol, definers[0]

    def _met_by_others(
        self, loaded: Loaded, process: Process
    ) -> Iterator[tuple[Import, list[Binary]]]:
        """Each import that its needs and the machine leave, and the loaded files that define it."""
        for symbol in self._not_met_directly(loaded, is_musl=process.is_musl):
            if _is_asked_of_system(symbol, process) or self._is_in_libc(symbol, loaded, process):
                continue
            definers = self._definers(symbol, is_musl=process.is_musl)
            yield symbol, [one for one in definers if process.holds(one, when_binding=loaded)]

    def _is_in_libc(self, symbol: Import, loaded: Loaded, process: Process) -> bool:
        if self._linkages[loaded.binary].is_for_android or not process.has_libc_of_machine:
            return False
        if symbol.version and not process.is_musl:
            return False
        return symbol.name in _symbols_of_libc(is_musl=process.is_musl)

    def imports(self, loaded: Loaded) -> Sequence[Import]:
        linkage = self._linkages.get(loaded.binary)
        return linkage.imports if linkage else ()

    def _not_met_directly(self, loaded: Loaded, *, is_musl: bool) -> list[Import]:
        """A file's own needs meet most of its imports under any root, so the answer is kept."""
        targets = [edge.target.binary for edge in loaded.edges if edge.target is not None]
        binaries = (loaded.binary, *targets)
        key = (is_musl, binaries)
        if key not in self._left_by_direct_needs:
            supplied = {edge.name for edge in loaded.edges if edge.state == "system"}
            if is_musl:
                supplied = {name for name in supplied if not _is_glibc_under_musl(name)}
            left = [symbol for symbol in self.imports(loaded) if symbol.library not in supplied]
            for binary in binaries:
                if linkage := self._linkages.get(binary):
                    left = [each for each in left if not linkage.defines(each, is_musl=is_musl)]
            self._left_by_direct_needs[key] = left
        return self._left_by_direct_needs[key]

    def _definers(self, symbol: Import, *, is_musl: bool) -> Iterator[Binary]:
        for binary in self._exporters.get(symbol.name, ()):
            if self._linkages[binary].defines(symbol, is_musl=is_musl):
                yield binary

    def offers(self, binary: Binary, *, is_musl: bool) -> frozenset[Import]:
        """The imports of any file that this one would meet."""
        linkage = self._linkages.get(binary)
        if linkage is None:
            return frozenset()
        met: set[Import] = set()
        for name in linkage.exports:
            wanted = self._imports_by_name.get(name, ())
            met.update(each for each in wanted if linkage.defines(each, is_musl=is_musl))
        return frozenset(met)

    @cached_property
    def _imports_by_name(self) -> Mapping[str, set[Import]]:
        found = defaultdict(set)
        for linkage in self._linkages.values():
            for symbol in linkage.imports:
                found[symbol.name].add(symbol)
        return found

    @cached_property
    def _exporters(self) -> Mapping[str, list[Binary]]:
        """For each name that any file imports."""
        imported = set(self._imports_by_name)
        found = defaultdict(list)
        for binary, linkage in self._linkages.items():
            for name in linkage.exports & imported:
                found[name].append(binary)
        return found


def _is_glibc_under_musl(library: str) -> bool:
    """musl answers to a name such as libc.so.6, but has not all that glibc has there."""
    return is_part_of_musl(library) and ".so." in library


def _is_asked_of_system(symbol: Import, process: Process) -> bool:
    """An import with a version from a library that the machine supplies is taken to be there."""
    library = symbol.library
    if not library and _MATH_FUNCTION.fullmatch(symbol.name):
        library = "libm.so.6"
    if process.is_musl and _is_glibc_under_musl(library):
        return False
    edge = process.requested.get(library)
    return edge is not None and edge.state == "system"


@cache
def _symbols_of_libc(*, is_musl: bool) -> frozenset[str]:
    """What musl 1.2.3 defines, or libc.so.6 since 2.17. See scripts/generate_libc_symbols.py."""
    name = "musl_symbols.txt" if is_musl else "glibc_symbols.txt"
    return frozenset(Path(__file__).with_name(name).read_text().split())
