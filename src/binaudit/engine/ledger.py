"""Turns what the checks said of each file and bundle into findings, and counts what each rule looked at."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    FileCheck,
    Notice,
    Outcome,
    Violation,
)
from binaudit.checks.framework.legacy import upgrade
from binaudit.engine.fingerprint import identity_of
from binaudit.engine.judge import FALSE, TRUE, ActiveRule, FileResult, Truth, applies
from binaudit.engine.plan import Plan
from binaudit.errors import InputError
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.findings import Finding
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.model.results import RuleResult
from binaudit.policy.loaded import Rule, WrittenCheck


@dataclass(slots=True)
class Draft:
    """A finding on its way through waivers and the baseline."""

    finding: Finding
    identity: str
    paths: Sequence[Item] = ()  # every name of its file
    version: str = ""
    moot_if_failed: bool = False


class _Site(NamedTuple):
    path: str
    inner: str = ""
    artifact: str = ""
    machine: str = ""
    paths: Sequence[Item] = ()


@dataclass
class Ledger:
    results: Mapping[Binary, FileResult]
    companions: Sequence[Bundle]
    partial: bool
    drafts: list[Draft] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)
    _files: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    _bundles: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    _reported: dict[tuple[str, str, str, str], Bundle] = field(default_factory=dict)
    _not_applicable: Counter[str] = field(default_factory=Counter)

    def rule_result(self, rule: Rule) -> RuleResult:
        keys = rule.keys
        assert keys.severity != "off"
        description = keys.description or "; ".join(origin.text for _, origin in rule.checks)
        help = keys.help or " ".join(dict.fromkeys(check.fix for check, _ in rule.checks))
        files, bundles = tuple(self._files[rule.id]), tuple(self._bundles[rule.id])
        return RuleResult(
            id=rule.id,
            description=description,
            help=help,
            severity=keys.severity,
            file_locations=tuple(map(_at, files)),
            bundle_locations=tuple(map(_at, bundles)),
            not_applicable=self._not_applicable[rule.id],
        )

    def add_files(self, plan: Plan) -> None:
        for binary in plan.bundle.binaries:
            if (result := self.results.get(binary)) is None:
                continue
            for rule in (active.rule for active in plan.selecting[binary]):
                judged = [
                    (w, result.outcomes[rule.id, w.check.key])
                    for w in rule.checks
                    if (rule.id, w.check.key) in result.outcomes
                ]
                if any(outcome is not None for _, outcome in judged):
                    self._files[rule.id][binary.path] = None
                elif judged:
                    self._not_applicable[rule.id] += 1
                for written, outcome in judged:
                    for violation in _in_doubt(
                        written.check.key, outcome, applies(*result.conditions[rule.id])
                    ):
                        self._add(
                            rule,
                            written,
                            violation,
                            plan.bundle,
                            self._site(plan.bundle, binary.names[0]),
                        )

    def add_bundle(self, plan: Plan) -> None:
        if not plan.collecting:
            return
        bundle = plan.bundle
        read = {
            b: self.results[b]
            for part in (bundle, *self.companions)
            for b in part.binaries
            if b in self.results
        }
        summaries = {binary: result.summary for binary, result in read.items()}
        by_path = {entry.path: entry for entry in bundle.entries}
        for active in plan.rules:
            rule = active.rule
            chosen = {
                b: read[b].conditions[rule.id]
                for b in bundle.binaries
                if b in read and rule.id in read[b].conditions
            }
            for written in rule.checks:
                if not isinstance(check := written.check, BundleCheck):
                    continue
                selected, truth = _scope(active, chosen, per_file=isinstance(check, FileCheck))
                entries = plan.entries(rule)
                if truth.value is False or not entries:
                    continue
                collected = {
                    binary: result.collected[rule.id, check.key] for binary, result in read.items()
                }
                partial = self.partial or not bundle.whole
                view = BundleView(
                    bundle=bundle,
                    companions=self.companions,
                    summaries=summaries,
                    collected=collected,
                    entries=entries,
                    selected=selected,
                    partial=partial,
                )
                try:
                    outcome = check.check_bundle(view)
                except InputError as error:
                    self.errors.append(remark(bundle.name, f"rule '{rule.id}': {error}"))
                    continue
                if outcome is not None:
                    self._bundles[rule.id][bundle.name] = None
                for violation in _in_doubt(check.key, outcome, truth):
                    self._add(
                        rule,
                        written,
                        violation,
                        bundle,
                        self._site_of(
                            str(getattr(violation, "location", None) or ""), bundle, by_path
                        ),
                    )

    def _site(self, bundle: Bundle, entry: Entry) -> _Site:
        binary = entry.binary
        result = self.results.get(binary) if binary else None
        names = binary.names if binary and entry is binary.names[0] else [entry]
        members = len(entry.old_location.partition("!/")[2].replace("!/", "!"))
        on_disk = entry.path[: -members - 1] if members else entry.path
        artifact = bundle.name if bundle.form == "archive" else on_disk
        machine = result.summary.machine if result else ""
        return _Site(
            entry.path, entry.old_inner, artifact, machine, [bundle.item(name) for name in names]
        )

    def _site_of(self, path: str, bundle: Bundle, by_path: dict[str, Entry]) -> _Site:
        if not path:
            return _Site(
                bundle.name,
                artifact=bundle.name,
                paths=[Item(bundle.base_name, location=bundle.location)],
            )
        # A zip archive need not list its directories.
        return self._site(
            bundle, by_path.get(path) or Entry(path[len(bundle.name) + 1 :], path, "directory")
        )

    def _add(
        self,
        rule: Rule,
        written: WrittenCheck,
        violation: Violation | Notice,
        bundle: Bundle,
        site: _Site,
    ) -> None:
        keys, check = rule.keys, written.check
        if isinstance(violation, Notice):
            self.notices.append(remark(site.path, f"rule '{rule.id}': {violation.message}"))
            return
        # A file may lie in two of the directories that were named.
        if (
            self._reported.setdefault((rule.id, check.key, site.path, violation.subject), bundle)
            is not bundle
        ):
            return
        assert keys.severity != "off"
        finding = Finding(
            rule=rule.id,
            check=check.key,
            operator=violation.operator,
            status=violation.status,
            severity=keys.severity,
            location=_at(site.path),
            subject=violation.subject,
            problem=violation.problem,
            evidence=violation.evidence,
            help=keys.help
            or violation.help
            or (check.fix if violation.status == "fail" else _ON_UNKNOWN),
            policy=written.origin,
            fingerprint="",
            subject_is_label=violation.subject_is_label,
            value=violation.value,
            tolerated=violation.status == "unknown" and keys.on_unknown == "warn",
        )
        identity = identity_of(
            finding,
            site.machine,
            bundle.base_name if bundle.form == "archive" else "",
            site.inner,
            check.stable_subject(violation.subject),
        )
        self.drafts.append(
            Draft(finding, identity, site.paths, violation.version, violation.moot_if_failed)
        )


def _at(path: str) -> Location:
    artifact, *members = path.split("!")
    return Location(artifact, tuple(members))


_ON_UNKNOWN = "Remove the cause that is named, waive this, or set 'on_unknown: warn' on the rule."


def _in_doubt(key: str, outcome: Outcome, truth: Truth) -> Iterable[Violation | Notice]:
    for v in (upgrade(v, key) for v in outcome or ()):
        if not truth.value and isinstance(v, Violation) and v.status == "fail":
            v = replace(v, status="unknown", evidence=(*v.evidence, truth.doubt))
        yield v


def _any(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return (
        TRUE
        if TRUE in found
        else min(found - {FALSE}, key=lambda truth: truth.doubt, default=FALSE)
    )


def _scope(
    active: ActiveRule, chosen: Mapping[Binary, tuple[Truth, Truth]], *, per_file: bool
) -> tuple[list[Binary], Truth]:
    """The files that a bundle check looks at, and whether it applies. A condition holds if it does in any file."""
    if per_file:
        truths = {binary: applies(*pair) for binary, pair in chosen.items() if binary.judged}
        return [binary for binary, truth in truths.items() if truth.value is not False], _any(
            truths.values()
        )
    when = (
        _any(when for when, _ in chosen.values())
        if active.rule.when and active.rule.when.per_file
        else TRUE
    )
    return list(chosen), applies(when, _any(unless for _, unless in chosen.values()))
