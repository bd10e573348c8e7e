"""GitLab Code Quality."""

from typing import Any

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.model.location import Location
from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import (
    error_sentence,
    repository_path,
    sentence,
    shown_severity,
    with_fingerprints,
)
from binaudit.report.escape import json_text, printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.summary import worst_first
from binaudit.report.terminal import Style

_SEVERITIES: dict[Severity, str] = {"error": "major", "warning": "minor", "note": "info"}


def render(report: Report, style: Style) -> Rendering:
    descriptions = {rule.id: rule.description for rule in report.rules}
    issues = [_error_issue(*error) for error in with_fingerprints(report.errors)]
    for finding in worst_first(report):
        issues.append(_finding_issue(finding, descriptions[finding.rule]))
    return Rendering(text=json_text(issues))


def _error_issue(error: Diagnostic, fingerprint: str) -> dict[str, Any]:
    return {
        "description": printable(error_sentence(error)),
        "check_name": INCOMPLETE,
        "fingerprint": fingerprint,
        "severity": "critical",
        "location": _location(error.location),
    }


def _finding_issue(finding: Finding, description: str) -> dict[str, Any]:
    why = prose(description).rstrip(".")
    return {
        "description": f"{printable(sentence(finding))}. Why: {why}. Help: {prose(finding.help)}",
        "check_name": finding.rule,
        "fingerprint": finding.fingerprint,
        "severity": _SEVERITIES[shown_severity(finding)],
        "location": _location(finding.location),
    }


def _location(location: Location) -> dict[str, Any]:
    # GitLab requires a line, even in a binary.
    return {"path": repository_path(location.artifact), "lines": {"begin": 1}}
