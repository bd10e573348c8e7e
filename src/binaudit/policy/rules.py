"""Makes rules from their merged nodes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from binaudit.checks.lists.built_in import LISTS
from binaudit.errors import UsageError
from binaudit.model.findings import Origin
from binaudit.policy.expansion import Expander
from binaudit.policy.inheritance import WrittenRule
from binaudit.policy.keys import (
    check_keys,
    check_named,
    is_check,
    is_own_list,
    list_keys,
    list_named,
)
from binaudit.policy.loaded import Rule, WrittenCheck
from binaudit.policy.models import Condition, RuleKeys, condition_on
from binaudit.policy.nodes import Mapping, Problems, Scalar, flow, plain
from binaudit.policy.validation import keys_of, validated
from binaudit.policy.variables import DeclaredVariables


class RuleBuilder:
    def __init__(
        self, variables: DeclaredVariables, expander: Expander, problems: Problems
    ) -> None:
        self._variables = variables
        self._expander = expander
        self._problems = problems
        self._written_by_id: dict[str, Mapping] = {}

    def build(self, written_rules: Iterable[WrittenRule]) -> list[Rule]:
        """Leaves out each rule that has a problem, or waits for the value of a variable."""
        rules = []
        for written in written_rules:
            node = self._expander.with_variables(written.node)
            assert isinstance(node, Mapping)
            self._claim_id(node.text_at("id"), written.node)
            if rule := self._rule(node):
                if written.only_warns and rule.keys.severity == "error":
                    rule = replace(rule, keys=rule.keys.model_copy(update={"severity": "warning"}))
                rules.append(replace(rule, ways_in=written.ways_in))
            elif self._variables.waiting:
                rules += [replace(one, ways_in=written.ways_in) for one in _outline(node)]
        return rules

    def _claim_id(self, rule_id: str, written: Mapping) -> None:
        """Findings and waivers know a rule only by its id, so variables may not make one twice."""
        if not rule_id:
            return
        first = self._written_by_id.setdefault(rule_id, written)
        first_id = first.text_at("id")
        own_id = written.text_at("id")
        if first is written or (own_id and own_id == first_id):
            return  # an id that is written twice was reported when the rules were merged
        self._problems.at(
            written.mark,
            f"duplicate id '{rule_id}' (also at {first.mark.file_and_line}, once variables are "
            "put in); rename one, or to replace an inherited rule write its id as it is written",
        )

    def _rule(self, node: Mapping) -> Rule | None:
        check_names = list(filter(is_check, node.values))
        written = self._expander.with_pattern_files(node.without(check_names))
        assert isinstance(written, Mapping)
        conditions = {
            key: self._condition(value, excuses=key == "unless")
            for key, value in written.values.items()
            if key in ("when", "unless") and isinstance(value, Mapping)
        }
        rest = written.without(conditions)
        keys = validated(RuleKeys, rest, self._problems, other_keys=check_keys)

        # With an unknown key, which may be a misspelt check, there is a better complaint.
        if set(node.values) <= set(keys_of(RuleKeys)):
            self._problems.at(
                node.mark,
                "this rule has nothing to check; give it a check such as imports: {deny: NAME}, "
                "or the id of a rule that this policy inherits",
            )

        checks = [self._check(name, node) for name in check_names]
        valid_checks = tuple(check for check in checks if check)
        if keys is None or len(valid_checks) < len(checks) or not all(conditions.values()):
            return None
        return Rule(keys=keys.model_copy(update=conditions), checks=valid_checks)

    def _condition(self, node: Mapping, *, excuses: bool) -> Condition | None:
        names = [name for name in LISTS if name in node.values]
        names += filter(is_own_list, node.values)
        try:
            model = condition_on(*map(list_named, names), excuses=excuses)
        except UsageError as error:
            self._problems.at(node.mark, str(error))
            return None
        condition = validated(model, node, self._problems, other_keys=list_keys)
        if condition:
            for name, patterns in condition.vars.items():
                self._variables.check_condition(name, patterns, node.mark)
        return condition

    def _check(self, name: str, rule: Mapping) -> WrittenCheck | None:
        try:
            model = check_named(name)
        except UsageError as error:
            self._problems.at(rule.keys[name], str(error))
            return None
        options = rule.values[name]
        if isinstance(options, Scalar) and options.text.lower() == "true":
            options = Mapping(mark=options.mark)
        if not isinstance(options, Mapping):
            self._problems.about(
                options,
                f"'{name}' takes options, as in {name}: {model.example} "
                "(to disable a rule: severity: off)",
            )
            return None
        options = self._expander.with_pattern_files(options)
        check = validated(model, options, self._problems, parse=model.parse)
        if check is None:
            return None
        return WrittenCheck(check=check, origin=_origin(name, rule))


def _outline(node: Mapping) -> list[Rule]:
    """What is known of a rule before a bundle's name completes it: not its checks' options."""
    others = node.values.keys() - {"id", "severity", "description", "help"}
    keys = validated(RuleKeys, node.without(others), Problems())
    if keys is None:  # the fault has been reported
        return []
    checks = []
    for name in filter(is_check, node.values):
        with suppress(UsageError):  # so has this
            check = check_named(name).model_construct()
            checks.append(WrittenCheck(check=check, origin=_origin(name, node)))
    return [Rule(keys=keys, checks=tuple(checks))]


def _origin(check: str, rule: Mapping) -> Origin:
    return rule.keys[check].origin(f"{check}: {flow(plain(rule.values[check]))}")
