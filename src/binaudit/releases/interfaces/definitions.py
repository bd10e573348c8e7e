"""A digest of how a release's headers define a class, for when the debug information does not."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from binaudit.releases.interfaces.header_text import WORD, defined_types, without_comments
from binaudit.releases.interfaces.type_names import last_name

_TOKEN = re.compile(r"""^[ \t]*#.*|"(?:\\.|[^"\\\n])*"|'\\?.'|[\w$]+|::|\S""", re.MULTILINE)
_OPENS_SCOPE = re.compile(r'(?:\bnamespace\b[^=]*|extern "C\+*" )\{$')
_FUNCTION = re.compile(r"(?!.*\btypedef\b).*\) (?:const |noexcept )*\{ \}$")
# In tokens with one space between them.
_INTRODUCED = re.compile(
    r"""
      \#\ define\ (\w+)
    | (?<!class\ )(?<!struct\ ) \b(?!noexcept)(\w+)        # an alias, a constant or an enumerator
      \ (?: [;=\[}] | \)\ \( | ,(?![^()<>]*[)>]) )
    | \btypedef\ [^(]*\b(\w+)\ \((?!\ \*)                 # a function's type
    | \b(?:struct|class)\ (\w+)\ <                        # a specialisation
    | \b[A-Z_]+\ \(\ (\w+)(?=[^()]*\)\ (?!\w+\ \())       # what a macro may define
    """,
    re.VERBOSE,
)


class Definitions(Mapping[str, str]):
    """By a class's name. A digest also covers each type, constant and macro that it mentions."""

    def __init__(self, headers: Iterable[bytes]) -> None:
        self._headers = headers

    @cached_property
    def _by_name(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for header in self._headers:
            for whole, outline in _declarations(without_comments(header)):
                introduced = filter(None, map("".join, _INTRODUCED.findall(outline)))
                for name in defined_types(outline).union(introduced):
                    found[name].add(whole)
        return dict(found)

    def __getitem__(self, name: str) -> str:
        reached: set[str] = set()
        more = {name}
        while more:
            words = set(WORD.findall(" ".join(more)))
            more = {one for word in words for one in self._by_name.get(word, ())} - reached
            reached |= more
        if not any(last_name(name) in defined_types(one) for one in reached):
            raise KeyError(name)
        return hashlib.sha256(ascii(sorted(reached)).encode()).hexdigest()[:16]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._by_name if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _declarations(text: str) -> Iterator[tuple[str, str]]:
    """Each with the conditions around it, and again without the bodies of classes and functions."""
    conditions = [""]
    whole: list[str] = []
    outline: list[str] = []
    depth = 0
    for token in _TOKEN.findall(text):
        if token.lstrip().startswith("#"):
            directive = " ".join(["#", *_TOKEN.findall(token.lstrip(" \t#"))])
            _follow(directive, conditions)
            if directive.startswith("# define"):
                yield " ".join([*conditions, directive]), " ".join(directive.split()[:3])
            elif whole:
                whole.append(directive)
            continue
        whole = whole or conditions.copy()
        whole.append(token)
        depth -= token == "}" and depth > 0
        if not depth or "enum" in outline:
            outline.append(token)
        if not depth and token in "{};":
            head = " ".join(outline)
            if token == ";" or head == "}" or _OPENS_SCOPE.search(head) or _FUNCTION.match(head):
                yield " ".join(whole), head
                whole, outline = [], []
                continue
        depth += token == "{"
    yield " ".join(whole), " ".join(whole)  # the branches of an `#if` may leave a brace open


def _follow(directive: str, conditions: list[str]) -> None:
    if directive.startswith("# if"):
        conditions.append(directive)
    elif directive.startswith("# el"):
        conditions[-1] += f" {directive}"
    elif directive.startswith("# endif") and len(conditions) > 1:
        conditions.pop()
    elif directive.startswith("# pragma pack"):
        conditions[0] += f" {directive}"
