"""After the verdict: the commands that cure findings in files on disk. Nothing here runs one."""

import os
from collections.abc import Sequence
from dataclasses import replace

from binaudit.engine.bundle_checks import BundleResults
from binaudit.engine.cures.libraries import supply_libraries
from binaudit.engine.cures.repair import Fault, Repair, may_be_cured
from binaudit.engine.file_checks import FileResults
from binaudit.engine.request import Request
from binaudit.engine.selection import Plan, Selection
from binaudit.engine.session import Session
from binaudit.io.workers import Failure
from binaudit.model.results import Report, Script
from binaudit.names.shell import Command
from binaudit.suppress.waivers import Draft


def with_cures(
    report: Report,
    drafts: Sequence[Draft],
    request: Request,
    selection: Selection,
    files: FileResults,
    bundles: BundleResults,
) -> Report:
    failed = {finding.fingerprint for finding in report.findings if finding.status == "fail"}
    faults = [
        Fault(finding, check, is_accepted=finding.fingerprint not in failed)
        for finding, _, check, _ in drafts
        if may_be_cured(finding, check)
    ]
    failed_at = {fault.finding.location for fault in faults if not fault.is_accepted}
    if not failed_at and not request.copy_from:
        return report

    def is_wanted(plan: Plan) -> bool:
        if plan.bundle.form == "archive" or not os.path.isdir(plan.bundle.name):
            return False
        return bool(request.copy_from) or any(e.location in failed_at for e in plan.bundle.entries)

    def work(plan: Plan) -> tuple[Script, dict[str, Command]]:
        # A worker has its own copy of the bundle, which the repair changes.
        tasks = [task for task in bundles.outcomes if task.plan is plan]
        repair = Repair(plan, tasks, files.results, faults)
        if plan.bundle.whole and not request.partial:
            supply_libraries(repair, selection.companions.bundles, request.copy_from)
        return repair.script(), repair.fixes()

    plans = list(filter(is_wanted, selection.plans))
    answers = dict(Session(request.settings).run(work, plans, lambda plan: plan.size))
    script = Script()
    fixes: dict[str, Command] = {}
    for plan in plans:
        answer = answers[plan]
        if isinstance(answer, Failure):
            script += Script(remarks=(f"{plan.bundle.name} has no commands: {answer.cause}",))
        else:
            script += answer[0]
            fixes |= answer[1]
    findings = [one.with_fix(fixes.get(one.fingerprint, ())) for one in report.findings]
    return replace(report, findings=tuple(findings), script=script)
