"""Which packages of a conda environment a package may take its libraries from."""

import re
from collections.abc import Callable, Iterable

from binaudit.inputs.conda_environment import installed_in
from binaudit.inputs.model import Binary, Bundle
from binaudit.names.libraries import named_like_library

# Recipes name a compiler, and get these through one another.
_COMPILER_RUNTIME = re.compile(r"lib(?:gcc|stdcxx|gomp|gfortran\d*)(?:-ng)?|_openmp_mutex")


class Environment:
    def __init__(self, bundle: Bundle) -> None:
        self._packages = {one.declared.name: one for one in installed_in(bundle)}
        real_files = (
            entry for one in bundle.binaries for entry in one.names if entry.type == "file"
        )
        self._libraries = {str(one.inner) for one in real_files if named_like_library(one.name)}

    def owners(self, library: Binary, name: str) -> set[str]:
        """A link counts for the package that has the link: libblas has one to OpenBLAS."""
        entries = [entry for entry in library.names if entry.name == name] or library.names
        paths = [str(entry.inner) for entry in entries]
        return {owner for owner, one in self._packages.items() if not one.files.isdisjoint(paths)}

    def is_declared(self, owner: str, dependencies: Iterable[str]) -> bool:
        if _COMPILER_RUNTIME.fullmatch(owner):
            return owner in self._reached(dependencies, through=lambda _: True)
        return owner in self._reached(dependencies, through=self._is_metapackage)

    def _is_metapackage(self, name: str) -> bool:
        """With no library of its own, it stands for those that it depends on, as zlib does."""
        return self._packages[name].files.isdisjoint(self._libraries)

    def _reached(self, dependencies: Iterable[str], *, through: Callable[[str], bool]) -> set[str]:
        reached: set[str] = set()
        pending = set(dependencies)
        while pending:
            name = pending.pop()
            reached.add(name)
            if name in self._packages and through(name):
                pending |= self._packages[name].declared.dependencies - reached
        return reached
