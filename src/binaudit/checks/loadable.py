"""What makes a loader refuse a file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from binaudit.checks.framework.check import Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import PowerOfTwo, Size
from binaudit.elf.tables.headers import PAGE
from binaudit.model.summary import is_loader
from binaudit.model.units import show_size, some

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


def _refused(subject: str, detail: str, fix: str) -> Violation:
    return Violation(subject, "load", "will not load, for {n} reason{s}", f"{detail}; fix: {fix}")


class Loadable(FileCheck):
    """Fails what a loader refuses: `alignment` (a segment's offset and address disagree), `version_needs` (the version
    table names a library that is not in DT_NEEDED), and against the limits given `page_size`, `isa` and `static_tls`.
    """

    key = "loadable"
    fix = "Relink or re-edit the file as each line says."
    example = "{page_size: 16KiB, max_isa: x86-64-v2}"

    page_size: PowerOfTwo | None = Field(None, description="The largest page size that must work.")
    max_isa: Literal["x86-64", "x86-64-v1", "x86-64-v2", "x86-64-v3", "x86-64-v4"] | None = Field(
        None, description="The highest x86-64 level that a file may be marked as needing."
    )
    max_static_tls: Size | None = Field(
        None, description="The most initial-exec thread-local storage in a library."
    )

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        return [*self._structure(facts), *self._limits(facts)]

    def _structure(self, facts: "Facts") -> Iterator[Violation]:
        # glibc before 2.35 tests against the segment's own alignment, and later ones against the page.
        skewed = [
            load for load in facts.headers.loads if not load.is_aligned_to(max(PAGE, load.align))
        ]
        if facts.kind == "static-executable":  # the kernel maps it, and minds only the page
            skewed = [load for load in skewed if load.file_size and not load.is_aligned_to(PAGE)]
        for load in skewed[:1]:
            detail = f"a segment's offset {load.offset:#x} and address {load.address:#x} disagree"
            detail += f" modulo {max(PAGE, load.align):#x}"
            yield _refused(
                "alignment", detail, "strip before patchelf, not after, and use a current patchelf"
            )
        versioned = {version.library for version in facts.version_needs}
        if orphans := sorted(name for name in versioned - set(facts.needed) if not is_loader(name)):
            detail = f"it needs versions from {some(orphans)}, which is not in DT_NEEDED"
            yield _refused(
                "version_needs", detail, f"patchelf --add-needed {orphans[0]}, or relink without it"
            )

    def _limits(self, facts: "Facts") -> Iterator[Violation]:
        if (page := self.page_size) and (
            small := [
                load
                for load in facts.headers.loads
                if load.align < page or not load.is_aligned_to(page)
            ]
        ):
            detail = (
                f"the segment at {small[0].address:#x} is not aligned for {show_size(page)} pages"
            )
            yield _refused("page_size", detail, f"-Wl,-z,max-page-size={page}")
        if self.max_isa and facts.machine == "x86_64":
            allowed = int(self.max_isa.partition("-v")[2] or 1)
            if facts.isa_level > allowed:
                detail = f"it is marked as needing x86-64-v{facts.isa_level}"
                yield _refused(
                    "isa", detail, f"-march={self.max_isa.removesuffix('-v1')} for every object"
                )
            elif facts.notes.gap and not facts.notes.properties:
                yield Violation("isa", "load", "may not load", facts.notes.gap, "unknown")
        limit = self.max_static_tls
        if (
            limit is not None
            and facts.kind == "library"
            and (size := facts.static_tls_size) > limit
        ):
            detail = f"dlopen must find {show_size(size)} of static TLS for it, and the limit is {show_size(limit)}"
            yield _refused("static_tls", detail, "-ftls-model=global-dynamic")
