"""How large files and bundles are, and how they are stored."""

import heapq
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from pydantic import Field

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    Check,
    FileCheck,
    Notice,
    Outcome,
    Violation,
)
from binaudit.checks.framework.options import NamePatterns, PowerOfTwo, Size
from binaudit.elf.facts import Facts
from binaudit.inputs.model import BundlePath
from binaudit.model.items import Evidence, Item
from binaudit.model.location import InnerPath
from binaudit.model.summary import ALL_KINDS
from binaudit.model.units import show_size, some
from binaudit.patterns import PatternSet

_SECTIONS_SHOWN = 3
_MEMBERS_SHOWN = 10


class _Part(NamedTuple):
    """A section or a member. Parts sort by size, and then by name."""

    size: int
    name: str


def _excess(size: int, limit: int, largest: Sequence[_Part]) -> Evidence:
    comparison = f"{show_size(size)}, and the limit is {show_size(limit)}"
    if show_size(size) == show_size(limit):
        comparison = f"{size} bytes, and the limit is {limit} bytes"
    if not largest:
        return (comparison,)
    parts = ", ".join(f"{part.name} {show_size(part.size)}" for part in largest)
    return (comparison, f"largest: {parts}")


class FileSize(FileCheck):
    """Fails a file that is larger than `max`, and lists its largest sections.

    With `sections`, the sum of those that match takes the place of the file's size. Each counts as
    `readelf -S` shows it: `.bss` by its size in memory, and a compressed one as it is stored.
    """

    key = "size"
    kinds = ALL_KINDS
    fix = "Strip it, link with -Wl,--gc-sections, or build device code for fewer targets."
    example = "{max: 50MiB}"

    max: Size = Field(description="The largest size allowed.")
    sections: NamePatterns | None = Field(None, description="Sum the sections that match.")

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if self.sections is not None:
            return self._check_sections(facts, self.sections)
        if facts.size <= self.max:
            return []
        sections = [section for section in facts.headers.sections if section.in_file]
        parts = [_Part(size=section.size, name=section.name) for section in sections]
        return [self._too_large(facts.size, parts, problem="is too large")]

    def _check_sections(self, facts: Facts, patterns: PatternSet) -> Outcome:
        from binaudit.elf.compressed import plain_name  # reading a policy must not wait for this

        if not facts.headers.sections:
            return [
                _unmeasured("the file has no section headers", "check it before they are removed")
            ]
        parts = []
        names = []
        for section in facts.headers.sections:
            spellings = [Item(section.name), Item(plain_name(section))]
            if section.type != "NULL" and any(map(patterns.matches, spellings)):
                parts.append(_Part(size=section.size, name=section.name))
                names += spellings
        unmatched = some([pattern.text for pattern in patterns.unmatched(names)])
        if not parts:
            advice = "if that is as it should be, skip such files with when: {sections: ...}"
            return [_unmeasured(f"no section matches {unmatched}", advice)]

        outcome: list[Violation | Notice] = []
        total = sum(part.size for part in parts)
        if total > self.max:
            outcome.append(self._too_large(total, parts, problem="has sections that are too large"))
        if unmatched:
            outcome.append(Notice(message=f"has no section that matches {unmatched}"))
        return outcome

    def _too_large(self, size: int, parts: Sequence[_Part], *, problem: str) -> Violation:
        return Violation(
            subject="size",
            subject_is_label=True,
            operator="max",
            problem=problem,
            evidence=_excess(size, self.max, heapq.nlargest(_SECTIONS_SHOWN, parts)),
            value=size,
        )


def _unmeasured(*evidence: str) -> Violation:
    return Violation(
        subject="size",
        subject_is_label=True,
        operator="max",
        problem="cannot be measured",
        evidence=evidence,
        status="unknown",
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
        members = _outermost_members(view.entries)
        if len(view.entries) == len(view.bundle.entries):
            size = view.bundle.stored_size
        else:
            size = sum(member.size for member in members)
        if size <= self.max:
            return []
        violation = Violation(
            subject="size",
            operator="max",
            problem="is too large",
            evidence=_excess(size, self.max, heapq.nlargest(_MEMBERS_SHOWN, members)),
            value=size,
        )
        return [violation]


def _outermost_members(entries: Sequence[BundlePath]) -> list[_Part]:
    """Leaves out what lies in one of the entries, since an archive's size includes its members'."""
    selected = {entry.inner for entry in entries}
    members = []
    for entry in entries:
        if entry.stored_size and not _lies_in_any(entry.inner, selected):
            members.append(_Part(size=entry.stored_size, name=str(entry.inner)))
    return members


def _lies_in_any(inner: InnerPath, archives: set[InnerPath]) -> bool:
    while len(inner.layers) > 1:
        inner = inner.archive
        if inner in archives:
            return True
    return False


class ZipAlignment(BundleCheck):
    """Fails an ELF member of a zip archive that is stored uncompressed at an offset that cannot be
    mapped.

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
        return [self._violation(entry) for entry in members if self._is_misaligned(entry)]

    def _is_misaligned(self, entry: BundlePath) -> bool:
        if entry.zip_compressed or entry.zip_offset is None:
            return False
        return entry.zip_offset % self.multiple_of != 0

    def _violation(self, entry: BundlePath) -> Violation:
        page = show_size(self.multiple_of)
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="multiple_of",
            problem="cannot be mapped from its archive",
            evidence=(f"it starts at byte {entry.zip_offset}, which is no multiple of {page}",),
            location=entry.location,
        )
