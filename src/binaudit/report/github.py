"""GitHub Actions annotations. The worst come first, since a step shows only ten of each level."""

from binaudit.model.findings import Severity
from binaudit.model.results import Report
from binaudit.report.ci import Alert, alerts, rule_line
from binaudit.report.escape import printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.summary import verdict_line
from binaudit.report.terminal import Style, lines_to_text

_COMMANDS: dict[Severity, str] = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report, style: Style) -> Rendering:
    lines = [*map(_annotation, alerts(report, style)), verdict_line(report)]
    return Rendering(text=lines_to_text(lines))


def _annotation(alert: Alert) -> str:
    lines = [printable(alert.text)]
    if alert.finding:
        lines.append(rule_line(alert.finding.policy))
        lines.append(f"why: {prose(alert.why)}")
        lines.append(f"help: {prose(alert.finding.help)}")
    file = _property(alert.at.path) + (f",line={alert.at.line}" if alert.at.line else "")
    message = "%0A".join(line.replace("%", "%25") for line in lines)
    return f"::{_COMMANDS[alert.severity]} file={file},title={_property(alert.rule)}::{message}"


def _property(text: str) -> str:
    return printable(text).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
