"""Pairs the bundles of two releases, and compares each pair in a worker."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from binaudit.checks.framework.check import Notice, Outcome, Release, ReleaseCheck
from binaudit.engine.bundle_checks import BundleResults, BundleTask, run_tasks
from binaudit.engine.conditions import TRUE, ActiveRule, Truth, any_holds
from binaudit.engine.file_checks import FileResults
from binaudit.engine.last_release import LastRelease
from binaudit.engine.selection import Plan, Selection
from binaudit.engine.session import Session
from binaudit.inputs.model import Binary, Bundle, all_names
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.items import Item
from binaudit.patterns import PatternSet
from binaudit.policy.loaded import Policy, Rule
from binaudit.releases.pairing import pair_bundles


@dataclass(frozen=True, kw_only=True, eq=False)
class ReleaseTask(BundleTask):
    """Its plan is the new bundle's, or the old one's if that is gone."""

    check: ReleaseCheck
    old: Release | None
    new: Release | None
    partial: bool  # whether what the new side lacks may merely not have been named


def check_releases(
    policy: Policy, selection: Selection, files: FileResults, last: LastRelease, session: Session
) -> BundleResults:
    rules = [rule for rule in policy.rules if rule.checks_of(ReleaseCheck)]
    if not last.paths:
        errors = [error for rule in rules for error in _needs_last_release(rule, selection)]
        return BundleResults(outcomes={}, errors=errors)
    if not last.plans:
        return BundleResults(outcomes={}, errors=[])
    comparison = _Comparison(selection=selection, files=files, last=last, ignore=policy.ignore)
    tasks = [task for rule in rules for task in comparison.tasks(rule.id)]
    results = run_tasks(tasks, _compare, session)
    results.errors.extend(comparison.errors)
    if not results.errors and not any(one.is_error for one in last.diagnostics):
        for rule in rules:
            own = [task for task in tasks if task.rule.id == rule.id]
            results.errors.extend(_not_compared(own, results, partial=selection.partial))
    if selection.partial:  # a hook need not hear of all that it was not given
        return replace(results, outcomes=_without_notices_of_bundles(results))
    return results


def _compare(task: ReleaseTask) -> Outcome:
    if task.old is None:
        return None
    return task.check.compare(task.old, task.new, partial=task.partial)


def _without_notices_of_bundles(results: BundleResults) -> dict[BundleTask, Outcome]:
    return {
        task: outcome and [one for one in outcome if not isinstance(one, Notice) or one.location]
        for task, outcome in results.outcomes.items()
    }


def _active(plan: Plan, rule_id: str) -> ActiveRule | None:
    return next((active for active in plan.rules if active.rule.id == rule_id), None)


def _needs_last_release(rule: Rule, selection: Selection) -> Iterator[Diagnostic]:
    plan = next((plan for plan in selection.plans if _active(plan, rule.id)), None)
    if plan:
        yield Diagnostic(
            code=Code.NOT_COMPARED,
            location=plan.bundle.location,
            problem=f"rule '{rule.id}' compares it with the last release, and none was given",
            hint="name that release with --against",
        )


def _not_compared(
    tasks: Sequence[ReleaseTask], results: BundleResults, *, partial: bool
) -> Iterator[Diagnostic]:
    """A new package or library is no fault, unless the rule found nothing else to compare."""
    compared = {
        task.new.bundle for task in tasks if task.new and results.outcomes[task] is not None
    }
    for task in {task.plan.bundle: task for task in tasks}.values():
        if not task.new or task.new.bundle in compared or not task.new.selected:
            continue
        is_excused = compared or partial or task.rule.keys.optional
        yield Diagnostic(
            code=Code.SWITCHED_OFF if is_excused else Code.NOT_COMPARED,
            location=task.plan.bundle.location,
            problem=f"rule '{task.rule.id}': the last release has nothing to compare it with",
            hint="" if is_excused else "correct --against, or set 'optional: true'",
        )


@dataclass(frozen=True, kw_only=True)
class _Comparison:
    selection: Selection
    files: FileResults
    last: LastRelease
    ignore: PatternSet
    errors: list[Diagnostic] = field(default_factory=list)

    def tasks(self, rule_id: str) -> Iterator[ReleaseTask]:
        old, new = _plans(self.last.plans, rule_id), _plans(self.selection.plans, rule_id)
        bundles = pair_bundles(list(old), list(new))
        self.errors.extend(
            error for bundle, error in bundles.errors.items() if _active(new[bundle], rule_id)
        )
        for pair in bundles.pairs:
            yield from self._tasks(rule_id, old=old[pair.old], new=new[pair.new])
        for bundle in bundles.removed:
            yield from self._tasks(rule_id, old=old[bundle], new=None)
        for bundle in bundles.added:
            yield from self._tasks(rule_id, old=None, new=new[bundle])

    def _tasks(self, rule_id: str, *, old: Plan | None, new: Plan | None) -> Iterator[ReleaseTask]:
        plan = new or old
        assert plan
        active = _active(plan, rule_id)
        if active is None:
            return
        for written in active.rule.checks:
            check = written.check
            if not isinstance(check, ReleaseCheck):
                continue
            twin = new.bundle if new else None
            before, old_truths = self._release(old, self.last.files, rule_id, check, twin=twin)
            after, new_truths = self._release(new, self.files, rule_id, check, twin=None)
            yield ReleaseTask(
                plan=plan,
                active=active,
                check=check,
                origin=written.origin,
                selected=(),
                applies=any_holds([*old_truths, *new_truths] or [TRUE]),
                old=before and replace(before, headers=self.last.headers),
                new=after and replace(after, headers=self.selection.inputs.headers),
                partial=self._is_partial(old, new),
            )

    def _release(
        self,
        plan: Plan | None,
        files: FileResults,
        rule_id: str,
        check: ReleaseCheck,
        *,
        twin: Bundle | None,
    ) -> tuple[Release | None, list[Truth]]:
        """With it, whether the rule applies to each selected file."""
        active = _active(plan, rule_id) if plan else None
        if plan is None or active is None:
            return None, []
        keys = active.rule.keys
        collected = {}
        selected: dict[Binary, Truth] = {}
        exempt = set()
        for binary in plan.bundle.binaries:
            result = files.results.get(binary)
            if result is None:
                continue
            collected[binary] = result.collected[id(active.rule)][check.key]
            conditions = result.conditions.get(rule_id)
            names = _wanted_names(active.rule, plan.bundle, binary, twin, self.ignore)
            if not names or not active.reaches(binary.inner):
                exempt.add(binary)
            elif conditions is None or not binary.judged:
                continue
            elif conditions.unless.value:
                exempt.add(binary)
            elif keys.files is None or any(map(keys.files.matches, names)):
                applies = conditions.rule_applies
                if applies.value is not False and check.has_subject(collected[binary]):
                    selected[binary] = applies
        release = Release(
            bundle=plan.bundle, collected=collected, selected=set(selected), exempt=exempt
        )
        return release, list(selected.values())

    def _is_partial(self, old: Plan | None, new: Plan | None) -> bool:
        if old is None or self.selection.partial:
            return True
        if new is None:
            was_named = self.last.was_named(old.bundle)
            names_files = not any(map(os.path.isdir, self.selection.paths))
            return names_files and not (was_named and old.bundle.form == "archive")
        if new.bundle.form == "files" and old.bundle.form != "files":
            return True
        # What could not be read is an error already, and need not be gone.
        is_read = all(binary in self.files.results for binary in new.bundle.binaries)
        return not (new.bundle.whole and is_read)


def _wanted_names(
    rule: Rule, bundle: Bundle, binary: Binary, twin: Bundle | None, ignore: PatternSet
) -> list[Item]:
    """Those that `exclude` leaves. An old file also has the names it would have in `twin`."""
    names = all_names(bundle, binary)
    if twin is None:
        return [name for name in names if not rule.keys.exclude.matches(name)]
    wanted = []
    for entry in binary.names:
        own, moved = bundle.item(entry), twin.item_at(entry.inner, entry.location)
        if not any(map(rule.keys.exclude.matches, (own, moved))) and not ignore.matches(moved):
            wanted += [own, moved]
    return wanted


def _plans(plans: Sequence[Plan], rule_id: str) -> dict[Bundle, Plan]:
    """A bundle for which the rule is off is paired too, so that its twin is not taken for gone."""
    return {plan.bundle: plan for plan in plans if not plan.is_nested or _active(plan, rule_id)}
