"""A file of a package, with what it was built for and what its path claims."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from binaudit.inputs.model import Binary
from binaudit.model.location import InnerPath
from binaudit.model.summary import Summary
from binaudit.names.c_libraries import CLibrary
from binaudit.names.platforms import Claim, claim_of, without_platform


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What `package` collects of a file. Each is filled in only for the options that ask."""

    systems: frozenset[str] = frozenset()  # that it may be for
    glibc_needs: Mapping[str, list[str]] = field(default_factory=dict)  # symbols, by version
    exports: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Build:
    binary: Binary
    summary: Summary
    traits: Traits

    @property
    def archive(self) -> InnerPath:
        return self.binary.inner.archive

    @property
    def path(self) -> str:
        return self.binary.inner.layers[-1]

    @property
    def may_be_for_linux(self) -> bool:
        return "linux" in self.traits.systems

    @property
    def libc(self) -> CLibrary | None:
        return self.summary.libc if self.may_be_for_linux else None

    @property
    def system(self) -> str:
        """For the reader."""
        return "linux" if self.may_be_for_linux else min(self.traits.systems)

    @cached_property
    def claim(self) -> Claim:
        return claim_of(self.path)

    @cached_property
    def claim_of_directory(self) -> Claim:
        return claim_of(self.path.removesuffix(self.binary.inner.name))

    @cached_property
    def library(self) -> tuple[InnerPath, tuple[str, ...]]:
        """The same for each platform's build of one file."""
        return self.archive, without_platform(self.path)
