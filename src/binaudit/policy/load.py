"""Loads policies: read, merge, expand, validate. Every problem is reported at once."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from binaudit.errors import PolicyError, UsageError
from binaudit.patterns import NO_PATTERNS, PatternSet
from binaudit.policy.expansion import Expander
from binaudit.policy.inheritance import Merged, Merger
from binaudit.policy.lint.review import review_waiver
from binaudit.policy.loaded import Policy, Rule, Waiver
from binaudit.policy.models import Header, StaleWaivers, Variables, WaiverKeys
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
from binaudit.policy.per_bundle import RulesPerBundle
from binaudit.policy.rules import RuleBuilder
from binaudit.policy.sources import DEFAULT, locate, nearest_policy
from binaudit.policy.validation import validated
from binaudit.policy.variables import DeclaredVariables


def load(
    names: Sequence[str], given: Variables, *, need_values: bool = True, compares: bool = False
) -> Policy:
    """With no name, loads the nearest policy file or else the default, with `abi` if it `compares`.

    Without `need_values`, a variable may lack a value. Such a policy can be shown, but not run.
    """
    if not names:
        nearest = nearest_policy()
        names = [DEFAULT, "abi"] if compares and nearest.name == DEFAULT else [nearest.name]
        policy = load(names, given, need_values=need_values)
        return replace(policy, warnings=(*nearest.warnings, *policy.warnings))
    try:
        files = [locate(name, Path()) for name in names]
    except ValueError as error:
        raise UsageError(str(error)) from None
    return load_files(files, given, need_values=need_values)


def load_files(
    files: Sequence[PolicyFile], given: Variables, *, need_values: bool = True
) -> Policy:
    problems = Problems()
    start = Mark(file=files[0])
    merger = Merger(problems)
    merged = merger.merge(files)
    variables = DeclaredVariables(merged.variables, given, problems, need_values=need_values)
    expander = Expander(variables, problems)
    for condition, mark in merger.conditions:
        for name, patterns in condition.vars.items():
            variables.check_condition(name, patterns, mark)

    rules = RuleBuilder(variables, expander, problems).build(merged.rules.values())
    whole_run = expander.for_whole_run()
    waivers = _waivers(merged.waivers, rules, whole_run, problems)
    ignore = _ignore(Items(mark=start, items=tuple(merged.ignore)), whole_run, problems)
    targets = _targets(merged.targets, whole_run)

    if not problems and _checks_nothing(rules, merged):
        cure = "every rule is off" if rules else "give it 'rules', or 'extends: default'"
        problems.at(start, f"the policy has nothing to check; {cure}")
    if problems:
        raise PolicyError(problems)
    per_bundle = None
    if variables.waiting:
        per_bundle = RulesPerBundle(list(merged.rules.values()), variables)
    return Policy(
        names=tuple(dict.fromkeys(file.name for file in files)),
        description=merged.description,
        rules=tuple(rules),
        rule_count=len(merged.rules),
        waivers=tuple(waivers),
        variables=variables.values,
        targets=tuple(targets),
        ignore=ignore,
        stale_waivers=_strictest(merged.stale_waivers),
        all_archives=merged.all_archives,
        files=(*merger.files, *expander.files),
        warnings=tuple(sorted(problems.warnings)),
        per_bundle=per_bundle,
    )


def _checks_nothing(rules: list[Rule], merged: Merged) -> bool:
    if len(rules) < len(merged.rules):  # some wait for the value of a variable
        return False
    return all(rule.keys.severity == "off" for rule in rules)


def _waivers(
    nodes: list[Node], rules: list[Rule], expander: Expander, problems: Problems
) -> list[Waiver]:
    checks_by_rule = {rule.id: [written.check for written in rule.checks] for rule in rules}
    waivers = []
    for node in nodes:
        expanded = expander.expanded(node)
        rule_id = expanded.text_at("rule") if isinstance(expanded, Mapping) else ""
        review = partial(review_waiver, checks=checks_by_rule.get(rule_id, ()))
        if keys := validated(WaiverKeys, expanded, problems, review=review):
            origin = node.mark.origin(flow(plain(node)))
            waivers.append(Waiver(keys=keys, origin=origin))
    return waivers


def _ignore(patterns: Items, expander: Expander, problems: Problems) -> PatternSet:
    node = Mapping.of_one("ignore", expander.expanded(patterns), mark=patterns.mark)
    header = validated(Header, node, problems)
    return header.ignore if header else NO_PATTERNS


def _targets(nodes: list[Node], expander: Expander) -> list[str]:
    targets = []
    for node in nodes:
        for target in elements(expander.with_variables(node)):
            if isinstance(target, Scalar):  # anything else was reported with its file's header
                targets.append(_from_working_directory(target))
    return targets


def _from_working_directory(target: Scalar) -> str:
    if os.path.isabs(target.text):
        return target.text
    directory = glob.escape(os.path.relpath(target.mark.directory))
    return os.path.normpath(os.path.join(directory, target.text))


def _strictest(settings: set[str]) -> StaleWaivers:
    if "error" in settings:
        return "error"
    if settings == {"off"}:
        return "off"
    return "warning"
