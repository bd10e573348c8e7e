"""Step 4: make findings of what the checks said, and count what each rule looked at."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from binaudit.checks.framework.check import Check, FileCheck, Notice, Outcome, Violation
from binaudit.engine.bundle_checks import BundleResults, BundleTask
from binaudit.engine.conditions import Truth
from binaudit.engine.file_checks import FileResult, FileResults
from binaudit.engine.selection import Plan, Selection
from binaudit.engine.sites import Sites, identify
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import HOW_TO_ACCEPT, Finding, Origin
from binaudit.model.identity import Fingerprinter, Site
from binaudit.model.location import Location
from binaudit.model.results import RuleResult
from binaudit.model.units import listed
from binaudit.policy.loaded import Policy, Rule
from binaudit.suppress.waivers import Draft

_ON_UNKNOWN = "Remove the cause that is named, waive this, or set 'on_unknown: warn' on the rule."
_ON_UNKNOWN_OF_BUILT_IN = "Remove the cause that is named."


@dataclass(frozen=True, kw_only=True)
class Context:
    """The check that said something, and the file or bundle that it said it of."""

    bundle: Bundle
    rule: Rule
    check: Check
    origin: Origin
    site: Site


@dataclass(frozen=True, kw_only=True)
class Found:
    drafts: Sequence[Draft]  # in the order of the report
    rules: Sequence[RuleResult]
    running: frozenset[str]  # the ids of the rules that `vars` and `bundle` conditions let run
    notices: Sequence[Diagnostic]


@dataclass(kw_only=True)
class _Extent:
    """What one rule looked at. The mappings serve as ordered sets."""

    files: dict[Location, None] = field(default_factory=dict)
    bundles: dict[Location, None] = field(default_factory=dict)
    not_applicable: int = 0


def make_findings(
    policy: Policy, selection: Selection, files: FileResults, bundles: BundleResults
) -> Found:
    sites = {plan: Sites(plan.bundle, files.results) for plan in selection.plans}
    tally = _Tally()
    for plan in selection.plans:
        for binary in plan.bundle.binaries:
            if binary in files.results:
                tally.add_file(plan, binary, files.results[binary], sites[plan])
    for task, outcome in bundles.outcomes.items():
        if task.plan not in sites:  # a bundle of the last release
            sites[task.plan] = Sites(task.plan.bundle, {})
        tally.add_bundle(task, outcome, sites[task.plan])
    running = frozenset(id for plan in selection.plans for id in _running(plan, files))
    enabled = [
        rule
        for rule in policy.rules
        if rule.keys.severity != "off" and (rule.id in running or not _is_for_other_inputs(rule))
    ]
    return Found(
        drafts=_without_echoes(list(tally.drafts()), policy),
        rules=[tally.result(rule, rule.id in running or not selection.plans) for rule in enabled],
        running=running,
        notices=[*tally.notices, *tally.shared_notices()],
    )


def _without_echoes(drafts: list[Draft], policy: Policy) -> list[Draft]:
    """A warning that nobody asked for does not repeat what another rule says of a search path."""
    unasked = {one.id for one in policy.rules if one.is_unasked and one.keys.severity == "warning"}
    paths = [
        draft.finding
        for draft in drafts
        if isinstance(draft.check, FileCheck) and draft.check.judges_search_path
    ]
    told = {(one.location, one.subject) for one in paths if one.rule not in unasked}
    echoes = {
        id(one) for one in paths if one.rule in unasked and (one.location, one.subject) in told
    }
    return [draft for draft in drafts if id(draft.finding) not in echoes]


def _running(plan: Plan, files: FileResults) -> Iterator[str]:
    """A rule that is inherited for a toolkit runs only where a file has that."""
    for active in plan.rules:
        id = active.rule.id
        results = (files.results[one] for one in plan.likely[active.rule] if one in files.results)
        asked = (result.conditions[id] for result in results if id in result.conditions)
        if () in active.ways_in or any(conditions.when.value for conditions in asked):
            yield id


def _is_for_other_inputs(rule: Rule) -> bool:
    """Nobody wants to read that the rules of six other formats were skipped."""
    return rule.is_inherited_on_condition or rule.is_unasked


class _Tally:
    def __init__(self) -> None:
        self.notices: list[Diagnostic] = []
        self._files_by_notice: dict[str, dict[Location, None]] = defaultdict(dict)
        self._extents: dict[str, _Extent] = defaultdict(_Extent)
        self._violations: dict[tuple[str, ...], list[tuple[Violation, Context]]] = defaultdict(list)

    def add_file(self, plan: Plan, binary: Binary, result: FileResult, sites: Sites) -> None:
        for active in plan.rules_of[binary]:
            rule = active.rule
            outcomes = result.outcomes.get(rule.id, {})
            if any(outcome is not None for outcome in outcomes.values()):
                self._extents[rule.id].files[binary.location] = None
            elif outcomes:
                self._extents[rule.id].not_applicable += 1
            for written in rule.checks:
                outcome = outcomes.get(written.check.key)
                if not outcome:
                    continue
                context = Context(
                    bundle=plan.bundle,
                    rule=rule,
                    check=written.check,
                    origin=written.origin,
                    site=sites.of_file(binary),
                )
                self._add(context, outcome, result.conditions[rule.id].rule_applies)

    def add_bundle(self, task: BundleTask, outcome: Outcome, sites: Sites) -> None:
        if outcome is None:
            return
        bundle = task.plan.bundle
        self._extents[task.rule.id].bundles[bundle.location] = None
        by_location = defaultdict(list)
        for one in outcome:
            by_location[one.location].append(one)
        for location, said in by_location.items():
            context = Context(
                bundle=bundle,
                rule=task.rule,
                check=task.check,
                origin=task.origin,
                site=sites.at(location),
            )
            self._add(context, said, task.applies)

    def _add(self, context: Context, outcome: Iterable[Violation | Notice], applies: Truth) -> None:
        for said in outcome:
            if isinstance(said, Notice):
                problem = said.message
                if not context.rule.is_unasked:
                    problem = f"rule '{context.rule.id}': {problem}"
                location = context.site.location
                if said.once:
                    self._files_by_notice[problem][location] = None
                    continue
                code = Code.NOT_CHECKED if said.is_urgent else Code.ADVICE
                self.notices.append(Diagnostic(code=code, location=location, problem=problem))
            else:
                order = str(context.site.location), context.rule.id, context.check.key
                self._violations[order].append((_in_doubt(said, applies), context))

    def shared_notices(self) -> Iterator[Diagnostic]:
        for problem, files in self._files_by_notice.items():
            first, *others = files
            if others:
                problem += f". The same holds for {listed([str(other) for other in others])}"
            yield Diagnostic(code=Code.ADVICE, location=first, problem=problem)

    def drafts(self) -> Iterator[Draft]:
        fingerprinter = Fingerprinter()
        for key in sorted(self._violations):
            group = _once_each(self._violations[key])
            group.sort(key=lambda pair: (not pair[0].leads, pair[0].operator, pair[0].subject))
            for violation, context in group:
                finding = _finding(violation, context, fingerprinter)
                yield Draft(finding, violation, context.check, context.site)

    def result(self, rule: Rule, ran: bool) -> RuleResult:
        keys = rule.keys
        assert keys.severity != "off"
        extent = self._extents[rule.id]
        fixes = dict.fromkeys(written.check.advice for written in rule.checks)
        return RuleResult(
            id=rule.id,
            description=keys.description or "; ".join(one.origin.text for one in rule.checks),
            help=keys.help or " ".join(fixes),
            severity=keys.severity,
            file_locations=tuple(extent.files),
            bundle_locations=tuple(extent.bundles),
            not_applicable=extent.not_applicable,
            built_in=rule.is_built_in,
            ran=ran,
        )


def _in_doubt(violation: Violation, applies: Truth) -> Violation:
    """Where a rule may not apply, what would fail it is unknown. What passes it still passes."""
    if applies.value or violation.status != "fail":
        return violation
    return replace(violation, status="unknown", evidence=violation.evidence + applies.doubt)


def _once_each(group: list[tuple[Violation, Context]]) -> list[tuple[Violation, Context]]:
    """A file may lie in two of the directories that were named. The first speaks for a subject."""
    speakers: dict[str, Bundle] = {}
    kept = []
    for violation, context in group:
        if speakers.setdefault(violation.subject, context.bundle) is context.bundle:
            kept.append((violation, context))
    return kept


def _finding(violation: Violation, context: Context, fingerprinter: Fingerprinter) -> Finding:
    keys, check = context.rule.keys, context.check
    assert keys.severity != "off"
    is_unknown = violation.status == "unknown"
    identity = partial(identify, keys.id, check, violation, context.site)
    on_unknown = _ON_UNKNOWN_OF_BUILT_IN if context.origin.built_in else _ON_UNKNOWN
    help = advice = keys.help or violation.help or (on_unknown if is_unknown else check.advice)
    if context.origin.built_in:
        help += " " + HOW_TO_ACCEPT.format(keys.id)
    problem = violation.problem
    if keys.message and not is_unknown:
        problem = keys.message.replace("{", "{{").replace("}", "}}")
    names_the_file = bool(keys.message) and check.subject_is_path and bool(violation.location)
    return Finding(
        rule=keys.id,
        check=check.key,
        operator=violation.operator,
        status=violation.status,
        severity="warning" if violation.is_warning and keys.severity == "error" else keys.severity,
        location=context.site.location,
        subject=violation.subject,
        problem=problem,
        evidence=violation.evidence,
        help=help,
        advice=advice,
        policy=context.origin,
        identity=identity(),
        fingerprint=fingerprinter.next(identity(for_fingerprint=True)),
        subject_is_label=violation.subject_is_label or names_the_file,
        value=violation.value,
        lower_is_worse=violation.lower_is_worse,
        lead=violation.lead,
        tolerated=is_unknown and keys.on_unknown == "warn",
    )
