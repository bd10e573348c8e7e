"""What makes a loader refuse a file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from binaudit.checks.framework.check import Check, FileCheck, Outcome, Violation
from binaudit.checks.framework.options import PowerOfTwo, Size
from binaudit.elf.tables.headers import PAGE
from binaudit.model.summary import is_loader
from binaudit.model.units import show_size, some

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


def _refused(subject: str, *, cause: str, fix: str) -> Violation:
    return Violation(
        subject=subject,
        operator="load",
        problem="will not load, for {n} reason{s}",
        evidence=(cause, f"fix: {fix}"),
    )


def _alignment(facts: "Facts") -> Iterator[Violation]:
    for load in facts.headers.loads:
        # glibc before 2.35 tests against the segment's own alignment, later ones against the page.
        alignment = max(PAGE, load.align)
        if load.is_aligned_to(alignment):
            continue
        # The kernel maps a static program, and minds only the page.
        kernel_accepts = not load.file_size or load.is_aligned_to(PAGE)
        if facts.kind == "static-executable" and kernel_accepts:
            continue
        yield _refused(
            "alignment",
            cause=(
                f"a segment's offset {load.offset:#x} and address {load.address:#x} "
                f"disagree modulo {alignment:#x}"
            ),
            fix="strip before patchelf, not after, and use a current patchelf",
        )
        return


def _version_needs(facts: "Facts") -> Iterator[Violation]:
    versioned = {version.library for version in facts.version_needs}
    not_needed = sorted(name for name in versioned - set(facts.needed) if not is_loader(name))
    if not_needed:
        yield _refused(
            "version_needs",
            cause=f"it needs versions from {some(not_needed)}, which is not in DT_NEEDED",
            fix=f"patchelf --add-needed {not_needed[0]}, or relink without it",
        )


class Loadable(FileCheck):
    """Fails what a loader refuses: `alignment` (a segment's offset and address disagree),
    `version_needs` (the version table names a library that is not in DT_NEEDED), and against the
    limits given `page_size`, `isa` and `static_tls`.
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
        return [
            *_alignment(facts),
            *_version_needs(facts),
            *self._page_size(facts),
            *self._isa(facts),
            *self._static_tls(facts),
        ]

    def _page_size(self, facts: "Facts") -> Iterator[Violation]:
        page = self.page_size
        if page is None:
            return
        for load in facts.headers.loads:
            if load.align >= page and load.is_aligned_to(page):
                continue
            pages = f"{show_size(page)} pages"
            yield _refused(
                "page_size",
                cause=f"the segment at {load.address:#x} is not aligned for {pages}",
                fix=f"-Wl,-z,max-page-size={page}",
            )
            return

    def _isa(self, facts: "Facts") -> Iterator[Violation]:
        if self.max_isa is None or facts.machine != "x86_64":
            return
        allowed_level = int(self.max_isa.partition("-v")[2] or 1)
        if facts.isa_level > allowed_level:
            yield _refused(
                "isa",
                cause=f"it is marked as needing x86-64-v{facts.isa_level}",
                fix=f"-march={self.max_isa.removesuffix('-v1')} for every object",
            )
        elif facts.notes.gap and not facts.notes.properties:
            yield Violation(
                subject="isa",
                operator="load",
                problem="may not load",
                evidence=facts.notes.gap,
                status="unknown",
            )

    def _static_tls(self, facts: "Facts") -> Iterator[Violation]:
        if self.max_static_tls is None or facts.kind != "library":
            return
        size = facts.static_tls_size
        if size > self.max_static_tls:
            yield _refused(
                "static_tls",
                cause=(
                    f"dlopen must find {show_size(size)} of static TLS for it, "
                    f"and the limit is {show_size(self.max_static_tls)}"
                ),
                fix="-ftls-model=global-dynamic",
            )
