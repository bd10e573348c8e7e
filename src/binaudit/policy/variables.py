"""The variables that a policy declares, and their values in this run."""

import re

from binaudit.errors import UsageError, suggest
from binaudit.patterns import Pattern, PatternSet
from binaudit.policy.models import Variable, Variables
from binaudit.policy.nodes import Mapping, Mark, Problems
from binaudit.policy.validation import validated

VARIABLE_USE = re.compile(r"(?<!\$)\$\(([^()]*)\)")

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

        if not problems:  # otherwise the declaration may be in a part that could not be read
            self._refuse_undeclared_arguments()
        for name, node in nodes.items():
            if variable := validated(Variable, node, problems):
                self._valid[name] = variable
                self._assign(name, variable, node.mark)

    def declares(self, name: str) -> bool:
        return name in self._nodes

    def check_declared(self, name: str, mark: Mark) -> None:
        if self.declares(name):
            return
        hint = suggest(name, self._nodes) if self._nodes else "declare it under 'vars'"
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

    def _assign(self, name: str, variable: Variable, mark: Mark) -> None:
        if name in self._given:
            values = tuple(self._given[name])
            source = f"--var {name}"
        elif variable.default is not None:
            values = variable.default
            source = f"the variable '{name}'"
        else:
            self._report_missing(name, variable, mark)
            return

        if fault := _fault_in(values, variable.choices):
            self._problems.at(mark, f"{source} {fault}")
        else:
            self.values[name] = values

    def _report_missing(self, name: str, variable: Variable, mark: Mark) -> None:
        if not self._need_values:
            return
        message = f"the variable '{name}' has no default; pass --var {name}=VALUE"
        if variable.choices:
            message += f", one of: {', '.join(variable.choices.texts)}"
        self._problems.at(mark, message)


def _fault_in(values: tuple[str, ...], choices: PatternSet | None) -> str | None:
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
