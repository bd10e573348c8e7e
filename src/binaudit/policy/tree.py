"""Builds nodes from the events of the YAML parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from binaudit.policy.nodes import (
    PROSE_KEYS,
    Items,
    Mapping,
    Mark,
    Node,
    PolicyFile,
    Problems,
    Scalar,
    elements,
)

HIDDEN_STAR = "\ue000"  # stands for an unquoted `*`, at which the parser would stop
QUOTE_THE_STAR = "an unquoted '*' starts a YAML alias; put the pattern in quotes, as in \"*.so\""
CURLY_QUOTES = ("\u2018", "\u2019", "\u201c", "\u201d", "\u201e", "\u00ab")

_DEEPEST = 40
_MOST_ALIASED_VALUES = 200_000
_INVISIBLE = re.compile("[\u00a0\u200b-\u200f\u202f\u2060\ufeff]")
_NULLS = ("", "~", "null", "Null", "NULL")
_BLOCK_STYLES = ("|", ">")
_MERGE_KEY = "<<"
# In `{deny: a, b}`, YAML takes `b` for a key.
_GIVE_A_VALUE = "give it one, or if a comma cut it off, write a list as [a, b] or a text in quotes"


class FatalProblem(Exception):
    """A problem after which reading stops."""

    def __init__(self, mark: Mark, message: str) -> None:
        super().__init__(message)
        self.mark = mark
        self.message = message


@dataclass(frozen=True, kw_only=True)
class _Anchor:
    node: Node
    size: int  # the number of values in it


class TreeBuilder:
    def __init__(self, file: PolicyFile, events: Iterator[Any]) -> None:
        self._file = file
        self._events = events
        self._anchors: dict[str, _Anchor] = {}
        self._value_count = 0
        self._aliased_count = 0
        self.problems = Problems()

    def document(self) -> Node:
        root: Node | None = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent) or _is_null(event):
                continue
            if root is not None:
                message = "a policy is one YAML document; remove the '---' before this"
                raise FatalProblem(self._mark(event), message)
            root = self._node(event, depth=0)
        return root or Mapping(mark=Mark(file=self._file))

    def _mark(self, event: Any) -> Mark:
        start = event.start_mark
        unquoted = isinstance(event, yaml.ScalarEvent) and not event.style
        return Mark(
            file=self._file, line=start.line + 1, column=start.column + 1, unquoted=unquoted
        )

    def _children(self) -> Iterator[Any]:
        """The events up to the end of the list or mapping that is being read."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _node(self, event: Any, *, depth: int, key: str = "") -> Node:
        mark = self._mark(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", mark, depth)
        if depth > _DEEPEST:
            raise FatalProblem(mark, "the policy is nested too deeply")
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            self.problems.at(
                mark,
                "an unquoted '!' starts a YAML tag; use quotes, and 'except' to leave names out",
            )

        count_before = self._value_count
        self._value_count += 1
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, mark, key)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(child, depth=depth + 1, key=key) for child in self._children()]
            node = Items(mark=mark, items=tuple(items))
        else:
            node = self._mapping(mark, depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(node=node, size=self._value_count - count_before)
        return node

    def _alias(self, name: str, mark: Mark, depth: int) -> Node:
        if name not in self._anchors:
            self.problems.at(mark, QUOTE_THE_STAR)
            return Scalar(mark=mark, text=f"*{name}", unresolved=True)
        anchor = self._anchors[name]
        self._value_count += anchor.size
        self._aliased_count += anchor.size
        if self._aliased_count > _MOST_ALIASED_VALUES or depth + _height(anchor.node) > _DEEPEST:
            message = "runaway aliases: they expand too far; use 'vars' or a 'file:' list instead"
            raise FatalProblem(mark, message)
        return anchor.node

    def _scalar(self, event: Any, mark: Mark, key: str) -> Scalar:
        if _is_null(event):
            what = repr(key) if key else "this"
            self.problems.at(mark, f"{what} has no value; {_GIVE_A_VALUE}")
            return Scalar(mark=mark, text="", unresolved=True)

        text = event.value.replace(HIDDEN_STAR, "*")
        if key in PROSE_KEYS:
            return Scalar(mark=mark, text=text)
        if not event.style and text.startswith(CURLY_QUOTES):
            self.problems.at(mark, "curly quotes are part of the text; use straight ones")
        if invisible := _INVISIBLE.search(text):
            code = ord(invisible[0])
            self.problems.at(mark, f"this holds the invisible character U+{code:04X}; retype it")
            return Scalar(mark=mark, text=text, unresolved=True)
        if event.style in _BLOCK_STYLES:
            text = text.removesuffix("\n")
        return Scalar(mark=mark, text=text)

    def _mapping(self, mark: Mark, depth: int) -> Mapping:
        own = Mapping(mark=mark)
        inherited = Mapping(mark=mark)
        for event in self._children():
            key = self._node(event, depth=depth + 1)
            key_text = key.text if isinstance(key, Scalar) else ""
            value = self._node(next(self._events), depth=depth + 1, key=key_text)
            if not isinstance(key, Scalar):
                message = "a key must be a word; if this is a value, put it in quotes"
                self.problems.at(key.mark, message)
            elif key.text in own.keys:
                line = own.keys[key.text].line
                message = f"duplicate key '{key.text}' (also on line {line}); merge the two"
                self.problems.at(key.mark, message)
            elif key.text == _MERGE_KEY and _holds_only_mappings(value):
                for base in elements(value):
                    assert isinstance(base, Mapping)
                    inherited = base.updated(inherited, mark=mark)  # the earlier one wins
            else:
                own.put(key, value)
        return inherited.updated(own, mark=mark)


def _holds_only_mappings(node: Node) -> bool:
    return all(isinstance(item, Mapping) for item in elements(node))


def _is_null(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style and event.value in _NULLS


def _height(node: Node) -> int:
    if isinstance(node, Scalar):
        return 1
    children = node.items if isinstance(node, Items) else node.values.values()
    return 1 + max(map(_height, children), default=0)
