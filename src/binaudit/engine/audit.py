"""One run of a policy: take inventory, judge each file, judge each bundle, then waive, sort and decide."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

from binaudit.elf.facts import Facts
from binaudit.engine.baseline import Baseline
from binaudit.engine.dependencies import dependencies, loader_options
from binaudit.engine.fingerprint import fingerprints
from binaudit.engine.judge import FileResult, device_targets, judge
from binaudit.engine.ledger import Draft, Ledger
from binaudit.engine.plan import Plan, has_bundle_check, make_plan
from binaudit.engine.session import Session, Settings, open_session
from binaudit.engine.waivers import STALE_DESCRIPTION, STALE_HELP, apply_waivers, stale_waivers
from binaudit.errors import UsageError
from binaudit.inputs.inventory import PARTIAL_HINT
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.findings import Finding, Severity
from binaudit.model.graph import Graph, GraphFile
from binaudit.model.results import JudgedFile, Report, RuleResult
from binaudit.names.paths import parents
from binaudit.policy.loaded import Policy
from binaudit.policy.models import STALE_WAIVER


@dataclass(frozen=True)
class Request:
    paths: Sequence[str] = ()  # none: the policy's targets
    companions: Sequence[str] = ()
    fail_on: Severity = "error"
    partial: bool = False
    allow_missing: bool = False
    baseline: Baseline | None = None
    accept_all: bool = False  # treat every failure as baselined, to write a baseline
    illustrated: bool = False  # also gather each file's dependencies and device targets
    settings: Settings = field(default_factory=Settings)


def run_audit(policy: Policy, request: Request) -> Report:
    paths = list(request.paths) or _targets(policy)
    with open_session(request.settings) as session:
        inventory = session.take(
            paths,
            partial=request.partial,
            allow_missing=request.allow_missing,
            neighbours=request.illustrated or any(map(has_bundle_check, policy.rules)),
            ignore=policy.ignore,
        )
        companions = session.take_companions(request.companions) if inventory.found_any else []
        plans = [make_plan(bundle, policy) for bundle in inventory.bundles]
        results = _judge_files(session, plans, companions, request.illustrated)
    ledger = Ledger(results, companions, request.partial)
    for plan in plans:
        ledger.add_files(plan)
        ledger.add_bundle(plan)
    running = {active.rule.id for plan in plans for active in plan.rules}
    rules = [
        replace(ledger.rule_result(rule), ran=rule.id in running or not plans)
        for rule in policy.rules
        if rule.keys.severity != "off"
    ]
    errors = session.errors + ledger.errors
    notices = session.notices + ledger.notices
    if inventory.found_any and not request.partial:
        for unmatched, unused in (plan.unmatched_selectors() for plan in plans):
            errors += unmatched
            notices += unused
        errors = errors or _nothing_checked(plans, rules, paths[0])
    judge_staleness = bool(plans) and not request.partial and not errors
    findings = _settle(ledger.drafts, policy, running if judge_staleness else None, request)
    if stale := next((finding for finding in findings if finding.rule == STALE_WAIVER), None):
        rules.append(
            RuleResult(
                id=STALE_WAIVER,
                description=STALE_DESCRIPTION,
                help=STALE_HELP,
                severity=stale.severity,
                file_locations=(stale.location,),
            )
        )
    judged = sorted(
        _judged_files(plans, companions, results, request.illustrated),
        key=lambda pair: pair[0].path,
    )
    return Report(
        policies=policy.names,
        fail_on=request.fail_on,
        files=tuple(f for f, _ in judged),
        rules=tuple(rules),
        findings=tuple(findings),
        errors=tuple(sorted(set(errors), key=lambda r: (r.file, r.message))),
        notices=tuple(sorted(set(notices), key=lambda r: (r.file, r.message))),
        read_graph=lambda: Graph(files=tuple(g for _, g in judged)),
    )


def _targets(policy: Policy) -> list[str]:
    if not policy.targets:
        raise UsageError(
            f"nothing to check: give a PATH, or set 'targets' in the policy ({', '.join(policy.names)})"
        )
    return [path for target in policy.targets for path in _expand(target)]


def _expand(target: str) -> list[str]:
    """`glob` says nothing of a directory that it may not enter, so such a one is passed on, to be an error."""
    search = partial(glob.glob, recursive=True, include_hidden=True)  # libtool builds into .libs
    closed = [
        path
        for above in parents(target)
        for path in search(f"{above}/")
        if not os.access(path, os.R_OK | os.X_OK)
    ]
    return sorted(search(target) + closed) or [target]


def _judge_files(
    session: Session, plans: list[Plan], companions: list[Bundle], illustrated: bool
) -> dict[Binary, FileResult]:
    plan_of = {
        b: plan
        for plan in plans
        for b in (plan.bundle.binaries if illustrated else plan.binaries_to_read())
    }
    collecting = list(dict.fromkeys(rule for plan in plans for rule in plan.collecting))
    lent = (
        [binary for bundle in companions for binary in bundle.binaries]
        if collecting or illustrated
        else []
    )

    def work(binary: Binary, facts: Facts) -> FileResult:
        names = [entry.name for entry in binary.names]
        if (plan := plan_of.get(binary)) is None:
            return judge(facts, names, (), collecting, named=False)
        result = judge(facts, names, plan.selecting[binary], plan.collecting, named=binary.judged)
        result.device_targets = device_targets(facts) if illustrated else ()
        return result

    return session.read([*plan_of, *lent], work)


def _nothing_checked(
    plans: list[Plan], rules: list[RuleResult], first_path: str
) -> list[Diagnostic]:
    if not plans:
        return [remark(first_path, f"there is no ELF file among the inputs; {PARTIAL_HINT}")]
    if all(rule.skipped for rule in rules):
        return [
            remark(
                plans[0].bundle.name,
                f"no rule applied: each was left out by its conditions or by the kinds of file; {PARTIAL_HINT}",
            )
        ]
    return []


def _settle(
    drafts: list[Draft], policy: Policy, running: set[str] | None, request: Request
) -> list[Finding]:
    """Waives, sorts, numbers and baselines. Without the `running` rules, no waiver is called stale."""
    used = apply_waivers(drafts, policy.waivers, date.today())
    if running is not None:
        drafts += stale_waivers(policy, used, running)
    drafts.sort(
        key=lambda d: (
            d.finding.file,
            d.finding.rule,
            d.finding.check,
            d.finding.operator,
            d.finding.subject,
        )
    )
    for draft, fingerprint in zip(
        drafts, fingerprints(draft.identity for draft in drafts), strict=True
    ):
        finding = draft.finding = replace(draft.finding, fingerprint=fingerprint)
        if (request.accept_all and finding.status == "fail") or (
            request.baseline and request.baseline.accepts(finding, finding.operator == "min")
        ):
            draft.finding = replace(finding, status="baselined")
    failed = {_question(draft.finding) for draft in drafts if draft.finding.status == "fail"}
    return [d.finding for d in drafts if not (d.moot_if_failed and _question(d.finding) in failed)]


def _question(finding: Finding) -> tuple[str, ...]:
    # A library that one file lacks leaves the imports of every other file in doubt.
    return (
        finding.rule,
        finding.check,
        finding.operator,
        "" if finding.check == "resolves" else finding.file,
    )


def _judged_files(
    plans: list[Plan],
    companions: list[Bundle],
    results: dict[Binary, FileResult],
    illustrated: bool,
) -> Iterator[tuple[JudgedFile, GraphFile]]:
    summaries = {binary: result.summary for binary, result in results.items()}
    for plan in plans:
        options = loader_options(plan.collecting) if illustrated else None
        needs = dependencies(plan.bundle, companions, summaries, options) if options else {}
        for binary in plan.bundle.binaries:
            if binary.judged and (result := results.get(binary)):
                kind, machine = result.summary.kind, result.summary.machine
                yield (
                    JudgedFile(location=binary.location, kind=kind, machine=machine),
                    GraphFile(
                        location=binary.location,
                        dependencies=needs.get(binary, ()),
                        device_targets=result.device_targets,
                    ),
                )
