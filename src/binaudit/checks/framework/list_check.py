"""The options that every check of a list shares, and which operator each of them runs."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from binaudit.checks.framework import operators
from binaudit.checks.framework.check import BundleCheck, Check, Violation
from binaudit.checks.framework.file_list import Wording
from binaudit.checks.framework.operators import Selection
from binaudit.checks.framework.options import ExcusingPatterns, Options, Patterns, Whole
from binaudit.model.items import Item, Listing
from binaudit.patterns import NO_PATTERNS, PERMISSION_DOMAINS, Domain, PatternSet

# Lists of these are too long to quote in a message, or to keep in memory without need.
_LONG_DOMAINS = (Domain.SYMBOL, Domain.CONTENTS, Domain.KERNEL)


class Count(Options):
    min: Whole = Field(0, description="The fewest items that the list may have.")
    max: Whole | None = Field(None, description="The most items that the list may have.")
    of: Patterns | None = Field(None, description="Count only the items that match these patterns.")

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        has_no_bound = self.max is None and not self.min
        counts_nothing = self.of is not None and not self.of
        if has_no_bound or counts_nothing:
            raise ValueError("this count has nothing to check; give 'max', or a 'min' above 0")
        if self.max is not None and self.min > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass")
        return self


class SearchCheck(Check):
    """Has the operators that need only the items that their patterns match."""

    domain: ClassVar[Domain]
    wording: ClassVar[Wording]
    operator_keys: ClassVar[tuple[str, ...]] = ("deny", "require")

    deny: Patterns = Field(NO_PATTERNS, description="Fail each item that matches a pattern.")
    require: Patterns = Field(NO_PATTERNS, description="Fail each pattern that no item matches.")
    except_: ExcusingPatterns = Field(
        NO_PATTERNS, alias="except", description="Items that every operator but `require` ignores."
    )

    @classmethod
    def parse(cls, data: Any) -> Self:
        return cls.model_validate(data, context={"domain": cls.domain})

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        wanted = self.wanted()
        if wanted is not None and not wanted:
            keys = ", ".join(self.operator_keys)
            raise ValueError(f"'{self.key}' has nothing to check; give it one of: {keys}")
        return self

    def wanted(self) -> PatternSet | None:
        """Patterns that match every item that matters; None if all items do."""
        return self.deny + self.require

    def admits(self, item: Item) -> bool:
        """Whether the options that narrow the list, such as `binding`, let this item through."""
        return True

    def is_waived_by(self, patterns: PatternSet, subject: Item) -> bool:
        if self.domain is Domain.LIBRARY:
            return patterns.excuses_library(subject)
        if patterns.matches(subject):
            return True
        has_spellings = self.domain in (*PERMISSION_DOMAINS, Domain.KERNEL)
        return has_spellings and patterns.read_as(self.domain).matches(subject)

    def judge(self, listing: Listing, *, partial: bool = False) -> list[Violation]:
        """With `partial`, only part of the list was asked for, so nothing counts as missing."""
        listed = Selection(
            key=self.key,
            wording=self.wording,
            certain=[item for item in self._that_matter(listing.certain) if self.admits(item)],
            possible=[item for item in self._that_matter(listing.possible) if self.admits(item)],
            gap=listing.gap,
        )
        kept = listed.without(self.except_)
        return _without_repeats(self._run_operators(listed, kept, partial=partial))

    def _that_matter(self, items: Iterable[Item]) -> Iterable[Item]:
        """Those that can change the answer. Only they are kept in memory."""
        wanted = self.wanted()
        if wanted is None:
            return items
        return filter(wanted.matches, items)

    def _run_operators(
        self, listed: Selection, kept: Selection, *, partial: bool
    ) -> Iterator[Violation]:
        if not partial:
            yield from self._require(listed, self.require)
        yield from operators.deny(kept, self.deny)

    def _require(self, listed: Selection, patterns: PatternSet) -> Iterator[Violation]:
        has_every_item = self.wanted() is None
        is_short = self.domain not in _LONG_DOMAINS
        return operators.require(listed, patterns, quote_list=has_every_item and is_short)


class SetCheck(SearchCheck):
    """Adds the operators that need the whole list."""

    operator_keys = ("deny", "require", "allow", "exactly", "count", "order")

    allow: ExcusingPatterns | None = Field(
        None, description="Fail each item that matches none of these patterns."
    )
    exactly: ExcusingPatterns | None = Field(
        None, description="`allow` and `require` together; `[]` asks for an empty list."
    )
    count: Count | None = Field(
        None, description="Limit the number of items, with `min` and `max`."
    )
    order: Patterns = Field(
        NO_PATTERNS, description="Items that match must come in the order of these patterns."
    )

    @model_validator(mode="after")
    def _order_can_fail(self) -> Self:
        if len(self.order) == 1:
            raise ValueError(
                "'order' needs two patterns or more; to put one first, write [NAME, \"*\"]"
            )
        return self

    def wanted(self) -> PatternSet | None:
        if self.allow is not None or self.exactly is not None:
            return None
        if self.count is None:
            return self._named()
        if self.count.of is None:
            return None
        return self._named() + self.count.of

    @property
    def wants_none(self) -> bool:
        """Whether only an empty list can pass."""
        if self.except_:
            return False
        if self.count is not None and self.count.max == 0 and self.count.of is None:
            return True
        return NO_PATTERNS in (self.allow, self.exactly) or "*" in self.deny.texts

    @property
    def required(self) -> PatternSet:
        return self.require + (self.exactly or NO_PATTERNS)

    def _as_required(self, exactly: PatternSet) -> PatternSet:
        """A library that is needed by its path is unexpected, but it is not also missing."""
        if self.domain is Domain.LIBRARY:
            return exactly.read_as(self.domain)
        return exactly

    def _named(self) -> PatternSet:
        return self.deny + self.require + self.order

    def _that_matter(self, items: Iterable[Item]) -> Iterable[Item]:
        allow = self.allow
        needs_every_item = self.exactly is not None or self.count is not None
        if allow is None or needs_every_item or self.domain not in _LONG_DOMAINS:
            return super()._that_matter(items)
        # An item that is allowed, and that no other operator names, changes nothing.
        named = self._named()
        return (item for item in items if named.matches(item) or not allow.matches(item))

    def _run_operators(
        self, listed: Selection, kept: Selection, *, partial: bool
    ) -> Iterator[Violation]:
        yield from super()._run_operators(listed, kept, partial=partial)
        if self.allow is not None:
            yield from operators.allow(kept, self.allow)
        if self.exactly is not None:
            yield from operators.allow(kept, self.exactly)
            if not partial:
                yield from self._require(listed, self._as_required(self.exactly))
        if self.count is not None:
            fewest = 0 if partial else self.count.min
            yield from operators.count(kept, fewest=fewest, most=self.count.max, of=self.count.of)
        yield from operators.order(kept, self.order)


class BundleListCheck(SetCheck, BundleCheck):
    reads_binaries = False

    def applies_to_part_of_a_bundle(self) -> bool:
        """False if the options ask only that certain items be there."""
        if self.deny or self.order or self.wanted() is None:
            return True
        return self.count is not None and self.count.max is not None


def _without_repeats(violations: Iterable[Violation]) -> list[Violation]:
    """A name may be in a list twice, or break both `allow` and `exactly`. The first is kept."""
    first: dict[object, Violation] = {}
    for violation in violations:
        first.setdefault((violation.subject, violation.operator, violation.location), violation)
    return list(first.values())
