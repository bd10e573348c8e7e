"""Step 3: judge each bundle from its paths and the files' summaries, in a worker too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    FileCheck,
    Outcome,
    ReleaseCheck,
)
from binaudit.engine.conditions import TRUE, ActiveRule, Conditions, Truth, any_holds
from binaudit.engine.file_checks import FileResult, FileResults
from binaudit.engine.selection import Plan, Selection
from binaudit.engine.session import Session
from binaudit.inputs.model import Binary
from binaudit.io.workers import Failure
from binaudit.model.diagnostics import Diagnostic, unreadable
from binaudit.model.findings import Origin
from binaudit.patterns import PatternSet
from binaudit.patterns.paths import is_full_name
from binaudit.policy.loaded import Rule


@dataclass(frozen=True, kw_only=True, eq=False)
class BundleTask:
    """One check of one rule, on one bundle."""

    plan: Plan
    active: ActiveRule
    check: BundleCheck
    origin: Origin
    selected: Sequence[Binary]
    applies: Truth

    @property
    def rule(self) -> Rule:
        return self.active.rule


@dataclass(frozen=True, kw_only=True)
class BundleResults:
    outcomes: dict[BundleTask, Outcome]  # in the order of the bundles and the policy
    errors: list[Diagnostic]

    def __add__(self, other: "BundleResults") -> "BundleResults":
        outcomes = self.outcomes | other.outcomes
        return BundleResults(outcomes=outcomes, errors=self.errors + other.errors)


Task = TypeVar("Task", bound=BundleTask)


def check_bundles(selection: Selection, files: FileResults, session: Session) -> BundleResults:
    tasks = [task for plan in selection.plans for task in _tasks(plan, files.results)]

    def work(task: BundleTask) -> Outcome:
        view = _view(task, selection, files.results)
        is_empty_image = view.bundle.package.image is not None and not view.bundle.entries
        return task.check.check_bundle(view) if view.entries or is_empty_image else None

    return run_tasks(tasks, work, session)


def run_tasks(
    tasks: Sequence[Task], work: Callable[[Task], Outcome], session: Session
) -> BundleResults:
    answers = dict(session.run(work, tasks, lambda task: task.plan.size))
    outcomes: dict[BundleTask, Outcome] = {}
    errors = []
    for task in tasks:
        answer = answers[task]
        if isinstance(answer, Failure):
            why = f"rule '{task.rule.id}': {answer.cause}"
            errors.append(unreadable(task.plan.bundle.location, why))
        else:
            outcomes[task] = answer
    return BundleResults(outcomes=outcomes, errors=errors)


def _tasks(plan: Plan, results: Mapping[Binary, FileResult]) -> Iterator[BundleTask]:
    for active in plan.rules:
        rule = active.rule
        for written in rule.checks:
            check = written.check
            if not isinstance(check, BundleCheck) or isinstance(check, ReleaseCheck):
                continue
            conditions = {  # of the files that the rule selects
                binary: results[binary].conditions[rule.id]
                for binary in plan.likely[rule]
                if binary in results and rule.id in results[binary].conditions
            }
            if isinstance(check, FileCheck):
                selected, applies = _file_by_file(conditions)
            else:
                selected, applies = list(conditions), _in_any_file(active, conditions)
            if applies.value is False:
                continue
            yield BundleTask(
                plan=plan,
                active=active,
                check=check,
                origin=written.origin,
                selected=selected,
                applies=applies,
            )


def _file_by_file(conditions: Mapping[Binary, Conditions]) -> tuple[list[Binary], Truth]:
    """A check that also judges each file sees, of the bundle, the files that it judged."""
    truths = {binary: own.rule_applies for binary, own in conditions.items() if binary.judged}
    selected = [binary for binary, truth in truths.items() if truth.value is not False]
    return selected, any_holds(truths.values())


def _in_any_file(active: ActiveRule, conditions: Mapping[Binary, Conditions]) -> Truth:
    """For a bundle, a condition holds if it does in any selected file."""
    when = any_holds(own.when for own in conditions.values()) if active.asks_each_file else TRUE
    unless = any_holds(own.unless for own in conditions.values())
    return Conditions(when=when, unless=unless).rule_applies


def _named_in_full(task: BundleTask) -> list[Binary]:
    names = PatternSet(one for one in task.rule.keys.files or () if is_full_name(one))
    if not names:
        return []
    item = task.plan.bundle.item
    return [one for one in task.selected if any(names.matches(item(name)) for name in one.names)]


def _view(
    task: BundleTask, selection: Selection, results: Mapping[Binary, FileResult]
) -> BundleView:
    bundle = task.plan.bundle
    summaries = {}
    collected = {}
    for part in (bundle, *selection.companions.bundles):
        for binary in part.binaries:
            if result := results.get(binary):
                summaries[binary] = result.summary
                collected[binary] = result.collected[id(task.rule)][task.check.key]
    return BundleView(
        bundle=bundle,
        companions=selection.companions.bundles,
        summaries=summaries,
        collected=collected,
        entries=task.plan.entries_of(task.active),
        selected=task.selected,
        partial=selection.partial or not bundle.whole,
        named=_named_in_full(task),
        is_unasked=task.rule.is_unasked,
    )
