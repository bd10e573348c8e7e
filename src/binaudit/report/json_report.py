"""The complete result, for programs."""

from typing import Any

from binaudit.model.findings import Finding
from binaudit.model.results import Report
from binaudit.report.escape import json_text
from binaudit.report.wording import rule_lines

SCHEMA = 1


def render_json(report: Report) -> str:
    return json_text(
        {
            "schema": SCHEMA,
            "verdict": report.verdict,
            "complete": report.complete,
            "policies": report.policies,
            "files": [
                {"path": file.path, "kind": file.kind, "machine": file.machine}
                for file in report.files
            ],
            "rules": [
                {
                    "id": line.rule.id,
                    "description": line.rule.description,
                    "severity": line.rule.severity,
                    "result": line.state.lower(),
                    "files": len(line.rule.files),
                    "bundles": len(line.rule.bundles),
                    "not_applicable": line.rule.not_applicable,
                }
                for line in rule_lines(report)
            ],
            "findings": [_finding(finding) for finding in report.findings],
            "errors": [{"file": error.file, "message": error.message} for error in report.errors],
            "notices": [
                {"file": notice.file, "message": notice.message} for notice in report.notices
            ],
        }
    )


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
    }
    if finding.value is not None:
        row["value"] = finding.value
    if finding.excuse:
        row["reason"] = finding.excuse
    return row
