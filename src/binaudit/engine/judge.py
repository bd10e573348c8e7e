"""Judges one file, in a worker. Findings and a small summary leave it; facts never do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from binaudit.checks.framework.check import BundleCheck, FileCheck, Outcome
from binaudit.elf.facts import Facts
from binaudit.model.graph import DeviceTarget
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Rule
from binaudit.policy.models import Condition

CheckKey = tuple[str, str]  # a rule's id and a check's key


class Truth(NamedTuple):
    value: bool | None
    doubt: str = ""  # why the value is None


TRUE, FALSE = Truth(True), Truth(False)


@dataclass(frozen=True)
class ActiveRule:
    """A rule in a bundle in which its `vars` and `bundle` conditions let it run."""

    rule: Rule
    unless: Condition | None  # None also if those conditions already keep it from holding


@dataclass
class FileResult:
    summary: Summary
    conditions: dict[str, tuple[Truth, Truth]] = field(
        default_factory=dict
    )  # `when` and `unless`, by rule
    outcomes: dict[CheckKey, Outcome] = field(default_factory=dict)
    collected: dict[CheckKey, Any] = field(default_factory=dict)
    device_targets: tuple[DeviceTarget, ...] = ()


def applies(when: Truth, unless: Truth) -> Truth:
    if when.value is False or unless.value is True:
        return FALSE
    return TRUE if when.value and unless.value is False else Truth(None, when.doubt or unless.doubt)


def _holds(condition: Condition, facts: Facts) -> Truth:
    doubt = ""
    for subject, patterns in condition.per_file:
        if not subject.applies_to(facts):
            return FALSE
        listing = subject.items(facts, patterns)
        if not any(map(patterns.matches, listing.certain)):
            gap = next(
                ("; ".join(item.evidence) for item in listing.possible if patterns.matches(item)),
                listing.gap,
            )
            if not gap:
                return FALSE
            doubt = doubt or f"its condition on {subject.name} cannot be decided: {gap}"
    return Truth(None, doubt) if doubt else TRUE


def device_targets(facts: Facts) -> tuple[DeviceTarget, ...]:
    totals = facts.device_code.totals() if facts.kind not in ("debug", "core") else {}
    return tuple(
        DeviceTarget(name=name, fat_binaries=count, size=size)
        for name, (count, size) in totals.items()
    )


def judge(
    facts: Facts,
    names: Sequence[str],
    selecting: Sequence[ActiveRule],
    collecting: Sequence[Rule],
    *,
    named: bool,
) -> FileResult:
    """`selecting` rules apply to this file; `collecting` ones look at its bundle. A neighbour is not `named`."""
    result = FileResult(facts.summary)
    for active in selecting:
        rule = active.rule
        when = _holds(rule.when, facts) if rule.when else TRUE
        unless = _holds(active.unless, facts) if active.unless else FALSE
        result.conditions[rule.id] = when, unless
        if named and applies(when, unless).value is not False:
            siblings = [check for check, _ in rule.checks]
            for check, _ in rule.checks:
                if isinstance(check, FileCheck):
                    outcome = (
                        check.check_file(facts, siblings) if facts.kind in check.kinds else None
                    )
                    result.outcomes[rule.id, check.key] = outcome
    for rule in collecting:
        for check, _ in rule.checks:
            if isinstance(check, BundleCheck):
                result.collected[rule.id, check.key] = check.collect(facts, names)
    return result
