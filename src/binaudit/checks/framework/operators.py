"""What each operator on a list finds. Where a list is known only in part, so is the answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from binaudit.checks.framework.check import Violation
from binaudit.checks.framework.file_list import Wording
from binaudit.model.findings import Lead
from binaudit.model.items import Evidence, Item
from binaudit.model.units import listed
from binaudit.patterns import Pattern, PatternSet

DENY = "deny"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The items of one list that an operator looks at."""

    key: str  # the name of the list
    wording: Wording
    certain: list[Item]
    possible: list[Item]
    gap: Evidence  # why there may be more

    def where(self, test: Callable[[Item], bool]) -> "Selection":
        certain, possible = list(filter(test, self.certain)), list(filter(test, self.possible))
        return replace(self, certain=certain, possible=possible)

    def without(self, patterns: PatternSet) -> "Selection":
        return self.where(lambda item: not patterns.matches(item)) if patterns else self


def deny(selection: Selection, patterns: PatternSet) -> Iterator[Violation]:
    if patterns:
        yield from _forbidden(selection.where(patterns.matches), DENY, adjective="denied")


def allow(selection: Selection, patterns: PatternSet) -> Iterator[Violation]:
    return _forbidden(selection.without(patterns), "allow", adjective="unexpected")


def _forbidden(selection: Selection, operator: str, *, adjective: str) -> Iterator[Violation]:
    things = f"{{n}} {adjective} {selection.wording.noun}"
    problem = f"{selection.wording.verb} {things}"
    for item in selection.certain:
        yield Violation(
            subject=item.name,
            operator=operator,
            problem=problem,
            evidence=item.evidence,
            version=item.version,
            lead=_lead(item),
            location=item.location,
        )
    for item in selection.possible:
        yield Violation(
            subject=item.name,
            operator=operator,
            problem=f"cannot be cleared of {things}",
            evidence=item.evidence,
            status="unknown",
        )
    if selection.gap:
        yield _incomplete(selection, operator)


def _lead(item: Item) -> Lead | None:
    if item.sites:
        return Lead(sites=item.sites)
    return Lead(symbols=(item.name,)) if item.binding else None  # only a symbol has one


def require(selection: Selection, patterns: PatternSet, *, quote_list: bool) -> Iterator[Violation]:
    """With `quote_list`, a failure says what the list holds instead."""
    if not patterns:
        return
    # A link that leads nowhere ships a name, but no library.
    present = [item for item in selection.certain if item.defined or not item.location]
    contents = _quoted(selection.certain) if quote_list else ()
    for pattern in patterns.unmatched(present):
        doubt = _why_it_may_be_there(selection, pattern)
        yield lacking(pattern.text, selection.wording.noun, doubt or contents, is_certain=not doubt)


def lacking(name: str, noun: str, evidence: Evidence, *, is_certain: bool) -> Violation:
    verb = "lacks" if is_certain else "may lack"
    return Violation(
        subject=name,
        operator="require",
        problem=f"{verb} {{n}} required {noun}",
        evidence=evidence,
        status="fail" if is_certain else "unknown",
    )


def _quoted(items: list[Item]) -> Evidence:
    names = [item.name or "(empty)" for item in items]
    return (f"it has {listed(names) or 'none'}",)


def _why_it_may_be_there(selection: Selection, pattern: Pattern) -> Evidence:
    for item in selection.possible:
        if pattern.matches(item):
            return item.evidence
    return selection.gap


def count(
    selection: Selection, *, fewest: int, most: int | None, of: PatternSet | None
) -> Iterator[Violation]:
    if of is not None:
        selection = selection.where(of.matches)
    if selection.possible and not selection.gap:
        selection = replace(selection, gap=selection.possible[0].evidence)
    number = len({item.identity or item.name for item in selection.certain})
    counted = f"{number} that match {listed(of.texts)}" if of else str(number)
    wording = selection.wording
    out_of_range = partial(Violation, subject="count", subject_is_label=True, value=number)

    if most is not None and number > most:
        yield out_of_range(
            operator="max",
            problem=f"{wording.verb} too many {wording.plural}",
            evidence=(f"{counted}, and at most {most} are allowed",),
        )
    if number < fewest and not selection.gap:
        yield out_of_range(
            operator="min",
            problem=f"{wording.verb} too few {wording.plural}",
            evidence=(f"{counted}, and at least {fewest} are required",),
            lower_is_worse=True,
        )
    more_would_matter = most is not None or number < fewest
    if selection.gap and more_would_matter:
        yield _incomplete(selection, "max")


def order(selection: Selection, patterns: PatternSet) -> Iterator[Violation]:
    if not patterns:
        return
    highest_rank = -1
    highest_name = ""
    for item in selection.certain:
        rank = patterns.rank(item)
        if rank is None:
            continue
        if rank > highest_rank:
            highest_rank = rank
            highest_name = item.name
        elif rank < highest_rank:
            yield Violation(
                subject=item.name,
                operator="order",
                problem=f"{selection.wording.verb} {{n}} misplaced {selection.wording.noun}",
                evidence=(f"it must come before {highest_name}",),
                location=item.location,
            )
    if selection.gap:
        yield _incomplete(selection, "order")


def _incomplete(selection: Selection, operator: str) -> Violation:
    return Violation(
        subject=selection.key,
        subject_is_label=True,
        operator=operator,
        problem=f"cannot be checked in full for {selection.key}",
        evidence=selection.gap,
        status="unknown",
        moot_if_failed=True,
    )
