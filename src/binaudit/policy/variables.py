"""The variables that a policy declares, and their values in this run."""

import re
from collections.abc import Sequence
from copy import copy

from binaudit.errors import UsageError, suggest
from binaudit.patterns import Pattern, PatternSet
from binaudit.policy.models import Variable, Variables
from binaudit.policy.nodes import Mapping, Mark, Problems
from binaudit.policy.validation import validated

VARIABLE_USE = re.compile(r"(?<!\$)\$\(([^()]*)\)")

# A value is put into patterns, so a bundle's name must not be able to write one.
_PLAIN_VALUE = re.compile(r"[\w.+~-]+")
_WILDCARD = re.compile(r"[*?\[]")


class DeclaredVariables:
    def __init__(
        self, nodes: dict[str, Mapping], given: Variables, problems: Problems, *, need_values: bool
    ) -> None:
        self._nodes = nodes
        self._given = given
        self._problems = problems
        self._need_values = need_values
        self._valid: dict[str, Variable] = {}
        # A variable whose value is missing or wrong has no entry.
        self.values: dict[str, tuple[str, ...]] = {}
        self.waiting: list[str] = []  # those that each bundle's name will give a value

        if not problems:  # otherwise the declaration may be in a part that could not be read
            self._refuse_undeclared_arguments()
        for name, node in nodes.items():
            if variable := validated(Variable, node, problems):
                self._valid[name] = variable
                self._assign(name, variable)

    def declares(self, name: str) -> bool:
        return name in self._nodes

    def is_from_bundle(self, name: str) -> bool:
        return name in self._valid and self._valid[name].from_bundle is not None

    def for_bundle(
        self, bundle_name: str, outer: Variables, problems: Problems
    ) -> "DeclaredVariables":
        """These variables, with those that were waiting taken from this name.

        `outer` has the values in the bundle that holds this one, for a name that does not fit.
        """
        found = copy(self)
        found._problems = problems
        found.values = dict(self.values)
        found.waiting = []
        for name in self.waiting:
            found._assign_from_bundle(name, bundle_name, outer)
        return found

    def check_declared(self, name: str, mark: Mark) -> None:
        if self.declares(name):
            return
        hint = suggest(name, self._nodes) if self._nodes else "declare it under 'vars'"
        if name == "ORIGIN":
            hint = "for the file's directory write $ORIGIN"
        self._problems.at(
            mark,
            f"the variable '{name}' is not declared; {hint} (for that very text write $$({name}))",
        )

    def check_condition(self, name: str, patterns: PatternSet, mark: Mark) -> None:
        """A condition on a misspelt variable or value would skip its rule for ever."""
        self.check_declared(name, mark)
        if name not in self._valid:
            return
        choices = self._valid[name].choices
        if choices is None:
            message = f"'{name}' is tested in a condition, so declare it with 'choices'"
            self._problems.at(mark, message)
            return
        for pattern in patterns:
            if not any(_may_overlap(pattern, choice) for choice in choices):
                hint = suggest(pattern.text, choices.texts)
                self._problems.at(mark, f"'{name}' is never '{pattern.text}'; {hint}")

    def _refuse_undeclared_arguments(self) -> None:
        for name in self._given:
            if not self.declares(name):
                hint = suggest(name, self._nodes)
                raise UsageError(f"--var {name}: the policy declares no such variable; {hint}")

    def _assign(self, name: str, variable: Variable) -> None:
        if name in self._given:
            self._set(name, self._given[name], source=f"--var {name}")
        elif variable.from_bundle is not None:
            self.waiting.append(name)
            for values in (variable.default, *variable.map.values()):
                if values is not None:
                    self._accepts(name, values, source=f"the variable '{name}'")
        elif variable.default == () and variable.choices is None:
            self.values[name] = ()
        elif variable.default is not None:
            self._set(name, variable.default, source=f"the variable '{name}'")
        elif self._need_values:
            message = f"the variable '{name}' has no default; pass --var {name}=VALUE"
            if variable.choices:
                message += f", one of: {', '.join(variable.choices.texts)}"
            self._problems.at(self._nodes[name].mark, message)

    def _set(self, name: str, values: Sequence[str], *, source: str) -> None:
        if self._accepts(name, values, source=source):
            self.values[name] = tuple(values)

    def _accepts(self, name: str, values: Sequence[str], *, source: str) -> bool:
        """Reports why not."""
        if fault := _fault_in(values, self._valid[name].choices):
            self._problems.at(self._nodes[name].mark, f"{source} {fault}")
        return not fault

    def _assign_from_bundle(self, name: str, bundle_name: str, outer: Variables) -> None:
        variable = self._valid[name]
        mark = self._nodes[name].mark
        values = _values_in(bundle_name, variable) or outer.get(name) or variable.default
        if values is None:
            self._problems.at(
                mark,
                f"its name gives the variable '{name}' no value (see 'from_bundle' at "
                f"{mark.file_and_line}); pass --var {name}=VALUE, or declare a default",
            )
        else:
            self._set(name, values, source=f"the variable '{name}', taken from its name,")


def _values_in(bundle_name: str, variable: Variable) -> tuple[str, ...] | None:
    """None if the name does not fit."""
    assert variable.from_bundle is not None
    match = variable.from_bundle.search(bundle_name)
    if match is None or not match[1]:
        return None
    for spelling, values in variable.map.items():
        if spelling.matches_name(match[1]):
            return values
    if not _PLAIN_VALUE.fullmatch(match[1]):
        return None
    return (match[1],)


def _fault_in(values: Sequence[str], choices: PatternSet | None) -> str | None:
    if not values or not all(value.strip() for value in values):
        return "is empty; give it a value"
    if any(map(VARIABLE_USE.search, values)):
        return "uses another variable, which is not expanded here; write it out"
    for value in values:
        if choices and not choices.matches_name(value):
            return f"cannot be '{value}'; {suggest(value, choices.texts)}"
    return None


def _may_overlap(one: Pattern, other: Pattern) -> bool:
    """False only if no value can match both."""
    if one.literal is not None:
        return PatternSet([other]).matches_name(one.literal)
    if other.literal is not None:
        return PatternSet([one]).matches_name(other.literal)
    if one.risky or other.risky:
        return True
    one_start = _WILDCARD.split(one.text)[0]
    other_start = _WILDCARD.split(other.text)[0]
    return one_start.startswith(other_start) or other_start.startswith(one_start)
