"""GitLab Code Quality."""

from typing import Any

from binaudit.model.findings import Severity
from binaudit.model.results import Report
from binaudit.report.ci import Alert, alerts
from binaudit.report.escape import json_text, printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.terminal import Style

_SEVERITIES: dict[Severity, str] = {"error": "major", "warning": "minor", "note": "info"}


def render(report: Report, style: Style) -> Rendering:
    return Rendering(text=json_text([_issue(alert) for alert in alerts(report, style)]))


def _issue(alert: Alert) -> dict[str, Any]:
    description = printable(alert.text)
    if alert.finding:
        description += f". Why: {prose(alert.why).rstrip('.')}. Help: {prose(alert.finding.help)}"
    return {
        "description": description,
        "check_name": alert.rule,
        "fingerprint": alert.fingerprint,
        "severity": _SEVERITIES[alert.severity] if alert.finding else "critical",
        # GitLab requires a line, even in a binary.
        "location": {"path": alert.at.path, "lines": {"begin": alert.at.line or 1}},
    }
