"""Which library of the last release became which of this one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

from binaudit.checks.framework.check import Release
from binaudit.inputs.model import Binary
from binaudit.names.libraries import without_hashes
from binaudit.releases.artifacts import unversioned_library, unversioned_path
from binaudit.releases.interfaces.interface import Interface
from binaudit.releases.pairing import Pair, Pairing, are_named_files, pair_by_keys


def libraries_of(release: Release) -> dict[Binary, Interface]:
    return {binary: found for binary, found in release.collected.items() if found is not None}


def pair_libraries(old: Release, new: Release) -> Pairing[Binary]:
    """As files are paired, but a SONAME counts for more than a place: programs ask for that."""
    before = [binary for binary in libraries_of(old) if binary.judged]
    after = [binary for binary in libraries_of(new) if binary.judged]
    if old.bundle.location != new.bundle.location:  # one directory may lie in the other
        old_places = {binary.location for binary in before}
        after = [binary for binary in after if binary.location not in old_places] or after
    if are_named_files(old.bundle, new.bundle) and len(before) == len(after) == 1:
        return Pairing(pairs=[Pair(old=before[0], new=after[0])], removed=[], added=[])
    interfaces = libraries_of(old) | libraries_of(new)

    def soname(binary: Binary) -> tuple[str, str]:
        interface = interfaces[binary]
        return interface.machine, without_hashes(interface.soname or binary.inner.name)

    def directory(binary: Binary) -> list[str]:
        return str(binary.inner).split("/")[:-1]

    def loaded_from(binary: Binary) -> Hashable:
        """Where its SONAME lies. A stale file beside it has the SONAME too, but not the link."""
        carriers = (one for one in binary.names if one.name == interfaces[binary].soname)
        return next((one.inner for one in carriers), binary)

    keys: list[Callable[[Binary], Hashable]] = [
        lambda binary: (loaded_from(binary), soname(binary)),
        lambda binary: (binary.inner, soname(binary)),
        lambda binary: (unversioned_path(str(binary.inner)), soname(binary)),
        lambda binary: (*directory(binary)[-1:], soname(binary)),
        soname,
        lambda binary: binary.inner,
        lambda binary: unversioned_path(str(binary.inner)),
        lambda binary: (interfaces[binary].machine, unversioned_library(binary.inner.name)),
    ]
    return pair_by_keys(before, after, keys=keys)


class ShippedLibraries:
    """Those of one bundle, by the names that the loader may ask for."""

    def __init__(self, libraries: Mapping[Binary, Interface]) -> None:
        self._by_name: dict[str | None, list[Interface]] = defaultdict(list)
        self._copies: set[tuple[Hashable, str]] = set()
        for binary, interface in libraries.items():
            self._by_name[interface.soname].append(interface)
            for entry in binary.names:
                self._by_name[entry.name].append(interface)
                self._copies.add((interface.digest, entry.name))

    def has_copy(self, library: Interface, *, named: str | None) -> bool:
        return (library.digest, named) in self._copies

    def dependencies(self, library: Interface) -> list[Interface]:
        """Those that the loader would load with it, in its order."""
        found: dict[int, Interface] = {}
        names = list(library.needed)
        for name in names:  # grows as it goes
            others = (one for one in self._by_name.get(name, ()) if one is not library)
            dependency = next((one for one in others if one.machine == library.machine), None)
            if dependency and id(dependency) not in found:
                found[id(dependency)] = dependency
                names += dependency.needed
        return list(found.values())
