"""Loads policies: read, merge, expand, validate. Every problem is reported at once."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from binaudit.checks.registry import CHECKS
from binaudit.errors import PolicyError, UsageError
from binaudit.model.findings import Origin
from binaudit.patterns import NO_PATTERNS
from binaudit.policy.expansion import Expander
from binaudit.policy.inheritance import Merger
from binaudit.policy.loaded import Policy, Rule, Waiver, WrittenCheck
from binaudit.policy.models import Condition, Header, RuleKeys, Variables, WaiverKeys
from binaudit.policy.nodes import (
    Items,
    Mapping,
    Mark,
    Node,
    PolicyFile,
    Problems,
    Scalar,
    elements,
    flow,
    plain,
)
from binaudit.policy.sources import locate, nearest_policy
from binaudit.policy.validation import keys_of, validated

_LONGEST_QUOTE = 160


def load(names: Sequence[str], given: Variables, *, need_values: bool = True) -> Policy:
    """With no name, the nearest policy file or the default. Without `need_values` the result is only to look at."""
    try:
        files = [locate(name, Path()) for name in names or [nearest_policy()]]
    except ValueError as error:
        raise UsageError(str(error)) from None
    return load_files(files, given, need_values=need_values)


def load_files(
    files: Sequence[PolicyFile], given: Variables, *, need_values: bool = True
) -> Policy:
    problems = Problems()
    merger = Merger(problems)
    merged = merger.siblings((file, None) for file in files)
    expander = Expander(merged.variables, given, problems, need_values=need_values)
    rules = _rules(list(merged.rules.values()), expander, problems)
    waivers = list(_waivers(merged.waivers, expander, problems))
    start = Mark(files[0])
    ignored = expander.with_pattern_files(
        expander.with_variables(Items(start, tuple(merged.ignore)))
    )
    header = validated(Header, Mapping(start, {"ignore": ignored}, {"ignore": start}), problems)
    targets = [
        _target(t) for node in merged.targets for t in elements(expander.with_variables(node))
    ]
    unfinished = len(rules) < len(merged.rules)
    if not problems and not unfinished and all(rule.keys.severity == "off" for rule in rules):
        cure = "every rule is off" if rules else "give it 'rules' or 'extends'"
        problems.at(start, f"the policy has nothing to check; {cure}")
    if problems:
        raise PolicyError(problems)
    stale = merged.stale_waivers or {"warning"}
    return Policy(
        names=tuple(dict.fromkeys(file.name for file in files)),
        description=merged.description,
        rules=tuple(rules),
        rule_count=len(merged.rules),
        waivers=tuple(waivers),
        variables=expander.values,
        targets=tuple(targets),
        ignore=header.ignore if header else NO_PATTERNS,
        stale_waivers="error" if "error" in stale else "warning" if "warning" in stale else "off",
        files=(*merger.files, *expander.files),
    )


def _target(node: Node) -> str:
    text = node.text if isinstance(node, Scalar) else ""
    directory = glob.escape(os.path.relpath(node.mark.file.path.parent))
    return text if os.path.isabs(text) else os.path.normpath(os.path.join(directory, text))


def _origin(mark: Mark, text: str) -> Origin:
    short = text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
    return Origin(file=mark.file.name, line=mark.line, text=short, built_in=mark.file.built_in)


def _rules(nodes: list[Mapping], expander: Expander, problems: Problems) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for node in nodes:
        if rule := _rule(node, expander, problems):
            if rule.id in rules and rule.id != plain(node.values["id"]):
                problems.at(node.mark, f"duplicate id '{rule.id}'; rename one")
            rules[rule.id if rule.id not in rules else f"\0{len(rules)}"] = rule
    return list(rules.values())


def _rule(written: Mapping, expander: Expander, problems: Problems) -> Rule | None:
    node = expander.with_variables(written)
    assert isinstance(node, Mapping)
    others = expander.with_pattern_files(node.only(lambda key: key not in CHECKS))
    keys = validated(RuleKeys, others, problems, other_keys=CHECKS)
    for name in ("when", "unless") if keys else ():
        condition: Condition | None = getattr(keys, name)
        for variable, patterns in condition.vars.items() if condition else ():
            expander.check_test(variable, patterns, node.values[name].mark)
    names = [key for key in node.values if key in CHECKS]
    if not names and set(node.values) <= set(keys_of(RuleKeys)):
        cure = "give it a check such as imports: {deny: NAME}, or the id of a rule that this policy inherits"
        problems.at(node.mark, f"this rule has nothing to check; {cure}")
    checks = [check for name in names if (check := _check(name, node, expander, problems))]
    return Rule(keys, tuple(checks)) if keys and len(checks) == len(names) else None


def _check(name: str, rule: Mapping, expander: Expander, problems: Problems) -> WrittenCheck | None:
    model, node = CHECKS[name], rule.values[name]
    origin = _origin(rule.keys[name], f"{name}: {flow(plain(node))}")
    if isinstance(node, Scalar) and node.text.lower() == "true":
        node = Mapping(node.mark)
    if not isinstance(node, Mapping):
        if not (isinstance(node, Scalar) and node.unresolved):
            problems.at(
                node.mark,
                f"'{name}' takes options, as in {name}: {model.example} (to disable a rule: severity: off)",
            )
        return None
    check = validated(model, expander.with_pattern_files(node), problems, model.parse)
    return WrittenCheck(check, origin) if check else None


def _waivers(nodes: list[Node], expander: Expander, problems: Problems) -> Iterator[Waiver]:
    for node in nodes:
        if keys := validated(
            WaiverKeys, expander.with_pattern_files(expander.with_variables(node)), problems
        ):
            yield Waiver(keys, _origin(node.mark, flow(plain(node))))
