"""The structure of a valid regular expression: its branches, and its anchors.

Python's parser of regular expressions is private, and cannot turn a tree back into text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

_NEVER = "(?!)"


class _Kind(Enum):
    IGNORED = auto()  # a comment, or flags for the whole expression
    NEGATION = auto()  # opens a negative look-ahead or look-behind
    GROUP = auto()  # opens any other group
    END = auto()
    BAR = auto()
    ANCHOR = auto()  # depends on what comes before the position
    TEXT = auto()


_TOKENS = r"""
      (?P<IGNORED>  \(\?\#[^)]*\) | \(\?[a-zA-Z]+\) )
    | (?P<NEGATION> \(\?<?! )
    | (?P<GROUP>    \( (?: \?P<\w+> | \?<= | \?[=>] | \?\(\w+\) | \?[a-zA-Z-]*: )? )
    | (?P<END>      \) )
    | (?P<BAR>      \| )
    | (?P<ANCHOR>   \^ | \\[AbB] )
    | (?P<TEXT>     \\. | \[ \^? \]? (?: \\. | [^\]\\] )* \] | . )
"""
_IS_VERBOSE = r"(?:\(\?[a-zA-Z]+\))*\(\?[a-zA-Z]*x"
# Look-behinds, conditionals, atomic groups and possessive repeats.
_RELIES_ON_ANCHORS = r"\(\?[<(>]|[*+?}]\+"


@dataclass(frozen=True, kw_only=True)
class _Token:
    kind: _Kind
    text: str
    start: int
    negated: bool  # it is a part of a negative look-ahead or look-behind


def _tokens(expression: str) -> Iterator[_Token]:
    grammar = _TOKENS
    if re.match(_IS_VERBOSE, expression):
        grammar = r"\#[^\n]* |" + grammar  # a comment, which has no group's name
    open_negations = 0  # the groups that are open, counted from the outermost negation
    for match in re.finditer(grammar, expression, re.VERBOSE | re.DOTALL):
        kind = _Kind[match.lastgroup or "IGNORED"]
        if kind is _Kind.NEGATION or (kind is _Kind.GROUP and open_negations):
            open_negations += 1
        yield _Token(kind=kind, text=match[0], start=match.start(), negated=open_negations > 0)
        if kind is _Kind.END and open_negations:
            open_negations -= 1


@dataclass(kw_only=True, eq=False)
class Branch:
    """One alternative of the expression or of a group: `a(b|c)|d` has `a(b|c)`, `b`, `c`, `d`."""

    start: int
    parent: "Branch | None"
    rivals: "list[Branch]"  # the alternatives of its group, itself included
    groups: "list[list[Branch]]" = field(default_factory=list)
    text: str = ""  # without the groups in it, but with its negations
    negated: str = ""  # its negative look-aheads and look-behinds

    def involves(self, mark: re.Pattern[str]) -> bool:
        """Whether the mark is in any text that can take part in a match together with this."""
        if self._holds(mark):
            return True
        branch = self
        while branch.parent:
            if branch.parent._holds(mark, apart_from=branch.rivals):
                return True
            branch = branch.parent
        return False

    def _holds(self, mark: re.Pattern[str], apart_from: "list[Branch] | None" = None) -> bool:
        if mark.search(self.text):
            return True
        groups = [group for group in self.groups if group is not apart_from]
        return any(any(branch._holds(mark) for branch in group) for group in groups)


def branches_of(expression: str) -> list[Branch]:
    """In the order written. Alternatives inside a negation are not branches."""
    found: list[Branch] = []

    def begin(start: int, parent: Branch | None, rivals: list[Branch]) -> Branch:
        branch = Branch(start=start, parent=parent, rivals=rivals)
        rivals.append(branch)
        found.append(branch)
        return branch

    current = begin(0, None, [])
    for token in _tokens(expression):
        end = token.start + len(token.text)
        if token.kind is _Kind.IGNORED:
            if token.start == current.start and token.text.startswith("("):
                current.start = end  # flags have to stay in front
        elif token.negated:
            current.text += token.text
            current.negated += token.text
        elif token.kind is _Kind.BAR:
            current = begin(end, current.parent, current.rivals)
        elif token.kind is _Kind.GROUP:
            current.text += "()"
            current.groups.append([])
            current = begin(end, current, current.groups[-1])
        elif token.kind is _Kind.END:
            current = current.parent or current
        else:
            current.text += token.text
    return found


def without_branches(expression: str, unwanted: Iterable[Branch]) -> str:
    """The branches stay in place but never match, so that groups keep their numbers."""
    for start in sorted({branch.start for branch in unwanted}, reverse=True):
        expression = expression[:start] + _NEVER + expression[start:]
    return expression


def unanchored(expression: str) -> str:
    """An expression that is found in a text whenever the given one is found in a tail of it."""
    anything = ""
    if re.search(_RELIES_ON_ANCHORS, expression):
        return anything
    parts = []
    for token in _tokens(expression):
        if token.kind is not _Kind.ANCHOR:
            parts.append(token.text)
        elif token.negated:
            return anything  # to drop an anchor from a negation would match less
        else:
            parts.append("(?:)")
    return "".join(parts)
