"""GitLab Code Quality."""

from typing import Any

from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.escape import json_text, printable, prose, repository_path
from binaudit.report.wording import error_fingerprint, error_sentence, sentence, worst_first

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render_gitlab(report: Report) -> str:
    reasons = {rule.id: rule.description for rule in report.rules}
    issues = [
        _issue(
            INCOMPLETE,
            printable(error_sentence(error)),
            error_fingerprint(error),
            "critical",
            error.location.artifact,
        )
        for error in report.errors
    ]
    for finding in worst_first(report):
        why = prose(reasons[finding.rule]).rstrip(".")
        text = f"{printable(sentence(finding))}. Why: {why}. Help: {prose(finding.help)}"
        severity = (
            "minor"
            if finding.tolerated and finding.severity == "error"
            else _SEVERITIES[finding.severity]
        )
        issues.append(
            _issue(finding.rule, text, finding.fingerprint, severity, finding.location.artifact)
        )
    return json_text(issues)


def _issue(rule: str, text: str, fingerprint: str, severity: str, path: str) -> dict[str, Any]:
    return {
        "description": text,
        "check_name": rule,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {
            "path": repository_path(path),
            "lines": {"begin": 1},
        },  # GitLab requires a line
    }
