"""Narrows a list of symbols to those that lie in some sections."""

from collections.abc import Sequence
from dataclasses import replace

from binaudit.checks.framework.advice import NO_SECTION_HEADERS
from binaudit.elf.tables.headers import Section
from binaudit.model.items import Evidence, Listing
from binaudit.patterns import PatternSet

# Numbers that stand for no section, under readelf's names.
_NO_SECTION = {0: "UND", 0xFFF1: "ABS", 0xFFF2: "COM"}
_FIRST_RESERVED = 0xFF00
_SEE_OTHER_TABLE = 0xFFFF


def section_names(sections: Sequence[Section]) -> dict[int, str]:
    """By the number that a symbol gives."""
    names = {number: section.name for number, section in enumerate(sections[:_FIRST_RESERVED])}
    return names | _NO_SECTION


def in_sections(
    listing: Listing, sections: Sequence[Section], *, only: PatternSet | None, never: PatternSet
) -> Listing:
    names = section_names(sections)
    kept = set()
    for number, name in names.items():
        is_selected = only is None or only.matches_name(name)
        if is_selected and not never.matches_name(name):
            kept.add(number)
    certain = []
    gap = listing.gap if sections else NO_SECTION_HEADERS
    for item in listing.certain:
        if item.section in kept:
            certain.append(item)
        elif item.section not in names and not gap:
            gap = _why_unplaced(item.section)
    return replace(listing, certain=certain, gap=gap)


def _why_unplaced(number: int) -> Evidence:
    if number == _SEE_OTHER_TABLE:
        return "the file has more sections than a symbol can number", "check the linked file"
    return (f"a symbol lies in section {number}, which the file does not have",)
