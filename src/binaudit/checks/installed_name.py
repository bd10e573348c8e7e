"""Whether a library is installed under the name by which the loader will look for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.link_faults import broken_links
from binaudit.checks.framework.options import Flag
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.model.location import InnerPath


class InstalledName(BundleCheck):
    """Fails a library that is not shipped under its SONAME, the name that programs linked against
    it ask for. A library with no SONAME passes.
    """

    key = "installed_name"
    fix = "Install it under its SONAME, or link it with -Wl,-soname,FILE_NAME."
    example = "{links: false}"

    links: Flag = Field(
        True, description="Accept a link or identical copy beside it that has the SONAME as name."
    )

    def collect(self, facts: Facts, names: Sequence[str]) -> bytes | None:
        """A wheel cannot hold links, so it has copies in their place."""
        if self.links and facts.soname:
            return facts.digest
        return None

    def check_bundle(self, view: BundleView) -> Outcome:
        judged = [binary for binary in view.selected if binary.judged]
        libraries = [binary for binary in judged if view.summaries[binary].kind == "library"]
        if not libraries:
            return None
        found_by_soname = _found_by_soname(view) if self.links else {}
        violations: list[Violation] = []
        for library in libraries:
            soname = view.summaries[library].soname
            if soname:
                directories = found_by_soname.get(view.collected[library], set())
                violations += self._misnamed(library, soname, found_in=directories)
        return violations

    def _misnamed(
        self, library: Binary, soname: str, *, found_in: set[InnerPath]
    ) -> Iterator[Violation]:
        evidence = ("no link or copy beside it has that name either",) if self.links else ()
        for entry in library.places:
            if entry.name != soname and entry.inner.directory not in found_in:
                yield Violation(
                    subject=soname,
                    operator="soname",
                    problem="is not named like its SONAME",
                    evidence=evidence,
                    location=entry.location,
                )


def _found_by_soname(view: BundleView) -> dict[bytes, set[InnerPath]]:
    """For the digest of each library, the directories in which its SONAME leads to it."""
    broken = broken_links(view)
    directories = defaultdict(set)
    for binary in view.bundle.binaries:
        if binary not in view.summaries:
            continue
        for entry in binary.names:
            if entry.name == view.summaries[binary].soname and entry not in broken:
                directories[view.collected[binary]].add(entry.inner.directory)
    return directories
