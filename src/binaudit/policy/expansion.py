"""Puts variables and `file:` lists in place. Either may turn one item into many."""

import math
import re
from collections.abc import Callable
from copy import copy
from itertools import product
from pathlib import Path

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
from binaudit.policy.sources import file_at, read_text
from binaudit.policy.variables import VARIABLE_USE, DeclaredVariables

_SHELL_STYLE_USE = re.compile(r"\$\{(\w+)\}")
_UNCLOSED_USE = re.compile(r"(?<!\$)\$\([^)]*$")
_PATTERN_FILE = re.compile(r"file:(?!:)")
_COMMENT = re.compile(r"(?:^|\s)#")
_KEYS_WITHOUT_PATTERNS = (*PROSE_KEYS, "id")
_KEYS_THAT_NEED_PATTERNS = ("deny", "require")
# An empty list makes these stricter. Elsewhere it would leave something unchecked.
_KEYS_THAT_MAY_BE_EMPTY = ("except", "exclude", "headers", "host", "preloaded")
_KEYS_FOR_WHOLE_RUN = ("id", "severity")
_MOST_ITEMS = 100_000


class Expander:
    def __init__(self, variables: DeclaredVariables, problems: Problems) -> None:
        self._variables = variables
        self._problems = problems
        self.files: list[Path] = []  # the pattern files that were read
        self._serves_whole_run = False

    def for_whole_run(self) -> "Expander":
        """For the parts of a policy that are the same in every bundle."""
        expander = copy(self)  # it adds to the same list of files
        expander._serves_whole_run = True
        return expander

    def expanded(self, node: Node) -> Node:
        return self.with_pattern_files(self.with_variables(node))

    def with_variables(self, node: Node) -> Node:
        return _rewrite(self._with_variables_in_keys(node), self._substitute)

    def with_pattern_files(self, node: Node) -> Node:
        return _rewrite(node, self._include)

    def _with_variables_in_keys(self, node: Node) -> Node:
        if not isinstance(node, Mapping):
            return node
        renamed = Mapping(mark=node.mark)
        for written, value in node.values.items():
            keys = self._substitute(Scalar(mark=node.keys[written], text=written), "")
            for key in elements(keys):
                assert isinstance(key, Scalar)
                if key.text in renamed.values:
                    self._problems.at(key.mark, f"duplicate key '{key.text}'; merge the two")
                renamed.put(key, self._with_variables_in_keys(value))
        return renamed

    def _substitute(self, scalar: Scalar, key: str) -> Node:
        if "$" not in scalar.text:
            return scalar
        is_prose = key in PROSE_KEYS
        if not is_prose:
            self._report_miswritten_uses(scalar)

        names = list(dict.fromkeys(VARIABLE_USE.findall(scalar.text)))
        for name in names:
            self._variables.check_declared(name, scalar.mark)
            self._refuse_if_from_bundle(name, scalar, key)
        if not all(name in self._variables.values for name in names):
            return scalar.as_unresolved()

        choices = [self._variables.values[name] for name in names]
        if is_prose:
            choices = [(", ".join(values),) for values in choices]
        if not all(choices) and key not in _KEYS_THAT_MAY_BE_EMPTY:
            keys = ", ".join(_KEYS_THAT_MAY_BE_EMPTY)
            message = f"a variable here is empty; give it a value, or use it only in {keys}"
            self._problems.at(scalar.mark, message)
            return scalar.as_unresolved()
        if math.prod(map(len, choices)) > _MOST_ITEMS:
            message = f"its variables make more than {_MOST_ITEMS} items of this"
            self._problems.at(scalar.mark, message)
            return scalar.as_unresolved()

        items = []
        for values in product(*choices):
            text = _fill(scalar.text, dict(zip(names, values, strict=True)))
            items.append(Scalar(mark=scalar.mark, text=text))
        if len(items) == 1:
            return items[0]
        return Items(mark=scalar.mark, items=tuple(items))

    def _refuse_if_from_bundle(self, name: str, scalar: Scalar, key: str) -> None:
        if not self._variables.is_from_bundle(name):
            return
        if self._serves_whole_run or key in _KEYS_FOR_WHOLE_RUN:
            self._problems.at(
                scalar.mark,
                f"'{name}' comes from each bundle's name, so it cannot stand in an id, a severity, "
                "a target, 'ignore' or a waiver; use it in a rule's checks, files or conditions",
            )

    def _report_miswritten_uses(self, scalar: Scalar) -> None:
        for name in _SHELL_STYLE_USE.findall(scalar.text):
            if self._variables.declares(name):
                message = f"'${{{name}}}' is plain text; for the variable write $({name})"
                self._problems.at(scalar.mark, message)
        if _UNCLOSED_USE.search(scalar.text):
            self._problems.at(scalar.mark, "'$(' is not closed; a variable is written $(name)")

    def _include(self, scalar: Scalar, key: str) -> Node:
        if key in _KEYS_WITHOUT_PATTERNS or scalar.unresolved:
            return scalar
        if not _PATTERN_FILE.match(scalar.text):
            return scalar

        file = file_at(scalar.mark.directory / scalar.text.removeprefix("file:").strip())
        self.files.append(file.path)
        text = read_text(file, self._problems, scalar.mark)
        if text is None:
            return scalar.as_unresolved()

        patterns = _patterns_in(text, file)
        if not patterns and key in _KEYS_THAT_NEED_PATTERNS:
            message = f"{file.name} holds no pattern, so '{key}' has nothing to check"
            self._problems.at(scalar.mark, message)
            return scalar.as_unresolved()
        return self.with_variables(Items(mark=scalar.mark, items=tuple(patterns)))


def _rewrite(node: Node, change: Callable[[Scalar, str], Node], key: str = "") -> Node:
    """Calls `change` with each scalar and the key that it stands under."""
    if isinstance(node, Scalar):
        return change(node, key)
    if isinstance(node, Mapping):
        values = {name: _rewrite(value, change, name) for name, value in node.values.items()}
        return Mapping(mark=node.mark, values=values, keys=node.keys)
    items: list[Node] = []
    for item in node.items:
        if isinstance(item, Scalar):
            items += elements(change(item, key))  # if it becomes a list, that is spliced in
        else:
            items.append(_rewrite(item, change, key))
    return Items(mark=node.mark, items=tuple(items))


def _fill(text: str, values: dict[str, str]) -> str:
    return VARIABLE_USE.sub(lambda use: values[use[1]], text).replace("$$(", "$(")


def _patterns_in(text: str, file: PolicyFile) -> list[Scalar]:
    patterns = []
    for number, line in enumerate(text.split("\n"), 1):
        pattern = _COMMENT.split(line, maxsplit=1)[0].strip()
        if pattern:
            patterns.append(Scalar(mark=Mark(file=file, line=number), text=pattern))
    return patterns
