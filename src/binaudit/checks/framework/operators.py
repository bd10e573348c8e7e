"""The operators that every list of names shares. Where a list is known only in part, so is the answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import Check
from binaudit.checks.framework.legacy import Violation
from binaudit.checks.framework.options import Options, Patterns, Whole
from binaudit.checks.framework.subject import Wording
from binaudit.model.items import Item, Listing
from binaudit.model.units import some
from binaudit.patterns import NO_PATTERNS, Domain, PatternSet

_LONG_LISTS = (Domain.SYMBOL, Domain.CONTENTS)  # too long to quote in a message


class Count(Options):
    min: Whole = Field(0, description="The fewest items.")
    max: Whole | None = Field(None, description="The most items.")
    of: Patterns | None = Field(None, description="Count only the items that match.")

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        if (self.max is None and not self.min) or (self.of is not None and not self.of):
            raise ValueError("this count has nothing to check; give 'max', or a 'min' above 0")
        if self.max is not None and self.min > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass")
        return self


class SearchCheck(Check):
    """The operators that need only the items that their patterns match."""

    domain: ClassVar[Domain]
    wording: ClassVar[Wording]

    deny: Patterns = Field(NO_PATTERNS, description="Fail each item that matches.")
    require: Patterns = Field(NO_PATTERNS, description="Fail each pattern that no item matches.")
    except_: Patterns = Field(
        NO_PATTERNS, alias="except", description="Set these aside before all but `require`."
    )

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.wanted() and self.wanted() is not None:
            operators = [name for name in type(self).model_fields if name in _OPERATORS]
            raise ValueError(
                f"'{self.key}' has nothing to check; give it one of: {', '.join(operators)}"
            )
        return self

    def wanted(self) -> PatternSet | None:
        """Patterns that match every item that matters; None if all do."""
        return self.deny + self.require

    def _item_filter(self) -> Callable[[Item], bool]:
        """Only the items that can change the answer are kept in memory."""
        wanted = self.wanted()
        return (lambda _: True) if wanted is None else wanted.matches

    def admits(self, item: Item) -> bool:
        return True

    def judge(self, listing: Listing) -> list[Violation]:
        matters = self._item_filter()
        certain, possible = (
            [item for item in items if matters(item) and self.admits(item)]
            for items in (listing.certain, listing.possible)
        )
        kept, doubtful = (
            [item for item in items if not self.except_.matches(item)]
            for items in (certain, possible)
        )
        found = [
            *self._require(self.require, "require", certain, possible, listing.gap),
            *self._limit(self.deny, True, "deny", kept, doubtful, listing.gap),
            *self._judge_more(certain, possible, kept, doubtful, listing.gap),
        ]
        unique: dict[object, Violation] = {}
        for violation in found:
            unique.setdefault((violation.subject, violation.operator, violation.path), violation)
        return list(unique.values())

    def _judge_more(
        self,
        certain: list[Item],
        possible: list[Item],
        kept: list[Item],
        doubtful: list[Item],
        gap: str,
    ) -> Iterable[Violation]:
        return ()

    def _limit(
        self,
        patterns: PatternSet,
        denies: bool,
        operator: str,
        certain: list[Item],
        possible: list[Item],
        gap: str = "",
    ) -> Iterator[Violation]:
        if denies and not patterns:
            return
        verb, noun = self.wording.verb, self.wording.noun
        what = f"{{n}} {'denied' if denies else 'unexpected'} {noun}"
        for item in certain:
            if patterns.matches(item) == denies:
                yield Violation(
                    item.name,
                    operator,
                    f"{verb} {what}",
                    "; ".join(item.evidence),
                    version=item.version,
                    path=item.location,
                )
        for item in possible:
            if patterns.matches(item) == denies:
                yield Violation(
                    item.name,
                    operator,
                    f"cannot be cleared of {what}",
                    "; ".join(item.evidence),
                    "unknown",
                )
        if gap:
            yield self._unseen(operator, gap)

    def _unseen(self, operator: str, gap: str) -> Violation:
        problem = f"cannot be checked in full for {self.key}"
        return Violation(self.key, operator, problem, gap, "unknown", moot_if_failed=True)

    def _require(
        self,
        patterns: PatternSet,
        operator: str,
        certain: list[Item],
        possible: list[Item],
        gap: str,
    ) -> Iterator[Violation]:
        if not patterns:
            return
        # A link that leads nowhere ships a name, but no library.
        present = [item for item in certain if item.defined or not item.location]
        what = f"{{n}} required {self.wording.noun}"
        shown = self.wanted() is None and self.domain not in _LONG_LISTS
        has = (
            f"it has {some([item.name or '(empty)' for item in certain]) or 'none'}"
            if shown
            else ""
        )
        for pattern in patterns.unmatched(present):
            doubt = next(
                ("; ".join(item.evidence) for item in possible if pattern.matches(item)), gap
            )
            if doubt:
                yield Violation(pattern.text, operator, f"may lack {what}", doubt, "unknown")
            else:
                yield Violation(pattern.text, operator, f"lacks {what}", has)


class SetCheck(SearchCheck):
    allow: Patterns | None = Field(None, description="Fail each item that matches none.")
    exactly: Patterns | None = Field(
        None, description="`allow` and `require` together; `[]` means none."
    )
    count: Count | None = Field(None, description="Fail a number of items that is out of range.")
    order: Patterns = Field(
        NO_PATTERNS, description="Fail an item that follows one that matches a later pattern."
    )

    @model_validator(mode="after")
    def _order_can_fail(self) -> Self:
        if len(self.order) == 1:
            raise ValueError(
                "'order' needs two patterns or more; to put one first, write [NAME, \"*\"]"
            )
        return self

    def wanted(self) -> PatternSet | None:
        if (
            self.allow is not None
            or self.exactly is not None
            or (self.count and self.count.of is None)
        ):
            return None
        return (
            self.deny + self.require + self.order + ((self.count and self.count.of) or NO_PATTERNS)
        )

    def _item_filter(self) -> Callable[[Item], bool]:
        allow, named = self.allow, self.deny + self.require + self.order
        if (
            allow is None
            or self.exactly is not None
            or self.count
            or self.domain not in _LONG_LISTS
        ):
            return super()._item_filter()
        return lambda item: named.matches(item) or not allow.matches(item)

    def _judge_more(
        self,
        certain: list[Item],
        possible: list[Item],
        kept: list[Item],
        doubtful: list[Item],
        gap: str,
    ) -> Iterator[Violation]:
        if self.allow is not None:
            yield from self._limit(self.allow, False, "allow", kept, doubtful, gap)
        if self.exactly is not None:
            yield from self._limit(self.exactly, False, "allow", kept, doubtful, gap)
            yield from self._require(self.exactly, "require", certain, possible, gap)
        if self.count:
            yield from self._count(self.count, kept, gap)
        if self.order:
            yield from self._order(kept, gap)

    def _count(self, count: Count, items: list[Item], gap: str) -> Iterator[Violation]:
        number = len(
            {
                item.identity or item.name
                for item in items
                if count.of is None or count.of.matches(item)
            }
        )
        noun = self.wording.noun.format(s="s", y="ies")
        of = f" that match {some(count.of.texts)}" if count.of else ""
        if count.max is not None and number > count.max:
            detail = f"{number}{of}, and at most {count.max} are allowed"
            yield Violation(
                "count", "max", f"{self.wording.verb} too many {noun}", detail, value=number
            )
        elif number < count.min and not gap:
            detail = f"{number}{of}, and at least {count.min} are required"
            yield Violation(
                "count", "min", f"{self.wording.verb} too few {noun}", detail, value=number
            )
        if gap and (count.max is not None or number < count.min):
            yield self._unseen("max", gap)

    def _order(self, items: list[Item], gap: str) -> Iterator[Violation]:
        latest, leader = -1, ""
        for item in items:
            rank = self.order.rank(item)
            if rank is not None and rank < latest:
                problem = f"{self.wording.verb} {{n}} misplaced {self.wording.noun}"
                yield Violation(
                    item.name, "order", problem, f"it must come before {leader}", path=item.location
                )
            elif rank is not None and rank > latest:
                latest, leader = rank, item.name
        if gap:
            yield self._unseen("order", gap)


_OPERATORS = ("deny", "allow", "require", "exactly", "count", "order")
ABSENCE_OPERATORS = ("require", "min")  # what a partial run cannot judge of a bundle
