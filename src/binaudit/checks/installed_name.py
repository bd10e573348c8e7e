"""Whether a library is installed under the name by which the loader will look for it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.options import Flag
from binaudit.checks.link_faults import link_faults
from binaudit.inputs.model import Binary

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


class InstalledName(BundleCheck):
    """Fails a library that is not shipped under its SONAME, the name that programs linked against
    it ask for. A library with no SONAME passes.
    """

    key = "installed_name"
    fix = "Install it under its SONAME, or link it with -Wl,-soname,FILE_NAME."
    example = "{links: false}"

    links: Flag = Field(
        True, description="A link or an identical copy that is named like the SONAME is enough."
    )

    def collect(self, facts: "Facts", names: Sequence[str]) -> bytes | None:
        """A wheel cannot hold links, so it has copies in their place."""
        if self.links and facts.soname:
            return facts.digest
        return None

    def check_bundle(self, view: BundleView) -> Outcome:
        judged = [binary for binary in view.selected if binary.judged]
        libraries = [binary for binary in judged if view.summaries[binary].kind == "library"]
        if not libraries:
            return None
        found_by_soname = _found_by_soname(view) if self.links else set()
        violations: list[Violation] = []
        for library in libraries:
            soname = view.summaries[library].soname
            if soname and view.collected[library] not in found_by_soname:
                violations += self._misnamed(library, soname)
        return violations

    def _misnamed(self, library: Binary, soname: str) -> Iterator[Violation]:
        evidence = ("no link or copy has that name either",) if self.links else ()
        # Where only links are in the bundle, they stand for the file.
        files = [entry for entry in library.names if entry.type == "file"] or library.names
        for entry in files:
            if entry.name != soname:
                yield Violation(
                    subject=soname,
                    operator="soname",
                    problem="is not named like its SONAME",
                    evidence=evidence,
                    location=entry.location,
                )


def _found_by_soname(view: BundleView) -> set[bytes]:
    """The digests of the libraries that have their SONAME among their working names."""
    faults = link_faults(view.bundle, view.companions)
    digests = set()
    for binary in view.bundle.binaries:
        if binary not in view.summaries:
            continue
        for entry in binary.names:
            is_broken = entry in faults and not faults[entry].may_work
            if entry.name == view.summaries[binary].soname and not is_broken:
                digests.add(view.collected[binary])
    return digests
