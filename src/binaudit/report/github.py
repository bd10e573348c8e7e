"""GitHub Actions annotations. The worst come first, since a step shows only ten of each level."""

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import (
    Anchor,
    anchor,
    error_sentence,
    rule_line,
    sentence,
    shown_severity,
)
from binaudit.report.escape import printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.summary import verdict_line, worst_first
from binaudit.report.terminal import Style, lines_to_text

_COMMANDS: dict[Severity, str] = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report, style: Style) -> Rendering:
    descriptions = {rule.id: rule.description for rule in report.rules}
    lines = [_error_annotation(error) for error in report.errors]
    for finding in worst_first(report):
        lines.append(_finding_annotation(finding, descriptions[finding.rule], style))
    lines.append(verdict_line(report))
    return Rendering(text=lines_to_text(lines))


def _error_annotation(error: Diagnostic) -> str:
    lines = [printable(error_sentence(error))]
    return _annotation(severity="error", at=anchor(error.location), title=INCOMPLETE, lines=lines)


def _finding_annotation(finding: Finding, why: str, style: Style) -> str:
    return _annotation(
        severity=shown_severity(finding),
        at=anchor(finding.location, finding.source),
        title=finding.rule,
        lines=[
            printable(sentence(finding, style)),
            rule_line(finding.policy),
            f"why: {prose(why)}",
            f"help: {prose(finding.help)}",
        ],
    )


def _annotation(*, severity: Severity, at: Anchor, title: str, lines: list[str]) -> str:
    file = _property(at.path) + (f",line={at.line}" if at.line else "")
    message = "%0A".join(line.replace("%", "%25") for line in lines)
    return f"::{_COMMANDS[severity]} file={file},title={_property(title)}::{message}"


def _property(text: str) -> str:
    return printable(text).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
