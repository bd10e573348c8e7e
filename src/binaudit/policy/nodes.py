"""A policy as a tree in which every value keeps its spelling and its position."""

import json
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from binaudit.errors import PolicyProblem
from binaudit.model.findings import Origin

PROSE_KEYS = ("description", "message", "help", "reason")

_LONGEST_QUOTE = 160
_NEEDS_NO_QUOTES = re.compile(r"[\w$/][\w$/.+-]*", re.ASCII)


@dataclass(frozen=True)
class PolicyFile:
    name: str  # as reported
    path: Path
    built_in: bool = field(default=False, kw_only=True)
    text: str | None = field(default=None, kw_only=True)  # for a policy that is not on disk


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A place in a policy or pattern file."""

    file: PolicyFile
    line: int = 1
    column: int = 1
    unquoted: bool = field(default=False, compare=False)  # a YAML value without quotes is here

    @property
    def directory(self) -> Path:
        """What a path that is written here is relative to."""
        return self.file.path.parent

    @property
    def file_and_line(self) -> str:
        return f"{self.file.name}:{self.line}"

    def origin(self, quote: str) -> Origin:
        if len(quote) > _LONGEST_QUOTE:
            quote = quote[: _LONGEST_QUOTE - 3] + "..."
        return Origin(file=self.file.name, line=self.line, text=quote, built_in=self.file.built_in)


@dataclass(frozen=True, kw_only=True)
class Scalar:
    mark: Mark
    text: str
    unresolved: bool = False  # its real value is not known, so it gets no further complaint

    def as_unresolved(self) -> "Scalar":
        return Scalar(mark=self.mark, text=self.text, unresolved=True)


@dataclass(frozen=True, kw_only=True)
class Items:
    mark: Mark
    items: tuple["Node", ...]


@dataclass(frozen=True, kw_only=True)
class Mapping:
    mark: Mark
    values: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Mark] = field(default_factory=dict)  # where each key is written

    @classmethod
    def of_one(cls, key: str, value: "Node", *, mark: Mark) -> "Mapping":
        return cls(mark=mark, values={key: value}, keys={key: mark})

    def put(self, key: Scalar, value: "Node") -> None:
        self.values[key.text] = value
        self.keys[key.text] = key.mark

    def list_at(self, key: str) -> Sequence["Node"]:
        if key not in self.values:
            return ()
        return elements(self.values[key])

    def text_at(self, key: str) -> str:
        """Empty unless the key has one value."""
        value = self.values.get(key)
        return value.text if isinstance(value, Scalar) else ""

    def without(self, keys: Container[str]) -> "Mapping":
        values = {key: node for key, node in self.values.items() if key not in keys}
        return Mapping(mark=self.mark, values=values, keys=self.keys)

    def updated(self, other: "Mapping", *, mark: Mark) -> "Mapping":
        return Mapping(mark=mark, values=self.values | other.values, keys=self.keys | other.keys)


Node = Scalar | Items | Mapping


def _problem_at(mark: Mark, message: str) -> PolicyProblem:
    return PolicyProblem(file=mark.file.name, line=mark.line, column=mark.column, message=message)


class Problems(list[PolicyProblem]):
    """What keeps a policy from loading. Its warnings do not."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: set[PolicyProblem] = set()

    def at(self, mark: Mark, message: str) -> None:
        self.append(_problem_at(mark, message))

    def warn(self, mark: Mark, message: str) -> None:
        self.warnings.add(_problem_at(mark, message))

    def about(self, node: Node, message: str) -> None:
        """Says nothing of a value that is not known."""
        if not is_unresolved(node):
            self.at(node.mark, message)


def is_unresolved(node: Node) -> bool:
    return isinstance(node, Scalar) and node.unresolved


def elements(node: Node) -> Sequence[Node]:
    """Wherever a list is expected, one value may stand alone."""
    return node.items if isinstance(node, Items) else (node,)


def plain(node: Node, text_of: Callable[[Scalar], str] = lambda scalar: scalar.text) -> Any:
    """The tree as texts, lists and dictionaries."""
    if isinstance(node, Scalar):
        return text_of(node)
    if isinstance(node, Items):
        return [plain(item, text_of) for item in node.items]
    return {key: plain(value, text_of) for key, value in node.values.items()}


def flow(value: Any) -> str:
    """Plain data as one line of YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if _NEEDS_NO_QUOTES.fullmatch(value) and value.lower() != "null":
        return str(value)
    return json.dumps(value, ensure_ascii=not value.isprintable())
