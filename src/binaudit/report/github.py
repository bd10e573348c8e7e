"""GitHub Actions annotations. The worst come first, since a step shows only ten of each level."""

from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.escape import printable, prose, repository_path
from binaudit.report.wording import error_sentence, sentence, verdict_line, worst_first

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render_github(report: Report) -> str:
    reasons = {rule.id: rule.description for rule in report.rules}
    lines = [
        _command("error", e.location.artifact, INCOMPLETE, [printable(error_sentence(e))])
        for e in report.errors
    ]
    for finding in worst_first(report):
        level = (
            "warning"
            if finding.tolerated and finding.severity == "error"
            else _COMMANDS[finding.severity]
        )
        origin = finding.policy
        message = [
            printable(sentence(finding)),
            f"rule: {printable(origin.file)}:{origin.line}",
            f"why: {prose(reasons[finding.rule])}",
            f"help: {prose(finding.help)}",
        ]
        lines.append(_command(level, finding.location.artifact, finding.rule, message))
    return "\n".join([*lines, verdict_line(report)]) + "\n"


def _command(level: str, path: str, title: str, lines: list[str]) -> str:
    message = "%0A".join(line.replace("%", "%25") for line in lines)
    return f"::{level} file={_property(repository_path(path))},title={_property(title)}::{message}"


def _property(text: str) -> str:
    return printable(text).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
