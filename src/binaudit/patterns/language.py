"""The pattern language: globs, `re:`, `lit:` and `ns:`, each tried on the spellings that its domain has."""

import fnmatch
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from binaudit.errors import InputError, suggest
from binaudit.model.items import Item
from binaudit.names.libraries import library_forms
from binaudit.names.mangling import demangle, owners

REGEX_SECONDS = 1.0

View = Callable[[Item], Iterable[str]]
Test = Callable[[str], object]


class Domain(Enum):
    """What kind of name a pattern is written for."""

    PLAIN = auto()
    SYMBOL = auto()
    DEMANGLED = auto()
    LIBRARY = auto()
    SEARCH_PATH = auto()
    TAGGED = auto()  # names that hold a colon themselves, such as LOAD:RX
    DEVICE = auto()
    FILES = auto()
    CONTENTS = auto()
    ANY = auto()  # the subject of any finding


_PREFIX = re.compile(r"([a-z]+):(?!:)")
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[!?\]?[^\]]*\])")
_BRACES = re.compile(r"\{[^{}]*,[^{}]*\}")


def _name(item: Item) -> Iterable[str]:
    return (item.name,)


def _versioned(item: Item) -> Iterable[str]:
    return (f"{item.name}@{item.version}",) if item.version else ()


def _demangled(item: Item) -> Iterable[str]:
    return (demangle(item.name),)


def _demangled_versioned(item: Item) -> Iterable[str]:
    return (f"{demangle(item.name)}@{item.version}",) if item.version else ()


def _name_or_versioned(item: Item) -> Iterable[str]:
    return item.name, *_versioned(item)


def _demangled_or_versioned(item: Item) -> Iterable[str]:
    return *_demangled(item), *_demangled_versioned(item)


def _demangled_or_bare(item: Item) -> Iterable[str]:
    """`llvm::f` means the function, whatever its parameters."""
    name = demangle(item.name)
    return name, re.split(r"\(|\[abi:", name, maxsplit=1)[0]


def _owners(item: Item) -> Iterable[str]:
    return owners(item.name)


def _library(item: Item) -> Iterable[str]:
    return {form for name in (item.name, *item.aliases) for form in library_forms(name)}


def _device(item: Item) -> Iterable[str]:
    return item.name, item.name.partition(":")[0]


def _any(item: Item) -> Iterable[str]:
    name = item.name
    forms = [name, *_versioned(item)]
    if name.startswith("gfx"):
        forms += _device(item)
    if ".so" in name:
        forms += library_forms(name)
    if not name.startswith(("/", "$")):
        forms += [name[separator.end() :] for separator in re.finditer("[/!]", name)]
    return forms


def _inner_path(item: Item) -> Iterable[str]:
    return (item.name.replace("!", "/"),)


def _reached_path(item: Item) -> Iterable[str]:
    return [
        path.replace("!", "/")
        for path in (item.name, str(item.location or ""), item.near_path)
        if path
    ]


def _near_path(item: Item) -> Iterable[str]:
    # `tests/**` must not match everything because the checkout happens to lie under /tests.
    return [path.replace("!", "/") for path in (item.name, item.near_path) if path]


_VIEWS: dict[Domain, View] = {Domain.LIBRARY: _library, Domain.DEVICE: _device, Domain.ANY: _any}


@dataclass(frozen=True)
class Pattern:
    text: str  # as written
    view: View
    literal: str | None = None
    expression: str = ""  # a regular expression, unless `literal` is set
    risky: bool = False  # it may backtrack without end, so it runs under a time limit
    fragment: str = ""  # text that every raw name that matches must hold

    @cached_property
    def test(self) -> Test:
        if self.literal is not None:
            return self.literal.__eq__
        return (
            _timed_search(self.expression, self.text)
            if self.risky
            else re.compile(self.expression).match
        )

    def matches(self, item: Item) -> bool:
        return any(self.test(form) for form in self.view(item))


def parse_pattern(text: str, domain: Domain) -> Pattern:
    """Raises ValueError, with the cure, for a pattern that could not mean what its author meant."""
    prefix = _PREFIX.match(text)
    form, body = (prefix[1], text[prefix.end() :]) if prefix else ("glob", text)
    if prefix and form not in ("re", "lit", "ns"):
        if domain not in (Domain.TAGGED, Domain.DEVICE):
            hint = suggest(f"{form}:", ["re:", "lit:", "ns:", "file:"])
            raise ValueError(
                f"unknown prefix '{form}:' (for that very text write 'lit:{text}'); {hint}"
            )
        form, body = "glob", text
    if not body and (form in ("re", "ns") or domain not in (Domain.SEARCH_PATH, Domain.ANY)):
        raise ValueError("the pattern is empty")
    if form == "ns" and domain not in (Domain.SYMBOL, Domain.DEMANGLED, Domain.ANY):
        raise ValueError("'ns:' selects symbols by namespace, and these are not symbols")
    if form == "re":
        _validate_regex(body)
    elif form != "lit":
        _validate_glob(body, domain)
    if domain in (Domain.FILES, Domain.CONTENTS):
        return _path_pattern(text, form, body, domain)
    view = _owners if form == "ns" else _view_for(body, domain)
    if form == "re":
        # Only one branch of the expression may speak of a version.
        either: dict[View, View] = {
            _versioned: _name_or_versioned,
            _demangled_versioned: _demangled_or_versioned,
        }
        return Pattern(text, either.get(view, view), expression=body, risky=True)
    if form == "ns":
        body = body.removesuffix("::*").strip(":")
    elif view in (_versioned, _demangled_versioned):
        body = body.replace("@@", "@")
    elif domain is Domain.SEARCH_PATH:
        body = tidy_search_entry(body)
    pieces = [body] if form == "lit" else _WILDCARD.split(body)
    fragment = max(pieces[::2], key=len) if view is _name else ""
    if len(pieces) == 1:
        view = _demangled_or_bare if view is _demangled else view
        return Pattern(text, view, literal=body, fragment=fragment)
    return Pattern(text, view, expression=fnmatch.translate(body), fragment=fragment)


def tidy_search_entry(entry: str) -> str:
    """One spelling for the ways to write a directory in a search path."""
    entry = entry.replace("${ORIGIN}", "$ORIGIN")
    while len(entry) > 1 and entry.endswith(("/", "/.")):
        entry = entry[:-1]
    return entry


def _view_for(body: str, domain: Domain) -> View:
    if domain is Domain.DEMANGLED or ("::" in body and domain in (Domain.SYMBOL, Domain.ANY)):
        return _demangled_versioned if "@" in body else _demangled
    if domain is Domain.SYMBOL and "@" in body:
        return _versioned
    return _VIEWS.get(domain, _name)


def _validate_regex(body: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(body)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regular expression: {error}") from None


def _validate_glob(body: str, domain: Domain) -> None:
    if braces := _BRACES.search(body):
        raise ValueError(
            f"globs have no '{braces[0]}'; write a list of patterns, or use 're:' or 'lit:'"
        )
    if "[]" in body or "[" in "".join(_WILDCARD.split(body)[::2]):
        raise ValueError(f"'[' opens no set of characters; for that very text write 'lit:{body}'")
    single_word = domain in (Domain.LIBRARY, Domain.DEVICE) or (
        domain is Domain.SYMBOL and "::" not in body
    )
    if single_word and re.search(r"[\s,|]|^\^", body):
        extra = ", set 'demangled: true'" if domain is Domain.SYMBOL else ""
        raise ValueError(
            f"no name looks like '{body}'; write a list as [a, b]{extra}, or use 're:' or 'lit:'"
        )


def _path_pattern(text: str, form: str, body: str, domain: Domain) -> Pattern:
    if form == "re":
        return Pattern(
            text,
            _inner_path if domain is Domain.CONTENTS else _near_path,
            expression=body,
            risky=True,
        )
    anchored = body.startswith("/")
    body = body.removeprefix("./").strip("/")
    pieces = [body] if form == "lit" else _WILDCARD.split(body)
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = [
        wildcards.get(piece) or f"(?!/){_character_set(piece)}"
        if index % 2
        else re.escape(piece.replace("!", "/"))
        for index, piece in enumerate(pieces)
    ]
    if domain is Domain.FILES and form != "lit" and body.endswith(".so"):
        parts.append(r"(?:\.[0-9][^/]*)?")
    view = (
        _inner_path
        if anchored or domain is Domain.CONTENTS
        else _near_path
        if "**" in body
        else _reached_path
    )
    expression = rf"(?s:\A{'' if anchored else '(?:.*/)?'}{''.join(parts)}\Z)"
    return Pattern(text, view, expression=expression, risky=body.count("*") > 5)


def _character_set(glob: str) -> str:
    return fnmatch.translate(glob)[:-2]  # without the end anchor


def _timed_search(expression: str, text: str) -> Test:
    import regex  # unlike `re`, it can give up; imported late since most policies never need it

    try:
        search = regex.compile(expression).search
    except regex.error as error:
        raise InputError(f"the pattern '{text}' cannot be used: {error}") from None

    def test(name: str) -> object:
        try:
            return search(name, timeout=REGEX_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the pattern '{text}' did not finish in {REGEX_SECONDS:g} s on '{name[:60]}'; "
                "simplify it, since nested repeats such as (a+)+ can take forever"
            ) from None

    return test


class PatternSet:
    """Patterns in the order written. Literal ones cost a look-up, however many there are."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self.patterns = tuple(patterns)

    @classmethod
    def of(cls, texts: Iterable[str], domain: Domain) -> "PatternSet":
        return cls(parse_pattern(text, domain) for text in texts)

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
    def _tests(self) -> list[tuple[View, Test]]:
        literals: dict[View, set[str]] = defaultdict(set)
        globs: dict[View, list[str]] = defaultdict(list)
        risky = []
        for pattern in self:
            if pattern.literal is not None:
                literals[pattern.view].add(pattern.literal)
            elif pattern.risky:
                risky.append((pattern.view, pattern.test))
            else:
                globs[pattern.view].append(pattern.expression)
        return [
            *((view, names.__contains__) for view, names in literals.items()),
            *((view, re.compile("|".join(parts)).match) for view, parts in globs.items()),
            *risky,
        ]

    def matches(self, item: Item) -> bool:
        for view, test in self._tests:
            for form in view(item):
                if test(form):
                    return True
        return False

    def matches_name(self, name: str) -> bool:
        return self.matches(Item(name))

    def matches_spelling(self, name: str) -> bool:
        """Whether a pattern matches this very text, without the other forms that its domain allows."""
        return any(test(name) for _, test in self._tests)

    def rank(self, item: Item) -> int | None:
        """The position of the first pattern that matches."""
        return next((rank for rank, pattern in enumerate(self) if pattern.matches(item)), None)

    def unmatched(self, items: Iterable[Item]) -> list[Pattern]:
        """The patterns that no item matches."""
        hits = [item for item in items if self.matches(item)]
        forms = {view: {form for item in hits for form in view(item)} for view, _ in self._tests}
        return [
            pattern
            for pattern in self
            if not (
                pattern.literal in forms[pattern.view]
                if pattern.literal is not None
                else any(map(pattern.test, forms[pattern.view]))
            )
        ]

    @property
    def fragments(self) -> set[str] | None:
        """A few texts of which every match holds one, so that raw bytes can be searched instead."""
        fragments = {pattern.fragment for pattern in self}
        return (
            fragments
            if len(fragments) <= 32 and all(len(text) >= 3 for text in fragments)
            else None
        )

    def matching_tails(self, name: str) -> list[int]:
        """The offsets in a name from which the rest of it matches."""
        if not any(test(name) for test in self._tail_tests):
            return []
        return [start for start in range(len(name)) if self.matches_name(name[start:])]

    @cached_property
    def _tail_tests(self) -> list[Test]:
        """Quick tests, of which a name passes one if any tail of it matches."""
        tests: list[Test] = []
        for pattern in self:
            if pattern.view is not _name:
                tests.append(re.compile("_[ZR]").search)
            if pattern.risky:
                unanchored = re.sub(
                    r"(?<![\[\\])\^|\\[AbB]|\(\?<[=!][^()]*\)", "(?:)", pattern.expression
                )
                tests.append(_timed_search(unanchored, pattern.text))
            else:
                tests.append(
                    re.compile(pattern.expression or re.escape(pattern.literal or "")).search
                )
        return tests


NO_PATTERNS = PatternSet()
