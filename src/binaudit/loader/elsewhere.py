"""Where a library may come from that the search did not find, beside the machine itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from binaudit.gpu.cuda_libraries import toolkits_of
from binaudit.inputs.model import Binary
from binaudit.inputs.package import Declared
from binaudit.loader import providers
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Supplier
from binaudit.names.libraries import without_hashes

Leniency = Literal["fail", "warn", "pass"]

_SHARE_A_LIBRARY_DIRECTORY = ("deb", "rpm", "conda")
_SYSTEM_DIRECTORIES = ("/usr/", "/lib", "/opt/", "/system/", "/nix/")
_DATED = re.compile(r"[-.]20\d{6}\.")  # looks like a hash


@dataclass(frozen=True, kw_only=True)
class Elsewhere:
    layout: Layout
    trusts_dependencies: bool = False
    not_shipped: Leniency = "fail"
    out_of_reach: Leniency | Literal["warn-for-plugins"] = "fail"

    def supplier(self, name: str, needer: Binary, directories: Iterable[str]) -> Supplier | None:
        """`directories` are those in which the loader has looked."""
        machine = self.layout.summaries[needer].machine
        if self.layout.is_of_companion(needer) and self.layout.companion_library(name, machine):
            return Supplier.DEPENDENCY  # its own package knows how to find it
        is_shipped = self.layout.ships(name, machine)
        searched = [self.layout.real_path(one) or one for one in directories]
        declared = self._declared(needer) if self.trusts_dependencies else None
        # No other package has a path into a build tree, or this wheel's renamed copy.
        if declared and "/" not in name and without_hashes(name) == name:
            supplier = self._by_declaration(name, needer, declared, searched, is_shipped)
            if supplier:
                return supplier
        if not is_shipped:
            is_excused = self.not_shipped == "pass" and self._is_left_to_machine(name, searched)
            return Supplier.UNKNOWN if is_excused else None
        # With its own loader, it is a root file system or has a launcher.
        is_excused = self.out_of_reach == "warn" and self.layout.ships_a_loader
        return Supplier.UNKNOWN if self.out_of_reach == "pass" or is_excused else None

    def only_warns(self, name: str, needer: Binary, *, is_plugin: bool) -> bool:
        """For a library that has no supplier."""
        if not self.layout.ships(name, self.layout.summaries[needer].machine):
            if self.not_shipped == "pass" and _is_renamed(name):
                return False
            return self.not_shipped != "fail"
        if self.out_of_reach == "warn-for-plugins":  # its host may have loaded the library
            return is_plugin
        return self.out_of_reach == "warn"

    def for_another_cuda(self, name: str, needer: Binary) -> list[str]:
        """The declared dependencies that would have the library, but for their version of CUDA."""
        declared = self._declared(needer) if self.trusts_dependencies else None
        majors = toolkits_of(name)
        if declared is None or not majors:
            return []
        packages = [one for one in self._unread(declared) if providers.may_provide(one, name)]
        return sorted(one for one in packages if not providers.is_for_cuda(one, majors))

    def _is_left_to_machine(self, name: str, searched: Sequence[str]) -> bool:
        """Not a path of the build machine, or one that the bundle was meant to have."""
        layout = self.layout
        if name.startswith("/"):
            return name.startswith(_SYSTEM_DIRECTORIES)
        if any(layout.open(f"{directory}/{name}") for directory in searched):  # a foreign build
            return False
        # Loose files are only a part of what ships, as is a directory that $ORIGIN leads out of.
        near = [one for one in searched if not layout.is_fixed_place(one)]
        if layout.bundle.form == "files" or not all(map(layout.is_inside_bundle, near)):
            return True
        return name not in layout.broken_links and not _is_renamed(name)

    def _by_declaration(
        self, name: str, needer: Binary, declared: Declared, searched: list[str], is_shipped: bool
    ) -> Supplier | None:
        if declared.system != "wheel" and providers.is_part_of_glibc(name) and not is_shipped:
            return Supplier.RUNTIME
        if declared.system == "conda" and not self.layout.reaches("lib", searched):
            return None
        packages = self._unread(declared)
        wrong = self.for_another_cuda(name, needer)
        if any(providers.may_provide(one, name) for one in packages.difference(wrong)):
            return Supplier.DEPENDENCY
        if self._is_in_declared_companion(name, needer, declared):
            return Supplier.DEPENDENCY
        if is_shipped or wrong:
            return None
        if self._may_lie_elsewhere(declared, packages, searched):
            return Supplier.DEPENDENCY
        return Supplier.USER if providers.toolkit_of(name) else None

    def _may_lie_elsewhere(
        self, declared: Declared, packages: set[str], searched: Sequence[str]
    ) -> bool:
        if declared.system in _SHARE_A_LIBRARY_DIRECTORY:
            return not self._has_environment and any(map(providers.is_beyond_runtime, packages))
        # Of a well-known package, the table lists all that others link to.
        others = [one for one in packages if not providers.is_known_provider(one)]
        outside = self.layout.shared_directories_among(searched)
        return any(providers.installs_into(one, place) for one in others for place in outside)

    def _is_in_declared_companion(self, name: str, needer: Binary, declared: Declared) -> bool:
        library = self.layout.companion_library(name, self.layout.summaries[needer].machine)
        owner = self._declared(library) if library else None
        return owner is not None and owner.name in self._all_dependencies(declared)

    def _declared(self, binary: Binary) -> Declared | None:
        around = self.layout.bundle_of(binary).declared_around(binary.inner)
        return next((declared for _, declared in around), None)

    def _all_dependencies(self, declared: Declared) -> set[str]:
        """With those of the companions, which are installed too."""
        packages = [declared, *self._given]
        return {name for one in packages for name in one.dependencies | one.recommended}

    def _unread(self, declared: Declared) -> set[str]:
        """A package that was read has only the libraries that were seen in it."""
        read = {name for one in (declared, *self._given) for name in (one.name, *one.provides)}
        return self._all_dependencies(declared) - read

    @cached_property
    def _given(self) -> list[Declared]:
        packages = [companion.package for companion in self.layout.companions]
        return [package.declared for package in packages if package.declared]

    @cached_property
    def _has_environment(self) -> bool:
        """A companion is a conda environment, which holds every dependency."""
        entries = (entry for companion in self.layout.companions for entry in companion.entries)
        return any(entry.inner.layers[0].startswith("conda-meta/") for entry in entries)


def _is_renamed(name: str) -> bool:
    """By auditwheel, so no machine has it."""
    return without_hashes(name) != name and not _DATED.search(name)
