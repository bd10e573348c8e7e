"""A policy as a tree in which every value keeps its spelling and its position."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from binaudit.errors import PolicyProblem

PROSE_KEYS = ("description", "help", "reason")


@dataclass(frozen=True)
class PolicyFile:
    name: str  # as reported
    path: Path
    built_in: bool = False
    text: str | None = None  # for a policy that is not on disk


@dataclass(frozen=True)
class Mark:
    file: PolicyFile
    line: int = 1
    column: int = 1


@dataclass(frozen=True)
class Scalar:
    mark: Mark
    text: str
    unresolved: bool = (
        False  # it stands in for a value that is not known, so it earns no further complaint
    )


@dataclass(frozen=True)
class Items:
    mark: Mark
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Mapping:
    mark: Mark
    values: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Mark] = field(default_factory=dict)

    def only(self, keep: Callable[[str], bool]) -> "Mapping":
        return Mapping(
            self.mark, {key: node for key, node in self.values.items() if keep(key)}, self.keys
        )

    def updated(self, other: "Mapping") -> "Mapping":
        return Mapping(self.mark, self.values | other.values, self.keys | other.keys)


Node = Scalar | Items | Mapping


class Problems(list[PolicyProblem]):
    def at(self, mark: Mark, message: str) -> None:
        self.append(PolicyProblem(mark.file.name, mark.line, mark.column, message))


def elements(node: Node | None) -> Sequence[Node]:
    """Wherever a list is expected, one value may stand alone."""
    return () if node is None else node.items if isinstance(node, Items) else (node,)


def plain(node: Node, scalar: Callable[[Scalar], str] = lambda scalar: scalar.text) -> Any:
    if isinstance(node, Scalar):
        return scalar(node)
    if isinstance(node, Items):
        return [plain(item, scalar) for item in node.items]
    return {key: plain(value, scalar) for key, value in node.values.items()}


def flow(value: Any) -> str:
    """Plain data as one line of YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if re.fullmatch(r"[\w$/][\w$/.+-]*", value, re.ASCII) and value.lower() != "null":
        return str(value)
    return json.dumps(value, ensure_ascii=not value.isprintable())
