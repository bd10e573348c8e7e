"""GitLab Code Quality."""

from typing import Any

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import (
    Anchor,
    anchor,
    error_sentence,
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
        issues.append(_finding_issue(finding, descriptions[finding.rule], style))
    return Rendering(text=json_text(issues))


def _error_issue(error: Diagnostic, fingerprint: str) -> dict[str, Any]:
    return {
        "description": printable(error_sentence(error)),
        "check_name": INCOMPLETE,
        "fingerprint": fingerprint,
        "severity": "critical",
        "location": _location(anchor(error.location)),
    }


def _finding_issue(finding: Finding, description: str, style: Style) -> dict[str, Any]:
    what = printable(sentence(finding, style))
    why = prose(description).rstrip(".")
    return {
        "description": f"{what}. Why: {why}. Help: {prose(finding.help)}",
        "check_name": finding.rule,
        "fingerprint": finding.fingerprint,
        "severity": _SEVERITIES[shown_severity(finding)],
        "location": _location(anchor(finding.location, finding.source)),
    }


def _location(at: Anchor) -> dict[str, Any]:
    # GitLab requires a line, even in a binary.
    return {"path": at.path, "lines": {"begin": at.line or 1}}
