"""Makes rules from their merged nodes."""

from collections.abc import Iterable

from binaudit.checks.registry import CHECKS
from binaudit.policy.expansion import Expander
from binaudit.policy.loaded import Rule, WrittenCheck
from binaudit.policy.models import Condition, RuleKeys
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

    def build(self, nodes: Iterable[Mapping]) -> list[Rule]:
        """Leaves out each rule that has a problem, or waits for the value of a variable."""
        rules = []
        for written in nodes:
            node = self._expander.with_variables(written)
            assert isinstance(node, Mapping)
            self._claim_id(node.text_at("id"), written)
            if rule := self._rule(node):
                rules.append(rule)
            elif self._variables.waiting:
                rules += _outline(node)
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
        own_keys = self._expander.with_pattern_files(node.without(CHECKS))
        keys = validated(RuleKeys, own_keys, self._problems, other_keys=CHECKS)
        if keys:
            self._check_condition(keys.when, node, "when")
            self._check_condition(keys.unless, node, "unless")

        # With an unknown key, which may be a misspelt check, there is a better complaint.
        if set(node.values) <= set(keys_of(RuleKeys)):
            self._problems.at(
                node.mark,
                "this rule has nothing to check; give it a check such as imports: {deny: NAME}, "
                "or the id of a rule that this policy inherits",
            )

        checks = [self._check(name, node) for name in node.values if name in CHECKS]
        valid_checks = tuple(check for check in checks if check)
        if keys is None or len(valid_checks) < len(checks):
            return None
        if keys.unless:
            keys = keys.model_copy(update={"unless": _excusing(keys.unless)})
        return Rule(keys=keys, checks=valid_checks)

    def _check_condition(self, condition: Condition | None, rule: Mapping, key: str) -> None:
        if condition is None:
            return
        for name, patterns in condition.vars.items():
            self._variables.check_condition(name, patterns, rule.values[key].mark)

    def _check(self, name: str, rule: Mapping) -> WrittenCheck | None:
        model = CHECKS[name]
        options = rule.values[name]
        origin = rule.keys[name].origin(f"{name}: {flow(plain(options))}")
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
        return WrittenCheck(check=check, origin=origin)


def _outline(node: Mapping) -> list[Rule]:
    """What is known of a rule before a bundle's name completes it: not its checks' options."""
    others = node.values.keys() - {"id", "severity", "description", "help"}
    keys = validated(RuleKeys, node.without(others), Problems())
    if keys is None:  # the fault has been reported
        return []
    checks = []
    for name, options in node.values.items():
        if name in CHECKS:
            origin = node.keys[name].origin(f"{name}: {flow(plain(options))}")
            checks.append(WrittenCheck(check=CHECKS[name].model_construct(), origin=origin))
    return [Rule(keys=keys, checks=tuple(checks))]


def _excusing(condition: Condition) -> Condition:
    """`unless` lets a file pass, so its patterns take the narrower reading."""
    entries = {name: getattr(condition, name) for name in condition.model_fields_set}
    for file_list, patterns in condition.per_file:
        entries[file_list.name] = patterns.read_as(file_list.domain, excuses=True)
    return condition.model_construct(**entries)
