"""What each operator on a list finds. Where a list is known only in part, so is the answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.checks.framework.check import Violation
from binaudit.checks.framework.file_list import Wording
from binaudit.model.items import Evidence, Item
from binaudit.model.units import some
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


def deny(selection: Selection, patterns: PatternSet) -> Iterator[Violation]:
    if not patterns:
        return iter(())
    return _forbidden(
        selection,
        operator=DENY,
        adjective="denied",
        certain=[item for item in selection.certain if patterns.matches(item)],
        possible=[item for item in selection.possible if patterns.matches(item)],
    )


def allow(selection: Selection, patterns: PatternSet) -> Iterator[Violation]:
    return _forbidden(
        selection,
        operator="allow",
        adjective="unexpected",
        certain=[item for item in selection.certain if not patterns.matches(item)],
        possible=[item for item in selection.possible if not patterns.matches(item)],
    )


def _forbidden(
    selection: Selection,
    *,
    operator: str,
    adjective: str,
    certain: list[Item],
    possible: list[Item],
) -> Iterator[Violation]:
    things = f"{{n}} {adjective} {selection.wording.noun}"
    problem = f"{selection.wording.verb} {things}"
    for item in certain:
        yield Violation(
            subject=item.name,
            operator=operator,
            problem=problem,
            evidence=item.evidence,
            version=item.version,
            location=item.location,
        )
    for item in possible:
        yield Violation(
            subject=item.name,
            operator=operator,
            problem=f"cannot be cleared of {things}",
            evidence=item.evidence,
            status="unknown",
        )
    if selection.gap:
        yield _incomplete(selection, operator)


def require(selection: Selection, patterns: PatternSet, *, quote_list: bool) -> Iterator[Violation]:
    """With `quote_list`, a failure says what the list holds instead."""
    if not patterns:
        return
    # A link that leads nowhere ships a name, but no library.
    present = [item for item in selection.certain if item.defined or not item.location]
    things = f"{{n}} required {selection.wording.noun}"
    contents = _quoted(selection.certain) if quote_list else ()
    for pattern in patterns.unmatched(present):
        doubt = _why_it_may_be_there(selection, pattern)
        if doubt:
            yield Violation(
                subject=pattern.text,
                operator="require",
                problem=f"may lack {things}",
                evidence=doubt,
                status="unknown",
            )
        else:
            yield Violation(
                subject=pattern.text,
                operator="require",
                problem=f"lacks {things}",
                evidence=contents,
            )


def _quoted(items: list[Item]) -> Evidence:
    names = [item.name or "(empty)" for item in items]
    return (f"it has {some(names) or 'none'}",)


def _why_it_may_be_there(selection: Selection, pattern: Pattern) -> Evidence:
    for item in selection.possible:
        if pattern.matches(item):
            return item.evidence
    return selection.gap


def count(
    selection: Selection, *, fewest: int, most: int | None, of: PatternSet | None
) -> Iterator[Violation]:
    items = selection.certain
    if of is not None:
        items = [item for item in items if of.matches(item)]
    number = len({item.identity or item.name for item in items})
    counted = f"{number} that match {some(of.texts)}" if of else str(number)
    wording = selection.wording

    if most is not None and number > most:
        yield Violation(
            subject="count",
            subject_is_label=True,
            operator="max",
            problem=f"{wording.verb} too many {wording.plural}",
            evidence=(f"{counted}, and at most {most} are allowed",),
            value=number,
        )
    if number < fewest and not selection.gap:
        yield Violation(
            subject="count",
            subject_is_label=True,
            operator="min",
            problem=f"{wording.verb} too few {wording.plural}",
            evidence=(f"{counted}, and at least {fewest} are required",),
            value=number,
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
