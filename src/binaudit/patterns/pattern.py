"""A parsed pattern, and how it is matched."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from binaudit.errors import InputError
from binaudit.model.items import Item

REGEX_SECONDS = 1.0

Spellings = Callable[[Item], Iterable[str]]  # the texts by which a pattern may name an item
Test = Callable[[str], object]  # true for a text that matches


class Domain(Enum):
    """What kind of name a pattern is written for."""

    PLAIN = auto()
    SYMBOL = auto()
    DEMANGLED = auto()
    LIBRARY = auto()
    SHIPPED_LIBRARY = auto()  # never with a directory
    BUNDLED = auto()  # a shipped library, or with a `/` its path
    SEARCH_PATH = auto()
    INTERPRETER = auto()
    TAGGED = auto()  # names that may hold a colon themselves, as in a list of one's own
    SEGMENT = auto()  # as LOAD:RX
    MAPPING = auto()  # as .text:RX
    SECTION = auto()
    STRING = auto()
    MACHINE = auto()
    BUILD_ID = auto()
    ABI_TAG = auto()
    VERSION = auto()  # of symbols
    BUNDLE = auto()
    DEVICE = auto()
    KERNEL = auto()
    FILES = auto()
    CONTENTS = auto()
    ANY = auto()  # the subject of any finding


class Form(Enum):
    """How a pattern is written. The value is its prefix."""

    GLOB = ""
    REGEX = "re:"
    LITERAL = "lit:"
    NAMESPACE = "ns:"


@dataclass(frozen=True, kw_only=True)
class Matcher:
    """One text or one regular expression, and the spellings that it is tried on."""

    spellings: Spellings
    literal: str | None = None
    expression: str = ""  # used if there is no literal
    timed: bool = False  # it may backtrack without end, so it runs under a time limit


@dataclass(frozen=True, kw_only=True)
class Pattern:
    """It matches an item if any of its matchers does. Only a `re:` has more than one."""

    text: str  # as written
    form: Form
    domain: Domain
    matchers: tuple[Matcher, ...]
    fragment: str = ""  # text that the raw name of every match holds

    @property
    def literal(self) -> str | None:
        """The one text that it stands for, if it has no wildcard."""
        return self.matchers[0].literal

    @property
    def risky(self) -> bool:
        """Whether it runs under a time limit, as every `re:` does."""
        return self.matchers[0].timed

    @cached_property
    def tests(self) -> list[tuple[Spellings, Test]]:
        return [(matcher.spellings, self._compile(matcher)) for matcher in self.matchers]

    def _compile(self, matcher: Matcher) -> Test:
        if matcher.literal is not None:
            return matcher.literal.__eq__
        if matcher.timed:
            return timed_search(matcher.expression, written=self.text)
        return re.compile(matcher.expression).match

    def matches(self, item: Item) -> bool:
        return any(any(map(test, spellings(item))) for spellings, test in self.tests)


def timed_search(expression: str, *, written: str) -> Test:
    """A search that raises InputError when it takes too long, quoting the pattern as `written`."""
    import regex  # unlike `re`, it can give up; imported late since most policies never need it

    try:
        search = regex.compile(expression).search
    except regex.error as error:
        raise InputError(f"the pattern '{written}' cannot be used: {error}") from None

    def test(name: str) -> object:
        try:
            return search(name, timeout=REGEX_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the pattern '{written}' did not finish in {REGEX_SECONDS:g} s on '{name[:60]}'; "
                "simplify it, since nested repeats such as (a+)+ can take forever"
            ) from None

    return test
