"""Step 1: find the bundles, and decide which rule looks at which file.

Every path is listed before any file is judged, since a link can change which rules select a file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from binaudit.checks.framework.check import BundleCheck
from binaudit.engine.conditions import ActiveRule, activate
from binaudit.engine.request import Request
from binaudit.engine.session import Session
from binaudit.engine.targets import is_absent, paths_to_check
from binaudit.inputs.discovery import Search, tidy_path
from binaudit.inputs.disk import Stamp
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.diagnostics import Diagnostic, passed_over
from binaudit.model.location import Location
from binaudit.policy.loaded import Policy, Rule


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """What is to be checked in one bundle."""

    bundle: Bundle
    rules: Sequence[ActiveRule]
    rules_of: dict[Binary, list[ActiveRule]]  # those that select each file

    @cached_property
    def bundle_rules(self) -> list[Rule]:
        return [active.rule for active in self.rules if has_bundle_check(active.rule)]

    @cached_property
    def size(self) -> int:
        return sum(binary.source.size for binary in self.bundle.binaries)

    def binaries_to_read(self) -> list[Binary]:
        """A neighbour or a zip member is read only if a rule needs it."""
        if self.bundle_rules:
            return self.bundle.binaries
        judged = (binary for binary in self.bundle.binaries if binary.judged)
        return [binary for binary in judged if self.rules_of[binary] or not binary.source.zipped]

    def entries_of(self, rule: Rule) -> list[Entry]:
        if rule.keys.files is None and not rule.keys.exclude:
            return self.bundle.entries
        return [entry for entry in self.bundle.entries if rule.selects(self.bundle.item(entry))]


@dataclass(frozen=True, kw_only=True)
class Selection:
    paths: Sequence[str]  # those that were looked at
    partial: bool
    plans: Sequence[Plan]
    companions: Sequence[Bundle]
    stamps: dict[str, Stamp]
    diagnostics: Sequence[Diagnostic]
    companion_diagnostics: Sequence[Diagnostic]


def select(
    policy: Policy, request: Request, session: Session, *, with_neighbours: bool = False
) -> Selection:
    paths = [tidy_path(path) for path in paths_to_check(request.paths, policy)]
    absent = set(filter(is_absent, paths)) if request.allow_missing else set()
    present = [path for path in paths if path not in absent]
    neighbours = with_neighbours or any(map(has_bundle_check, policy.rules))
    inputs = session.discover(Search(paths=present, ignore=policy.ignore, neighbours=neighbours))
    companions = session.discover_companions(request.companions if present else [])
    notices = [
        passed_over(Location(path), "does not exist; nothing to check there") for path in absent
    ]
    return Selection(
        paths=present,
        partial=request.partial,
        plans=[_plan(bundle, policy) for bundle in inputs.bundles],
        companions=companions.bundles,
        stamps=inputs.stamps | companions.stamps,
        diagnostics=[*notices, *inputs.diagnostics],
        companion_diagnostics=companions.diagnostics,
    )


def has_bundle_check(rule: Rule) -> bool:
    return any(isinstance(written.check, BundleCheck) for written in rule.checks)


def _plan(bundle: Bundle, policy: Policy) -> Plan:
    candidates = (activate(rule, bundle, policy.variables) for rule in policy.rules)
    rules = [active for active in candidates if active]
    rules_of = {}
    for binary in bundle.binaries:
        names = [bundle.item(entry) for entry in binary.names]
        rules_of[binary] = [active for active in rules if any(map(active.rule.selects, names))]
    return Plan(bundle=bundle, rules=rules, rules_of=rules_of)
