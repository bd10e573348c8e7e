"""How large a file is, or some of its sections."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from binaudit.checks.framework.advice import NO_SECTION_HEADERS
from binaudit.checks.framework.check import Check, FileCheck, Notice, Outcome, Violation
from binaudit.checks.framework.options import NamePatterns
from binaudit.checks.framework.options import Size as ByteCount
from binaudit.checks.framework.sizes import Part, excess
from binaudit.elf.bare_device_code import CUDA_SECTION, HIP_SECTION
from binaudit.elf.compressed import plain_name
from binaudit.elf.facts import Facts
from binaudit.gpu.kernels import all_kernels
from binaudit.model.items import Evidence, Item
from binaudit.model.summary import ALL_KINDS
from binaudit.model.units import listed, show_size
from binaudit.names.mangling import short_kernel_name
from binaudit.patterns import PatternSet

_SECTIONS_SHOWN = 3
_KERNELS_SHOWN = 3


class Size(FileCheck):
    """Fails a file that is larger than `max`, and lists its largest sections and kernels.

    With `sections`, the sum of those that match takes the place of the file's size. Each counts as
    `readelf -S` shows it: `.bss` by its size in memory, and a compressed one as it is stored.
    """

    key = "size"
    kinds = ALL_KINDS
    fix = "Strip it, link with -Wl,--gc-sections, or build device code for fewer targets."
    example = "{max: 50MiB}"

    max: ByteCount = Field(description="The largest size allowed, in bytes or as `50MiB`.")
    sections: NamePatterns | None = Field(None, description="Measure these sections, not the file.")

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if self.sections is not None:
            return self._check_sections(facts, self.sections)
        if facts.size <= self.max:
            return []
        sections = [section for section in facts.headers.sections if section.in_file]
        parts = [Part(size=section.size, name=section.name) for section in sections]
        return [self._too_large(facts, facts.size, parts, problem="is too large")]

    def _check_sections(self, facts: Facts, patterns: PatternSet) -> Outcome:
        if not facts.headers.sections:
            return [_unmeasured(*NO_SECTION_HEADERS)]
        parts = []
        names = []
        for section in facts.headers.sections:
            spellings = [Item(section.name), Item(plain_name(section))]
            if section.type != "NULL" and any(map(patterns.matches, spellings)):
                parts.append(Part(size=section.size, name=section.name))
                names += spellings
        unmatched = listed([pattern.text for pattern in patterns.unmatched(names)])
        if not parts:
            advice = "if that is as it should be, skip such files with when: {sections: ...}"
            return [_unmeasured(f"no section matches {unmatched}", advice)]

        outcome: list[Violation | Notice] = []
        total = sum(part.size for part in parts)
        if total > self.max:
            problem = "has sections that are too large"
            outcome.append(self._too_large(facts, total, parts, problem=problem))
        if unmatched:
            outcome.append(Notice(message=f"has no section that matches {unmatched}"))
        return outcome

    def _too_large(
        self, facts: Facts, size: int, parts: Sequence[Part], *, problem: str
    ) -> Violation:
        evidence = excess(size, self.max, parts, shown=_SECTIONS_SHOWN)
        if self.sections is None or any(part.name in (CUDA_SECTION, HIP_SECTION) for part in parts):
            evidence += _largest_kernels(facts)
        return Violation(
            subject="size",
            subject_is_label=True,
            operator="max",
            problem=problem,
            evidence=evidence,
            value=size,
        )


def _largest_kernels(facts: Facts) -> Evidence:
    """The instances of a template count together."""
    if facts.kind in ("debug", "core"):
        return ()
    sizes: Counter[str] = Counter()
    for name, size in all_kernels(facts).sizes.items():
        sizes[short_kernel_name(name)] += size
    ranked = sizes.most_common(_KERNELS_SHOWN)
    largest = [f"{name} {show_size(size)}" for name, size in ranked if size]
    return (f"largest kernels, uncompressed: {', '.join(largest)}",) if largest else ()


def _unmeasured(*evidence: str) -> Violation:
    return Violation(
        subject="size",
        subject_is_label=True,
        operator="max",
        problem="cannot be measured",
        evidence=evidence,
        status="unknown",
    )
