"""YAML text to nodes, however an editor saved it."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import yaml

from binaudit.errors import cause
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

_LARGEST_FILE = 64 << 20
_DEEPEST = 40
_MOST_ALIASED_VALUES = 200_000
_MOST_REPAIRS = 50
_STAR = (
    "\ue000"  # hides an unquoted `*` from the parser, so that the rest of the file is still checked
)
_QUOTE_THE_STAR = "an unquoted '*' starts a YAML alias; put the pattern in quotes, as in \"*.so\""
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e\u00ab"
_INVISIBLE = re.compile("[\u00a0\u200b-\u200f\u202f\u2060\ufeff]")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_text(file: PolicyFile, problems: Problems, asked_at: Mark | None = None) -> str | None:
    if file.text is not None:
        return file.text
    try:
        with open(file.path, "rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        reason = cause(error) if isinstance(error, OSError) else str(error)
        problems.at(asked_at or Mark(file), f"cannot read {file.name}: {reason}")
        return None
    if len(data) > _LARGEST_FILE:
        problems.at(Mark(file), "the file is larger than 64 MiB, so it is hardly a policy")
        return None
    try:
        return re.sub(r"\r\n?", "\n", data.decode(_encoding(data)))
    except UnicodeDecodeError as error:
        line, column = (
            data.count(b"\n", 0, error.start) + 1,
            error.start - data.rfind(b"\n", 0, error.start),
        )
        problems.at(
            Mark(file, line, column), "this is neither UTF-8 nor UTF-16; save the file as UTF-8"
        )
        return None


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8-sig"


def parse_yaml(text: str, file: PolicyFile, problems: Problems) -> Node | None:
    """None if the text cannot be made into a tree. Otherwise the tree holds all that was valid."""
    lines = text.split("\n")
    for _ in range(_MOST_REPAIRS):
        builder = _Builder(file)
        try:
            root = builder.document(yaml.parse("\n".join(lines), _LOADER))
        except _Refusal as refusal:
            problems.at(*refusal.args)
            return None
        except yaml.MarkedYAMLError as error:
            if not _repair(error, lines, file, problems):
                return None
        except yaml.YAMLError:
            bad = re.search(r"[^\t\n -~\x85\xa0-\ufffd\U00010000-\U0010ffff]", text)
            before = text[: bad.start() if bad else 0]
            mark = Mark(file, before.count("\n") + 1, len(before) - before.rfind("\n"))
            problems.at(mark, "a control character is not allowed here; is this a text file?")
            return None
        else:
            problems += builder.problems
            return root
    return None


def _repair(
    error: yaml.MarkedYAMLError, lines: list[str], file: PolicyFile, problems: Problems
) -> bool:
    """Reports a syntax error, and mends the text if it was an unquoted `*`."""
    place = error.context_mark if "alias" in (error.context or "") else error.problem_mark
    row, column = (min(place.line, len(lines) - 1), place.column) if place else (0, 0)
    line = lines[row]
    star = re.search(
        r"(?<![^\s\[{,])\*[\w-]*$",
        line[: column + 1] if line[column:][:1] == "*" else line[:column],
    )
    if star:
        problems.at(Mark(file, row + 1, star.start() + 1), _QUOTE_THE_STAR)
        lines[row] = line[: star.start()] + _STAR + line[star.start() + 1 :]
        return True
    if "\t" in line:
        cure = "; YAML does not indent with tabs, so use spaces"
    elif re.search(f"[{_CURLY_QUOTES}]", line):
        cure = "; if the curly quotes are meant as quotes, use straight ones"
    elif "escape" in (error.problem or ""):
        cure = "; put a pattern that has backslashes in single quotes"
    else:
        cure = "; check the indentation, and put a value that has { } [ ] , : # or @ in quotes"
    opened = (
        f" ({error.context} at line {error.context_mark.line + 1})" if error.context_mark else ""
    )
    problems.at(Mark(file, row + 1, column + 1), f"not valid YAML: {error.problem}{opened}{cure}")
    return False


class _Refusal(Exception):
    """A fault after which reading stops."""


class _Builder:
    def __init__(self, file: PolicyFile) -> None:
        self._file = file
        self.problems = Problems()
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._values = 0
        self._aliased = 0

    def document(self, events: Iterator[Any]) -> Node:
        root: Node | None = None
        for event in events:
            if isinstance(event, yaml.NodeEvent) and not _is_empty(event):
                if root is not None:
                    raise _Refusal(
                        self._mark(event),
                        "a policy is one YAML document; remove the '---' before this",
                    )
                root = self._node(event, events, 0, "")
        return root or Mapping(Mark(self._file))

    def _mark(self, event: Any) -> Mark:
        return Mark(self._file, event.start_mark.line + 1, event.start_mark.column + 1)

    def _node(self, event: Any, events: Iterator[Any], depth: int, key: str) -> Node:
        mark = self._mark(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", mark, depth)
        if depth > _DEEPEST:
            raise _Refusal(mark, "the policy is nested too deeply")
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            self.problems.at(
                mark,
                "an unquoted '!' starts a YAML tag; use quotes, and 'except' to leave names out",
            )
        before = self._values
        self._values += 1
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, mark, key)
        elif isinstance(event, yaml.SequenceStartEvent):
            children = iter(lambda: _next_child(events), None)
            node = Items(
                mark, tuple(self._node(child, events, depth + 1, key) for child in children)
            )
        else:
            node = self._mapping(mark, events, depth)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _alias(self, name: str, mark: Mark, depth: int) -> Node:
        if name not in self._anchors:
            self.problems.at(mark, _QUOTE_THE_STAR)
            return Scalar(mark, f"*{name}", unresolved=True)
        node, size = self._anchors[name]
        self._values += size
        self._aliased += size
        if self._aliased > _MOST_ALIASED_VALUES or depth + _height(node) > _DEEPEST:
            raise _Refusal(
                mark, "runaway aliases: they expand too far; use 'vars' or a 'file:' list instead"
            )
        return node

    def _scalar(self, event: Any, mark: Mark, key: str) -> Scalar:
        text = event.value.replace(_STAR, "*")
        if _is_empty(event):
            self.problems.at(
                mark, f"{f'{key!r}' if key else 'this'} has no value; give it one, or remove it"
            )
            return Scalar(mark, "", unresolved=True)
        if key not in PROSE_KEYS:
            if not event.style and text.startswith(tuple(_CURLY_QUOTES)):
                self.problems.at(mark, "curly quotes are part of the text; use straight ones")
            if invisible := _INVISIBLE.search(text):
                self.problems.at(
                    mark, f"this holds the invisible character U+{ord(invisible[0]):04X}; retype it"
                )
                return Scalar(mark, text, unresolved=True)
            text = text.removesuffix("\n") if event.style in ("|", ">") else text
        return Scalar(mark, text)

    def _mapping(self, mark: Mark, events: Iterator[Any], depth: int) -> Mapping:
        own, merged = Mapping(mark), Mapping(mark)
        for event in iter(lambda: _next_child(events), None):
            key = self._node(event, events, depth + 1, "")
            value = self._node(
                next(events), events, depth + 1, key.text if isinstance(key, Scalar) else ""
            )
            if not isinstance(key, Scalar):
                self.problems.at(
                    key.mark, "a key must be a word; if this is a value, put it in quotes"
                )
            elif key.text in own.keys:
                first = own.keys[key.text].line
                self.problems.at(
                    key.mark, f"duplicate key '{key.text}' (also on line {first}); merge the two"
                )
            elif key.text == "<<" and all(isinstance(item, Mapping) for item in elements(value)):
                for base in elements(value):
                    assert isinstance(base, Mapping)
                    merged = Mapping(mark).updated(base).updated(merged)
            else:
                own.values[key.text], own.keys[key.text] = value, key.mark
        return merged.updated(own)


def _next_child(events: Iterator[Any]) -> Any:
    event = next(events)
    return None if isinstance(event, yaml.CollectionEndEvent) else event


def _is_empty(event: Any) -> bool:
    return (
        isinstance(event, yaml.ScalarEvent)
        and not event.style
        and event.value in ("", "~", "null", "Null", "NULL")
    )


def _height(node: Node) -> int:
    children = (
        ()
        if isinstance(node, Scalar)
        else node.items
        if isinstance(node, Items)
        else node.values.values()
    )
    return 1 + max(map(_height, children), default=0)
