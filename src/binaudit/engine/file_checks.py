"""Step 2: judge each file in a worker. Outcomes and a small summary leave it; facts never do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from binaudit.checks.framework.check import BundleCheck, FileCheck, Outcome, ReleaseCheck
from binaudit.elf.facts import Facts
from binaudit.engine.allowances import Allowances
from binaudit.engine.conditions import UNCONDITIONAL, Conditions
from binaudit.engine.needs import FileNeeds, file_needs
from binaudit.engine.selection import Plan, Selection
from binaudit.engine.session import Job, Reading
from binaudit.inputs.model import Binary
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.location import Location
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Rule


@dataclass(kw_only=True)
class FileResult:
    """The first two mappings go by a rule's id, and the inner ones by a check's key."""

    summary: Summary
    conditions: dict[str, Conditions] = field(default_factory=dict)
    outcomes: dict[str, dict[str, Outcome]] = field(default_factory=dict)
    # By `id(rule)`, which a fork keeps: a variable may give a rule other options in each bundle.
    collected: dict[int, dict[str, Any]] = field(default_factory=dict)
    notices: set[Diagnostic] = field(default_factory=set)  # why a rule left it alone
    # By the file's location, if it was asked for.
    needs: dict[Location, FileNeeds | None] = field(default_factory=dict)


FileResults = Reading[FileResult]


def file_checks(part: Selection, all_plans: Sequence[Plan], *, with_needs: bool) -> Job[FileResult]:
    """For one part of the inputs. Companions are read for the bundle checks of `all_plans`."""
    plans: dict[Binary, Plan] = {}
    for plan in part.plans:
        plans |= dict.fromkeys(plan.binaries_to_read(), plan)
    binaries = list(plans)
    bundle_rules: set[Rule] = set()
    if part.companions.bundles:
        bundle_rules = {rule for plan in all_plans for rule in plan.bundle_rules}
    if bundle_rules:
        binaries += part.companions.binaries
    # A file in a nested package has two plans. The last has its processor worked out anyway.
    asked_for_needs = {binary.location: binary for binary in plans} if with_needs else {}

    def work(binary: Binary, facts: Facts) -> FileResult:
        plan = plans.get(binary)
        if plan is None:
            return check_file(binary, facts, None, list(bundle_rules))
        result = check_file(binary, facts, plan, plan.bundle_rules)
        if asked_for_needs.get(binary.location) is binary:
            result.needs[binary.location] = file_needs(binary, facts)
        return result

    return Job(binaries=binaries, work=work, stamps=part.stamps)


def check_file(
    binary: Binary, facts: Facts, plan: Plan | None, bundle_rules: Sequence[Rule]
) -> FileResult:
    """A companion's file has no `plan`. `bundle_rules` will look at the bundle."""
    result = FileResult(summary=facts.summary)
    if plan is not None:
        _judge(binary, facts, plan, result)
    for rule in bundle_rules:
        conditions = result.conditions.get(rule.id, UNCONDITIONAL)
        result.collected[id(rule)] = collect(
            rule,
            facts,
            binary,
            is_selected=rule.id in result.conditions,
            applies=conditions.rule_applies.value is not False,
        )
    return result


def _judge(binary: Binary, facts: Facts, plan: Plan, result: FileResult) -> None:
    allowances = Allowances(plan.bundle, binary, facts)
    for active in plan.rules_of[binary]:
        if notice := allowances.for_whole_file(active.rule):
            result.notices.add(notice)
            continue
        conditions = active.conditions_in(facts)
        result.conditions[active.rule.id] = conditions
        if binary.judged and conditions.rule_applies.value is not False:
            result.outcomes[active.rule.id] = _run_file_checks(active.rule, facts, allowances)


def _run_file_checks(rule: Rule, facts: Facts, allowances: Allowances) -> dict[str, Outcome]:
    checks = [written.check for written in rule.checks]
    outcomes: dict[str, Outcome] = {}
    for check in rule.checks_of(FileCheck):
        outcome = check.check_file(facts, checks) if facts.kind in check.kinds else None
        if outcome and check.judges_search_path:
            outcome = allowances.for_search_path(rule, outcome)
        outcomes[check.key] = outcome
    return outcomes


def collect(
    rule: Rule,
    facts: Facts,
    binary: Binary,
    *,
    is_selected: bool,
    applies: bool = True,
    kind: type[BundleCheck] = BundleCheck,
) -> dict[str, Any]:
    """For each of the rule's checks of this kind, by its key."""
    names = [entry.name for entry in binary.names]
    collected = {}
    for written in rule.checks:
        check = written.check
        if isinstance(check, ReleaseCheck) and not is_selected:
            collected[check.key] = check.collect_in_passing(facts)
        elif isinstance(check, kind):
            is_wanted = applies or check.collects_from_all
            collected[check.key] = check.collect(facts, names) if is_wanted else None
    return collected
