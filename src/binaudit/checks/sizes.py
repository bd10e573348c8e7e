"""How large files and bundles are, and how they are stored."""

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import PowerOfTwo, Size
from binaudit.model.summary import ALL_KINDS
from binaudit.model.units import show_size
from binaudit.names.paths import parents

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


def _too_large(size: int, limit: int, parts: list[tuple[int, str]], count: int) -> list[Violation]:
    if size <= limit:
        return []
    sizes = [
        show_size(n) if show_size(size) != show_size(limit) else f"{n} bytes" for n in (size, limit)
    ]
    largest = ", ".join(f"{name} {show_size(part)}" for part, name in heapq.nlargest(count, parts))
    detail = f"{sizes[0]}, and the limit is {sizes[1]}" + (
        f"; largest: {largest}" if largest else ""
    )
    return [Violation("size", "max", "is too large", detail, value=size)]


class FileSize(FileCheck):
    """Fails a file that is larger than `max`, and lists its largest sections."""

    key = "size"
    kinds = ALL_KINDS
    fix = "Strip it, link with -Wl,--gc-sections, or build device code for fewer targets."
    example = "{max: 50MiB}"

    max: Size = Field(description="The largest size allowed.")

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        return _too_large(
            facts.size, self.max, [(s.size, s.name) for s in facts.headers.sections if s.in_file], 3
        )


class BundleSize(BundleCheck):
    """Fails a bundle that, as stored, is larger than `max`, and lists its ten largest members.

    With `files` or `exclude`, the selected members are summed.
    """

    key = "bundle_size"
    reads_binaries: ClassVar[bool] = False
    fix = "Strip or leave out the largest members."
    example = "{max: 300MiB}"

    max: Size = Field(description="The largest size allowed.")

    def check_bundle(self, view: BundleView) -> Outcome:
        archives = {
            f"{entry.old_location}!" for entry in view.entries
        }  # whose size includes their members'
        members = [
            (e.stored_size, e.old_inner)
            for e in view.entries
            if e.stored_size and archives.isdisjoint(parents(e.old_location))
        ]
        whole = len(view.entries) == len(view.bundle.entries)
        size = view.bundle.stored_size if whole else sum(size for size, _ in members)
        return _too_large(size, self.max, members, 10)


class ZipAlignment(BundleCheck):
    """Fails an ELF member of a zip archive that is stored uncompressed at an offset that cannot be mapped.

    Android loads such libraries straight from the APK.
    """

    key = "zip_alignment"
    fix = "Run zipalign -P 16 on the archive."
    example = "{multiple_of: 16KiB}"

    multiple_of: PowerOfTwo = Field(description="The page size.")

    def check_bundle(self, view: BundleView) -> Outcome:
        members = [entry for entry in view.entries if entry.binary and entry.zip_offset is not None]
        if not members:
            return None
        return [
            Violation(
                self.key,
                "multiple_of",
                "cannot be mapped from its archive",
                f"it starts at byte {entry.zip_offset}, which is no multiple of {show_size(self.multiple_of)}",
                path=entry.location,
            )
            for entry in members
            if not entry.zip_compressed and (entry.zip_offset or 0) % self.multiple_of
        ]
