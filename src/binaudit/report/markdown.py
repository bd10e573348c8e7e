"""Markdown for a job summary or a pull request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from binaudit.model.findings import Finding
from binaudit.model.results import Report
from binaudit.report.escape import markdown_code, markdown_text, prose
from binaudit.report.wording import rule_lines, verdict_line, worst_first

ROWS_SHOWN = 50
_LONGEST_CELL = 400
_LARGEST = 900_000  # GitHub drops a summary above 1 MiB


def code(text: str) -> str:
    return (
        markdown_code(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "...")
        if text
        else ""
    )


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], total: int) -> Iterator[str]:
    shown = 0
    yield f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}"
    for shown, row in enumerate(rows, 1):  # noqa: B007
        yield f"| {' | '.join(row)} |"
    yield f"\n... and {total - shown} more; the JSON report has all.\n" if total > shown else ""


def render_markdown(report: Report) -> str:
    policies = ", ".join(map(code, report.policies))
    blocks = [f"## binaudit: {verdict_line(report)}\n\nPolicy: {policies}\n"]
    if report.errors:
        rows = ((code(error.file), code(error.message)) for error in report.errors[:ROWS_SHOWN])
        blocks += ["### Not checked\n", *table(("Input", "Cause"), rows, len(report.errors))]
    lines = [(line.state, code(line.rule.id), line.extent) for line in rule_lines(report)]
    blocks += table(("Result", "Rule", "Extent"), lines[:1000], len(lines))
    grouped: dict[str, list[Finding]] = defaultdict(list)
    for finding in worst_first(report):
        grouped[finding.rule].append(finding)
    reasons = {rule.id: rule.description for rule in report.rules}
    size = sum(map(len, blocks))
    for rule, findings in grouped.items():
        section = "\n".join(_section(rule, reasons[rule], findings))
        if (size := size + len(section.encode())) > _LARGEST:
            blocks.append("The findings of further rules do not fit here; the JSON report has all.")
            break
        blocks.append(section)
    if report.notices and size < _LARGEST:
        rows = ((code(notice.file), code(notice.message)) for notice in report.notices[:10])
        blocks += ["### Notices\n", *table(("File", "Notice"), rows, len(report.notices))]
    return "\n".join(blocks).rstrip() + "\n"


def _section(rule: str, why: str, findings: list[Finding]) -> Iterator[str]:
    origin = findings[0].policy
    yield f"### {code(rule)}\n\nWhy: {markdown_text(prose(why))} ({code(f'{origin.file}:{origin.line}')})\n"
    rows = (
        (
            f.severity if f.status == "fail" else f.status,
            code(f.file),
            markdown_text(f.headline()),
            "" if f.subject_is_label else code(f.shown_subject),
            code(f.detail),
        )
        for f in findings[:ROWS_SHOWN]
    )
    yield from table(("Level", "File", "Problem", "Subject", "Evidence"), rows, len(findings))
    yield from (
        f"Help: {markdown_text(prose(help))}\n" for help in dict.fromkeys(f.help for f in findings)
    )
