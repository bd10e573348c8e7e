"""The rules of a policy with a variable that each bundle's name gives a value."""

from collections.abc import Sequence
from dataclasses import replace

from binaudit.inputs.model import Bundle
from binaudit.policy.expansion import Expander
from binaudit.policy.inheritance import WrittenRule
from binaudit.policy.loaded import Policy, UnfitBundleError
from binaudit.policy.nodes import Problems
from binaudit.policy.rules import RuleBuilder
from binaudit.policy.variables import DeclaredVariables


class RulesPerBundle:
    def __init__(self, rules: Sequence[WrittenRule], variables: DeclaredVariables) -> None:
        self._rules = rules
        self._variables = variables
        self._made: dict[tuple[tuple[str, ...], ...], Policy] = {}  # by the variables' values

    def __call__(self, policy: Policy, bundle: Bundle) -> Policy:
        problems = Problems()
        variables = self._variables.for_bundle(bundle.base_name, policy.variables, problems)
        if problems:
            raise UnfitBundleError(bundle, problems[0].message)
        key = tuple(variables.values.values())
        if key in self._made:
            return self._made[key]

        builder = RuleBuilder(variables, Expander(variables, problems), problems)
        rules = builder.build(self._rules)
        if problems:
            values = [
                f"{name}={','.join(variables.values[name])}" for name in self._variables.waiting
            ]
            first = problems[0]
            raise UnfitBundleError(
                bundle,
                f"its name gives {' and '.join(values)}, which {first.file}:{first.line} "
                f"cannot use: {first.message}",
            )
        self._made[key] = replace(policy, rules=tuple(rules), variables=variables.values)
        return self._made[key]
