"""Which rule looks at which file of a bundle."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from binaudit.checks.framework.check import BundleCheck, FileCheck
from binaudit.engine.judge import ActiveRule
from binaudit.inputs.inventory import PARTIAL_HINT
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.items import Item
from binaudit.model.units import some
from binaudit.patterns import PatternSet
from binaudit.policy.loaded import Policy, Rule


@dataclass
class Plan:
    bundle: Bundle
    rules: list[ActiveRule] = field(default_factory=list)
    selecting: dict[Binary, list[ActiveRule]] = field(default_factory=dict)
    collecting: list[Rule] = field(default_factory=list)  # those with a bundle check

    def binaries_to_read(self) -> list[Binary]:
        """A neighbour or a zip member is read only if a rule needs it."""
        if self.collecting:
            return self.bundle.binaries
        return [
            b
            for b in self.bundle.binaries
            if b.judged and (self.selecting[b] or not b.source.zipped)
        ]

    def entries(self, rule: Rule) -> list[Entry]:
        if rule.keys.files is None and not rule.keys.exclude:
            return self.bundle.entries
        return [entry for entry in self.bundle.entries if rule.selects(self.bundle.item(entry))]

    def _candidates(self) -> Iterator[tuple[Rule, PatternSet, str, list[Item]]]:
        """Each rule that must select something, with the kind of file that it needs and those there are."""
        bundle = self.bundle
        for rule in (active.rule for active in self.rules):
            if (files := rule.keys.files) is None or rule.keys.optional:
                continue
            checks = [check for check, _ in rule.checks]
            if any(isinstance(check, FileCheck) for check in checks):
                what, entries = (
                    "ELF file",
                    [e for b in bundle.binaries if b.judged for e in b.names],
                )
            elif any(isinstance(check, BundleCheck) and check.reads_binaries for check in checks):
                what, entries = "ELF file", [e for b in bundle.binaries for e in b.names]
            else:
                what, entries = (
                    "file",
                    [entry for entry in bundle.entries if entry.type != "directory"],
                )
            yield rule, files, what, [bundle.item(entry) for entry in entries]

    def unmatched_selectors(self) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """An error for a rule that selects nothing; a notice for one pattern of several, which may be a typo."""
        errors, notices = [], []
        for rule, files, what, paths in self._candidates() if self.bundle.whole else ():
            start = f"rule '{rule.id}': files:"
            if not any(map(rule.selects, paths)):
                beyond = " that 'exclude' leaves" if rule.keys.exclude else ""
                cure = f"correct the pattern, or set 'optional: true', or {PARTIAL_HINT}"
                errors.append(
                    remark(
                        self.bundle.name,
                        f"{start} {some(files.texts)} matches no {what} here{beyond}; {cure}",
                    )
                )
            elif unused := [pattern.text for pattern in files.unmatched(paths)]:
                notices.append(
                    remark(self.bundle.name, f"{start} {some(unused)} matches no {what} here")
                )
        return errors, notices


def has_bundle_check(rule: Rule) -> bool:
    return any(isinstance(check, BundleCheck) for check, _ in rule.checks)


def make_plan(bundle: Bundle, policy: Policy) -> Plan:
    plan = Plan(bundle)
    for rule in policy.rules:
        if rule.keys.severity == "off" or (
            rule.when and not rule.when.can_hold_in(bundle.base_name, policy.variables)
        ):
            continue
        unless = (
            rule.unless
            if rule.unless and rule.unless.can_hold_in(bundle.base_name, policy.variables)
            else None
        )
        if unless is None or unless.per_file:
            plan.rules.append(ActiveRule(rule, unless))
    plan.collecting = [active.rule for active in plan.rules if has_bundle_check(active.rule)]
    for binary in bundle.binaries:
        paths = [bundle.item(entry) for entry in binary.names]
        plan.selecting[binary] = [
            active for active in plan.rules if any(map(active.rule.selects, paths))
        ]
    return plan
