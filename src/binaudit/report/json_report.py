"""The complete result, for programs."""

from typing import Any

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding
from binaudit.model.results import JudgedFile, Report
from binaudit.report.escape import json_text
from binaudit.report.formats import Rendering
from binaudit.report.needs import needs_json
from binaudit.report.summary import RuleSummary, rule_summaries, told_once
from binaudit.report.terminal import Style

SCHEMA = 1


def render(report: Report, style: Style) -> Rendering:
    document = {
        "schema": SCHEMA,
        "verdict": report.verdict,
        "complete": report.complete,
        "policies": report.policies,
        "applied": report.applied,
        "bundles": needs_json(report.needs),
        "files": [_file(file) for file in report.files],
        "rules": [_rule(summary) for summary in rule_summaries(report)],
        "findings": [_finding(finding) for finding in told_once(report)],
        "errors": [diagnostic_json(error) for error in report.errors],
        "notices": [diagnostic_json(notice) for notice in report.notices],
        "passed_over": len(report.passed_over),
    }
    return Rendering(text=json_text(document))


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, str]:
    return {"code": str(diagnostic.code), "file": diagnostic.file, "message": diagnostic.message}


def _file(file: JudgedFile) -> dict[str, str]:
    return {"path": file.path, "kind": file.kind, "machine": file.machine}


def _rule(summary: RuleSummary) -> dict[str, Any]:
    rule = summary.rule
    return {
        "id": rule.id,
        "description": rule.description,
        "severity": rule.severity,
        "result": summary.state.name.lower(),
        "files": len(rule.file_locations),
        "bundles": len(rule.bundle_locations),
        "not_applicable": rule.not_applicable,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    row: dict[str, Any] = {
        "rule": finding.rule,
        "check": finding.check,
        "operator": finding.operator,
        "status": finding.status,
        "severity": finding.severity,
        "file": finding.file,
        "subject": finding.subject,
        "message": finding.message,
        "help": finding.help,
        "fingerprint": finding.fingerprint,
        "policy": {"file": finding.policy.file, "line": finding.policy.line},
        "source": [
            {"file": place.file, "line": place.line, "function": place.function}
            for place in finding.source
        ],
    }
    if finding.fix:
        row["fix"] = finding.fix
    if finding.value is not None:
        row["value"] = finding.value
    if finding.excuse:
        row["reason"] = finding.excuse
    return row
