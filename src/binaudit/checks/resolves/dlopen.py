"""`resolves: {dlopen}`: the names that a file opens at run time must be found too."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from binaudit.checks.framework.check import BundleView, Violation
from binaudit.checks.resolves.idle import idle_patterns
from binaudit.code.dlopen import opened
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.model.items import Evidence, Item
from binaudit.model.summary import OpenedLibrary
from binaudit.patterns import PatternSet


@dataclass(frozen=True, kw_only=True)
class Opener:
    """What `resolves` reads from a file when it has the option."""

    libraries: tuple[OpenedLibrary, ...]  # those that the option selects
    gap: Evidence
    rest: Any  # what it reads without the option


def read_opener(facts: Facts, wanted: PatternSet, *, rest: Any) -> Opener:
    libraries = []
    for library in opened(facts).libraries:
        if any(map(wanted.matches_name, library.names)):
            libraries.append(library)
    return Opener(libraries=tuple(libraries), gap=opened(facts).gap, rest=rest)


def with_opened_names(view: BundleView) -> BundleView:
    """Moves the names into the summaries, where the loader sees them."""
    summaries = dict(view.summaries)
    collected = {}
    for binary, opener in view.collected.items():
        collected[binary] = opener.rest if opener else None
        if opener:
            summaries[binary] = replace(summaries[binary], opened=opener.libraries)
    return replace(view, summaries=summaries, collected=collected)


def not_followed(
    view: BundleView, wanted: PatternSet, *, excepted: PatternSet
) -> Iterator[Violation]:
    """What the option asks for and no process shows."""
    openers: Mapping[Binary, Opener | None] = view.collected
    held: list[Item] = []
    for binary in view.selected:
        opener = openers.get(binary)
        if opener is None:
            continue
        if opener.gap:
            yield _unknown("dlopen", binary, opener.gap)
        names = [name for library in opener.libraries for name in library.names]
        held += map(Item, names)
        if view.summaries[binary].kind != "static-executable":
            continue
        for name in names:
            if not excepted.matches_name(name):
                yield _unknown(name, binary, ("a static program's search is not modelled",))
    yield from idle_patterns("dlopen", wanted, held)


def _unknown(subject: str, binary: Binary, why: Evidence) -> Violation:
    return Violation(
        subject=subject,
        operator="dlopen",
        problem="opens libraries that cannot be followed",
        evidence=why,
        status="unknown",
        location=binary.location,
    )
