"""The pieces of a first policy, as YAML that a person would write and will go on to edit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from binaudit.policy.nodes import flow

_WIDTH = 108


@dataclass(kw_only=True)
class Learnt:
    """What a build has shown about one subject."""

    rules: list[str] = field(default_factory=list)
    left_open: list[str] = field(default_factory=list)  # so that a reader does not rely on it


def rule(id: str, description: str, lines: Sequence[str]) -> str:
    return "\n".join([f"  - id: {id}", f"    description: {description}", *lines]) + "\n"


def numbered(id: str, description: str, bodies: Sequence[Sequence[str]]) -> list[str]:
    return [
        rule(f"{id}-{number}" if len(bodies) > 1 else id, description, lines)
        for number, lines in enumerate(bodies, start=1)
    ]


def option(check: str, key: str, values: Iterable[str]) -> list[str]:
    """A rule's check, and its first option."""
    return [f"    {check}:", listed(key, values, indent=6)]


def only_files(patterns: Iterable[str], *, optional: bool) -> list[str]:
    lines = [listed("files", patterns, indent=4)]
    return [*lines, "    optional: true"] if optional else lines


def listed(key: str, values: Iterable[str], *, indent: int) -> str:
    """A key with its values in brackets, wrapped."""
    margin = " " * indent
    lines = []
    line = f"{margin}{key}: ["
    for position, value in enumerate(values):
        text = flow(value)
        if position > 0 and len(line) + len(text) > _WIDTH:
            lines.append(line.rstrip())
            line = f"{margin}  "
        line += f"{text}, "
    lines.append(line.removesuffix(", ") + "]")
    return "\n".join(lines)
