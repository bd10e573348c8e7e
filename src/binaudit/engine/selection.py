"""Step 1: find the bundles, and decide which rule looks at which file.

Every path is listed before any file is judged, since a link can change which rules select a file.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from binaudit.checks.framework.check import BundleCheck
from binaudit.engine.conditions import ActiveRule, activate, is_for
from binaudit.engine.request import Request
from binaudit.engine.session import Session
from binaudit.engine.targets import is_absent, paths_to_check
from binaudit.inputs.discovery import Search, tidy_path
from binaudit.inputs.discovery.roots import Viewpoint
from binaudit.inputs.inventory import Inventory, Stamp
from binaudit.inputs.model import Binary, Bundle, BundlePath, all_names
from binaudit.inputs.nested import names_of_archives, nested_bundles, nested_packages
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location
from binaudit.patterns.path_index import PathIndex
from binaudit.policy.loaded import Policy, Rule, UnfitBundleError
from binaudit.policy.models import Variables


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """What is to be checked in one bundle."""

    bundle: Bundle
    rules: Sequence[ActiveRule]
    rules_of: dict[Binary, list[ActiveRule]]  # those that select each file
    likely: dict[Rule, list[Binary]]  # the files that each rule's `files` may match
    switched_off: Sequence[Rule]  # by the `vars` or `bundle` of their `unless`
    takes_variables: bool = False  # from the bundle's name
    is_nested: bool = False  # the bundle is an archive in another, which has a plan too

    @cached_property
    def bundle_rules(self) -> list[Rule]:
        return [active.rule for active in self.rules if active.rule.checks_of(BundleCheck)]

    @cached_property
    def size(self) -> int:
        return sum(binary.source.size for binary in self.bundle.binaries)

    def binaries_to_read(self) -> list[Binary]:
        """A neighbour or a zip member is read only if a rule needs it."""
        if self.bundle_rules:
            return self.bundle.binaries
        judged = (binary for binary in self.bundle.binaries if binary.judged)
        return [binary for binary in judged if self.rules_of[binary] or not binary.source.zipped]

    def entries_of(self, active: ActiveRule) -> list[BundlePath]:
        rule, entries = active.rule, self.bundle.entries
        if active.excused_archives:
            entries = [entry for entry in entries if active.reaches(entry.inner)]
        if rule.keys.files is None and not rule.keys.exclude:
            return entries
        return [entry for entry in entries if rule.selects(self.bundle.item(entry))]


@dataclass(kw_only=True)
class Selection:
    partial: bool
    paths: list[str] = field(default_factory=list)  # those that were looked at
    plans: list[Plan] = field(default_factory=list)
    inputs: Inventory = field(default_factory=Inventory)
    companions: Inventory = field(default_factory=Inventory)

    @property
    def stamps(self) -> dict[str, Stamp]:
        return self.inputs.stamps | self.companions.stamps

    def add(self, other: "Selection") -> None:
        self.paths += other.paths
        self.plans += other.plans
        self.inputs.add(other.inputs)
        self.companions.add(other.companions)


def select(
    policy: Policy, request: Request, session: Session, *, with_neighbours: bool = False
) -> Iterator[Selection]:
    """Part by part, and the companions last. A part's files last until the next is taken."""
    partial = request.partial
    targets, notices = paths_to_check(request.paths, policy)
    paths = [tidy_path(path) for path in targets]
    absent = set(filter(is_absent, paths)) if request.allow_missing else set()
    present = [path for path in paths if path not in absent]
    not_built = Inventory(diagnostics=[*map(_not_built, absent), *notices])
    yield Selection(partial=partial, paths=present, inputs=not_built)
    asked = [rule for rule in policy.rules if not rule.is_unasked]
    neighbours = with_neighbours or any(rule.checks_of(BundleCheck) for rule in asked)
    search = search_for(present, policy, partial=partial, neighbours=neighbours)
    for inputs in session.discover(replace(search, headers=bool(request.against))):
        yield Selection(partial=partial, inputs=inputs, plans=plan_inputs(inputs, policy))
    if not present:
        return
    for companions in session.discover_companions(request.companions):
        yield Selection(partial=partial, companions=companions)


def search_for(
    paths: Sequence[str], policy: Policy, *, partial: bool, neighbours: bool = False
) -> Search:
    directory = os.path.dirname(os.path.abspath(policy.files[0]))
    return Search(
        paths=paths,
        ignore=policy.ignore,
        neighbours=neighbours,
        viewpoint=Viewpoint(partial=partial, policy_directory=directory),
        all_archives=policy.all_archives,
    )


def plan_inputs(inputs: Inventory, policy: Policy) -> list[Plan]:
    """Adds an error to `inputs` for each bundle that the policy does not fit."""
    plans: list[Plan] = []
    for bundle in inputs.bundles:
        try:
            plans += _plans(bundle, policy.for_bundle(bundle))
        except UnfitBundleError as error:
            inputs.diagnostics.append(error.diagnostic)
    return plans


def _not_built(path: str) -> Diagnostic:
    return Diagnostic(
        code=Code.NOT_BUILT,
        location=Location(path),
        problem="does not exist, so nothing was checked there",
        hint="build it, or correct the path",
    )


def _plans(bundle: Bundle, policy: Policy) -> Iterator[Plan]:
    plan = _plan(bundle, policy.rules, policy.variables)
    yield replace(plan, takes_variables=policy.per_bundle is not None)
    yield from _nested_plans(bundle, policy.rules, policy)


def _nested_plans(bundle: Bundle, rules: Sequence[Rule], policy: Policy) -> Iterator[Plan]:
    """A rule for wheels judges each one as a bundle of its own, wherever that wheel lies."""
    waiting = [
        rule for rule in rules if rule.goes_by_format or not is_for(rule, bundle, policy.variables)
    ]
    if not _may_apply_inside(waiting, bundle):
        return
    ids = {rule.id for rule in waiting}
    for nested in nested_bundles(bundle):
        own = policy.for_bundle(nested)
        own_rules = [rule for rule in own.rules if rule.id in ids]
        # An archive that is no package is judged with the bundle that holds it.
        fitting = [rule for rule in own_rules if nested.package.format or not rule.goes_by_format]
        plan = _plan(nested, fitting, own.variables)
        if plan.rules:
            yield replace(plan, is_nested=True)
        yield from _nested_plans(nested, own_rules, own)


def _may_apply_inside(rules: Sequence[Rule], bundle: Bundle) -> bool:
    conditions = [condition for rule in rules for way in rule.ways for condition in way]
    if any(condition.format for condition in conditions) and nested_packages(bundle):
        return True
    wanted = [condition.bundle for condition in conditions if condition.bundle]
    names = names_of_archives(bundle) if wanted else ()
    return any(patterns.matches_name(name) for patterns in wanted for name in names)


def _plan(bundle: Bundle, rules: Sequence[Rule], variables: Variables) -> Plan:
    active_rules = []
    switched_off = []
    for rule in rules:
        if not is_for(rule, bundle, variables):
            continue
        if active := activate(rule, bundle, variables):
            active_rules.append(active)
        else:
            switched_off.append(rule)
    index = PathIndex([active.rule.keys.files for active in active_rules])
    rules_of: dict[Binary, list[ActiveRule]] = {binary: [] for binary in bundle.binaries}
    likely: dict[Rule, list[Binary]] = {active.rule: [] for active in active_rules}
    for binary in bundle.binaries:
        names = all_names(bundle, binary)
        for position in sorted(set().union(*index.likely(names))):
            active = active_rules[position]
            likely[active.rule].append(binary)
            if active.reaches(binary.inner) and any(map(active.rule.selects, names)):
                rules_of[binary].append(active)
    return Plan(
        bundle=bundle,
        rules=active_rules,
        rules_of=rules_of,
        likely=likely,
        switched_off=switched_off,
    )
