"""One run of a policy, in five steps. Each takes what the earlier ones returned."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from binaudit.engine.bundle_checks import check_bundles
from binaudit.engine.completeness import diagnose
from binaudit.engine.cures import with_cures
from binaudit.engine.debug_inputs import unused_notices
from binaudit.engine.file_checks import FileResults, file_checks
from binaudit.engine.findings import make_findings
from binaudit.engine.last_release import LastRelease, LastReleaseReader
from binaudit.engine.needs import needs_of
from binaudit.engine.release_checks import check_releases
from binaudit.engine.request import Request
from binaudit.engine.selection import Selection, select
from binaudit.engine.session import Session, with_debug_files
from binaudit.engine.source import with_sources
from binaudit.engine.suppression import apply_suppressions
from binaudit.engine.targets import is_absent
from binaudit.inputs.inventory import Stamp
from binaudit.model.diagnostics import Diagnostic, errors_among, notices_among, policy_warning
from binaudit.model.needs import Needs
from binaudit.model.results import JudgedFile, Report
from binaudit.policy.loaded import Policy
from binaudit.policy.sources import DEFAULT
from binaudit.suppress.waivers import stale_waiver_results


def run_audit(policy: Policy, request: Request) -> tuple[Report, dict[str, Stamp]]:
    """With the report come the stamps of the files that it is about."""
    settings = request.settings
    if request.allow_missing:
        settings = replace(settings, debug=[path for path in settings.debug if not is_absent(path)])
    (selection, files, last), debug = with_debug_files(settings, partial(_read, policy, request))
    files.errors += debug.errors
    files.errors += last.diagnostics
    bundles = check_bundles(selection, files, Session(settings))
    bundles += check_releases(policy, selection, files, last, Session(settings))
    found = make_findings(policy, selection, files, bundles)
    diagnostics = diagnose(selection, files, bundles, found)
    diagnostics += unused_notices(debug.unused())
    errors = errors_among(diagnostics)
    # A waiver that matched nothing may be for what was not seen.
    saw_everything = bool(selection.plans) and not request.partial and not errors
    findings, notices = apply_suppressions(
        found, policy, request, selection, report_stale=saw_everything
    )
    if request.explains:
        with_offers = replace(settings, debug=[*settings.debug, *debug.offering_inputs()])
        findings = with_sources(findings, with_offers, selection.stamps)
    report = Report(
        policies=policy.names,
        applied=_applied_built_ins(policy, selection, found.running),
        fail_on=request.fail_on,
        files=_judged_files(selection, files),
        rules=(*found.rules, *stale_waiver_results(findings)),
        findings=findings,
        errors=errors,
        notices=notices_among([*diagnostics, *map(policy_warning, policy.warnings), *notices]),
        passed_over=tuple(dict.fromkeys(selection.inputs.passed_over)),
        needs=_needs(selection, files, errors) if _shows_needs(policy, request) else (),
    )
    if request.explains:
        report = with_cures(report, found.drafts, request, selection, files, bundles)
    return report, selection.stamps


def _read(
    policy: Policy, request: Request, session: Session
) -> tuple[Selection, FileResults, LastRelease]:
    """The first two steps take turns, so that only a few archives are unpacked at a time."""
    selection = Selection(partial=request.partial)
    files = FileResults()
    last = LastReleaseReader(policy, request, session)
    for part in select(policy, request, session):
        selection.add(part)
        checks = file_checks(part, selection.plans, with_needs=_shows_needs(policy, request))
        new, old = session.read_together([checks, last.twins_of(part)])
        files.add(new)
        last.add(old)
    return selection, files, last.finish(selection)


def _shows_needs(policy: Policy, request: Request) -> bool:
    """With no policy, nothing says where the release must run, so the report says where it can."""
    return policy.names == (DEFAULT,) and not request.partial


def _needs(
    selection: Selection, files: FileResults, errors: Sequence[Diagnostic]
) -> tuple[Needs, ...]:
    read = {at: needs for result in files.results.values() for at, needs in result.needs.items()}
    return tuple(needs_of(selection.inputs.bundles, read, errors))


def _judged_files(selection: Selection, files: FileResults) -> tuple[JudgedFile, ...]:
    judged = set()  # a file may lie in two bundles
    for plan in selection.plans:
        for binary in plan.bundle.binaries:
            if binary.judged and binary in files.results:
                summary = files.results[binary].summary
                file = JudgedFile(
                    location=binary.location, kind=summary.kind, machine=summary.machine
                )
                judged.add(file)
    return tuple(sorted(judged, key=lambda file: file.path))


def _applied_built_ins(
    policy: Policy, selection: Selection, running: frozenset[str]
) -> tuple[str, ...]:
    if not any(rule.is_inherited_on_condition for rule in policy.rules):
        return ()
    rules = [active.rule for plan in selection.plans for active in plan.rules]
    origins = [written.origin for rule in rules if rule.id in running for written in rule.checks]
    names = dict.fromkeys(origin.file for origin in origins if origin.built_in)
    return tuple(name for name in names if name not in (*policy.names, DEFAULT))
