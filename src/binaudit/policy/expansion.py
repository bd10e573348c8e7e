"""Puts variables and `file:` lists in place. Either may turn one item into many."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from binaudit.errors import UsageError, suggest
from binaudit.patterns import Pattern, PatternSet
from binaudit.policy.models import Variable, Variables
from binaudit.policy.nodes import PROSE_KEYS, Items, Mapping, Mark, Node, Problems, Scalar, elements
from binaudit.policy.reader import read_text
from binaudit.policy.sources import file_at
from binaudit.policy.validation import validated

_USE = re.compile(r"(?<!\$)\$\(([^()]*)\)")
_SHELL_STYLE = re.compile(r"\$\{(\w+)\}")
_PATTERN_FILE = re.compile(r"file:(?!:)")
_MOST_ITEMS = 100_000


def rewrite(node: Node, change: Callable[[Scalar, str], Node], key: str = "") -> Node:
    """A scalar in a list that becomes a list is spliced in."""
    if isinstance(node, Scalar):
        return change(node, key)
    if isinstance(node, Mapping):
        return Mapping(
            node.mark, {k: rewrite(value, change, k) for k, value in node.values.items()}, node.keys
        )
    items: list[Node] = []
    for item in node.items:
        changed = rewrite(item, change, key)
        items += elements(changed) if isinstance(item, Scalar) else [changed]
    return Items(node.mark, tuple(items))


class Expander:
    def __init__(
        self,
        declared: dict[str, Mapping],
        given: Variables,
        problems: Problems,
        *,
        need_values: bool,
    ) -> None:
        self._problems = problems
        self._declared = declared
        self._choices: dict[str, PatternSet | None] = {}
        self.values: dict[
            str, tuple[str, ...]
        ] = {}  # none for a variable whose value is missing or wrong
        self.files: list[Path] = []
        for name in given.keys() - declared.keys():
            if not problems:
                raise UsageError(
                    f"--var {name}: the policy declares no such variable; {suggest(name, declared)}"
                )
        for name, node in declared.items():
            if variable := validated(Variable, node, problems):
                self._choices[name] = variable.choices
                self._set(name, node.mark, variable, given, need_values)

    def _set(
        self, name: str, mark: Mark, variable: Variable, given: Variables, need_values: bool
    ) -> None:
        values = tuple(given[name]) if name in given else variable.default
        source = f"--var {name}" if name in given else f"the variable '{name}'"
        choices = variable.choices
        if values is None:
            if need_values:
                hint = f", one of: {', '.join(choices.texts)}" if choices else ""
                self._problems.at(mark, f"{source} has no default; pass --var {name}=VALUE{hint}")
        elif not values or not all(value.strip() for value in values):
            self._problems.at(mark, f"{source} is empty; give it a value")
        elif any(map(_USE.search, values)):
            self._problems.at(
                mark, f"{source} uses another variable, which is not expanded here; write it out"
            )
        elif choices and (
            outside := [value for value in values if not choices.matches_name(value)]
        ):
            self._problems.at(
                mark, f"{source} cannot be '{outside[0]}'; {suggest(outside[0], choices.texts)}"
            )
        else:
            self.values[name] = values

    def check_test(self, name: str, patterns: PatternSet, mark: Mark) -> None:
        """A condition on a misspelt variable or value would skip its rule for ever."""
        if name not in self._declared:
            self._undeclared(name, mark)
        elif name in self._choices and (choices := self._choices[name]) is None:
            self._problems.at(
                mark, f"'{name}' is tested in a condition, so declare it with 'choices'"
            )
        elif choices := self._choices.get(name):
            for pattern in patterns:
                if not any(_may_overlap(pattern, choice) for choice in choices):
                    self._problems.at(
                        mark,
                        f"'{name}' is never '{pattern.text}'; {suggest(pattern.text, choices.texts)}",
                    )

    def _undeclared(self, name: str, mark: Mark) -> None:
        hint = suggest(name, self._declared) if self._declared else "declare it under 'vars'"
        self._problems.at(
            mark,
            f"the variable '{name}' is not declared; {hint} (for that very text write $$({name}))",
        )

    def with_variables(self, node: Node) -> Node:
        return rewrite(self._in_keys(node), self._substitute)

    def _in_keys(self, node: Node) -> Node:
        if not isinstance(node, Mapping):
            return node
        renamed = Mapping(node.mark)
        for key, value in node.values.items():
            for name in elements(self._substitute(Scalar(node.keys[key], key), "")):
                assert isinstance(name, Scalar)
                if name.text in renamed.values:
                    self._problems.at(name.mark, f"duplicate key '{name.text}'; merge the two")
                renamed.values[name.text], renamed.keys[name.text] = self._in_keys(value), name.mark
        return renamed

    def _substitute(self, scalar: Scalar, key: str) -> Node:
        text, mark = scalar.text, scalar.mark
        if "$" not in text:
            return scalar
        if key not in PROSE_KEYS:
            for name in set(_SHELL_STYLE.findall(text)) & self._declared.keys():
                self._problems.at(
                    mark, f"'${{{name}}}' is plain text; for the variable write $({name})"
                )
            if re.search(r"(?<!\$)\$\([^)]*$", text):
                self._problems.at(mark, "'$(' is not closed; a variable is written $(name)")
        names = list(dict.fromkeys(_USE.findall(text)))
        for name in names:
            if name not in self._declared:
                self._undeclared(name, mark)
        if not all(name in self.values for name in names):
            return Scalar(mark, text, unresolved=True)
        options = [
            (", ".join(self.values[name]),) if key in PROSE_KEYS else self.values[name]
            for name in names
        ]
        if math.prod(map(len, options)) > _MOST_ITEMS:
            self._problems.at(mark, f"its variables make more than {_MOST_ITEMS} items of this")
            return Scalar(mark, text, unresolved=True)
        items = tuple(
            Scalar(mark, _fill(text, dict(zip(names, row, strict=True))))
            for row in product(*options)
        )
        return items[0] if len(items) == 1 else Items(mark, items)

    def with_pattern_files(self, node: Node) -> Node:
        return rewrite(node, self._include)

    def _include(self, scalar: Scalar, key: str) -> Node:
        if key in (*PROSE_KEYS, "id") or scalar.unresolved or not _PATTERN_FILE.match(scalar.text):
            return scalar
        file = file_at(scalar.mark.file.path.parent / scalar.text.removeprefix("file:").strip())
        self.files.append(file.path)
        text = read_text(file, self._problems, scalar.mark)
        if text is None:
            return Scalar(scalar.mark, scalar.text, unresolved=True)
        patterns = tuple(Scalar(Mark(file, number), line) for number, line in _pattern_lines(text))
        if not patterns and key in ("deny", "require"):
            self._problems.at(
                scalar.mark, f"{file.name} holds no pattern, so '{key}' has nothing to check"
            )
            return Scalar(scalar.mark, scalar.text, unresolved=True)
        return self.with_variables(Items(scalar.mark, patterns))


def _fill(text: str, values: dict[str, str]) -> str:
    return _USE.sub(lambda use: values[use[1]], text).replace("$$(", "$(")


def _pattern_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if pattern := re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip():
            yield number, pattern


def _may_overlap(one: Pattern, other: Pattern) -> bool:
    if one.literal is not None or other.literal is not None:
        literal, pattern = (one.literal, other) if one.literal is not None else (other.literal, one)
        return bool(pattern.test(literal or ""))
    if one.risky or other.risky:
        return True
    first, second = sorted(
        (re.split(r"[*?\[]", pattern.text)[0] for pattern in (one, other)), key=len
    )
    return second.startswith(first)
