"""A list of patterns, matched as one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from binaudit.model.items import Item
from binaudit.names.libraries import is_fixed_path
from binaudit.patterns.branches import unanchored
from binaudit.patterns.parsing import parse_pattern
from binaudit.patterns.pattern import Domain, Form, Matcher, Pattern, Spellings, Test, timed_search
from binaudit.patterns.spellings import raw, speaks_of_paths

# Beyond these, a search of the raw bytes saves nothing.
_MOST_FRAGMENTS = 32
_SHORTEST_FRAGMENT = 3

_MANGLED_NAME = re.compile("_[ZR]")


class PatternSet:
    """Patterns in the order written. Literal ones cost a look-up, however many there are."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self.patterns = tuple(patterns)

    @classmethod
    def of(cls, texts: Iterable[str], domain: Domain, *, excuses: bool = False) -> "PatternSet":
        return cls(parse_pattern(text, domain, excuses=excuses) for text in texts)

    def read_as(self, domain: Domain) -> "PatternSet":
        """The same texts, parsed again. Those that make no sense in the domain are left out."""
        patterns = []
        for text in self.texts:
            with suppress(ValueError):
                patterns.append(parse_pattern(text, domain))
        return PatternSet(patterns)

    def __iter__(self) -> Iterator[Pattern]:
        return iter(self.patterns)

    def __len__(self) -> int:
        return len(self.patterns)

    def __add__(self, other: "PatternSet") -> "PatternSet":
        return PatternSet(self.patterns + other.patterns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PatternSet) and self.patterns == other.patterns

    def __hash__(self) -> int:
        return hash(self.patterns)

    @property
    def texts(self) -> list[str]:
        return [pattern.text for pattern in self]

    @cached_property
    def _tests(self) -> list[tuple[Spellings, Test]]:
        """The cheapest first: the literals of each spelling, its globs, then the timed ones."""
        literals: dict[Spellings, set[str]] = defaultdict(set)
        globs: dict[Spellings, list[str]] = defaultdict(list)
        timed = []
        for pattern in self:
            if pattern.risky:
                timed += pattern.tests
                continue
            for matcher in pattern.matchers:
                if matcher.literal is not None:
                    literals[matcher.spellings].add(matcher.literal)
                else:
                    globs[matcher.spellings].append(matcher.expression)

        tests: list[tuple[Spellings, Test]] = []
        for spellings, names in literals.items():
            tests.append((spellings, names.__contains__))
        for spellings, expressions in globs.items():
            tests.append((spellings, re.compile("|".join(expressions)).match))
        return tests + timed

    def matches(self, item: Item) -> bool:
        for spellings, test in self._tests:
            for text in spellings(item):
                if test(text):
                    return True
        return False

    def matches_name(self, name: str) -> bool:
        return self.matches(Item(name))

    def matches_spelling(self, name: str) -> bool:
        """Whether a pattern matches this very text, without the other spellings of its domain."""
        return any(test(name) for _, test in self._tests)

    def excuses_library(self, library: Item) -> bool:
        """That users have libfoo does not put it at /build/libfoo.so, so a path needs a path."""
        if is_fixed_path(library.name):
            return self.excuses_library_path(library.name)
        return self.matches(library)

    def excuses_library_path(self, path: str) -> bool:
        """Whether a pattern that was written for a path matches, whatever its domain."""
        return any(_excuses_library_path(pattern, path) for pattern in self)

    def rank(self, item: Item) -> int | None:
        """The position of the first pattern that matches."""
        for position, pattern in enumerate(self):
            if pattern.matches(item):
                return position
        return None

    def unmatched(self, items: Iterable[Item]) -> list[Pattern]:
        """The patterns that no item matches."""
        matched = [item for item in items if self.matches(item)]
        texts: dict[Spellings, set[str]] = {spellings: set() for spellings, _ in self._tests}
        for spellings, seen in texts.items():
            for item in matched:
                seen.update(spellings(item))
        return [pattern for pattern in self if not _matches_any(pattern, texts)]

    @property
    def fragments(self) -> set[str] | None:
        """A few texts of which every match holds one, so that raw bytes can be searched instead."""
        fragments = {pattern.fragment for pattern in self}
        if len(fragments) > _MOST_FRAGMENTS:
            return None
        if any(len(text) < _SHORTEST_FRAGMENT for text in fragments):
            return None
        return fragments

    @cached_property
    def known_fragments(self) -> frozenset[str]:
        """The fragment of each pattern that has one. A further pattern takes none away."""
        fragments = (pattern.fragment for pattern in self)
        return frozenset(text for text in fragments if len(text) >= _SHORTEST_FRAGMENT)

    def matching_tails(self, name: str, other_forms: Iterable[str] = ()) -> list[int]:
        """The offsets in a symbol's name from which the rest of it matches."""
        forms = [name, *other_forms]
        if not any(any(map(test, forms)) for test in self._tail_tests):
            return []
        return [start for start in range(len(name)) if self.matches_name(name[start:])]

    @cached_property
    def _tail_tests(self) -> list[Test]:
        """Quick tests, of which a name passes one if any tail of it matches."""
        tests: list[Test] = []
        may_demangle = False
        for pattern in self:
            for matcher in pattern.matchers:
                tests.append(_search_anywhere(matcher, pattern))
                may_demangle |= matcher.spellings is not raw
        if may_demangle:
            tests.insert(0, _MANGLED_NAME.search)
        return tests


def _excuses_library_path(pattern: Pattern, path: str) -> bool:
    if pattern.form is Form.REGEX:
        return parse_pattern(pattern.text, Domain.LIBRARY, excuses=True).matches(Item(path))
    return speaks_of_paths(pattern.text) and any(test(path) for _, test in pattern.tests)


def _matches_any(pattern: Pattern, texts: dict[Spellings, set[str]]) -> bool:
    if pattern.literal is not None:
        return pattern.literal in texts[pattern.matchers[0].spellings]
    return any(any(map(test, texts[spellings])) for spellings, test in pattern.tests)


def _search_anywhere(matcher: Matcher, pattern: Pattern) -> Test:
    if matcher.literal is not None:
        return re.compile(re.escape(matcher.literal)).search
    if matcher.timed:
        return timed_search(unanchored(matcher.expression), written=pattern.text)
    return re.compile(matcher.expression).search


NO_PATTERNS = PatternSet()
