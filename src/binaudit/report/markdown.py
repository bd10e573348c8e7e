"""Markdown for a job summary or a pull request."""

from collections.abc import Iterable, Iterator, Sequence

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding
from binaudit.model.needs import Needs
from binaudit.model.results import Report
from binaudit.report.escape import markdown_code, markdown_text, prose
from binaudit.report.formats import Rendering
from binaudit.report.needs import details_of, platform_of
from binaudit.report.summary import by_rule, level_of, rule_summaries, verdict_line, worst_first
from binaudit.report.terminal import PLAIN, Style

ROWS_SHOWN = 50
_RULES_SHOWN = 1000
_NOTICES_SHOWN = 10
_LONGEST_CELL = 400
_LARGEST = 900_000  # GitHub drops a summary above 1 MiB


def code(text: str) -> str:
    if not text:
        return ""
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + "..."
    return markdown_code(text)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], total: int) -> Iterator[str]:
    """`rows` are the first of `total`."""
    lines = [f"| {' | '.join(row)} |" for row in rows]
    yield f"| {' | '.join(heading)} |"
    yield "|" + "---|" * len(heading)
    yield from lines
    yield ""
    if total > len(lines):
        yield f"... and {total - len(lines)} more; the JSON report has all.\n"


def render(report: Report, style: Style) -> Rendering:
    policies = ", ".join(map(code, report.policies))
    blocks = [f"## binaudit: {verdict_line(report)}\n\nPolicy: {policies}\n"]
    if report.errors:
        blocks.append("### Not checked\n")
        blocks += _diagnostics(("Input", "Cause"), report.errors, limit=ROWS_SHOWN)
    blocks += _rules(report)
    if report.needs:
        blocks.append("### What it needs\n")
        blocks += _needs(report.needs)

    descriptions = {rule.id: rule.description for rule in report.rules}
    size = sum(map(len, blocks))
    for rule, findings in by_rule(worst_first(report)).items():
        section = "\n".join(_section(findings, descriptions[rule]))
        size += len(section.encode())
        if size > _LARGEST:
            blocks.append("The findings of further rules do not fit here; the JSON report has all.")
            break
        blocks.append(section)

    if report.notices and size < _LARGEST:
        blocks.append("### Notices\n")
        blocks += _diagnostics(("File", "Notice"), report.notices, limit=_NOTICES_SHOWN)
    return Rendering(text="\n".join(blocks).rstrip() + "\n")


def _diagnostics(
    heading: Sequence[str], diagnostics: Sequence[Diagnostic], *, limit: int
) -> Iterator[str]:
    rows = [(code(one.file), code(one.message)) for one in diagnostics[:limit]]
    return table(heading, rows, total=len(diagnostics))


def _rules(report: Report) -> Iterator[str]:
    summaries = rule_summaries(report)
    rows = [(one.state.name, code(one.rule.id), one.extent) for one in summaries[:_RULES_SHOWN]]
    return table(("Result", "Rule", "Extent"), rows, total=len(summaries))


def _needs(all_needs: Sequence[Needs]) -> Iterator[str]:
    rows = []
    for needs in all_needs[:ROWS_SHOWN]:
        details = [f"{label}: {code(text)}" for label, text in details_of(needs, PLAIN)]
        platform = code(platform_of(needs))
        rows.append((code(needs.path), code(needs.machine), platform, "; ".join(details)))
    return table(("Bundle", "Machine", "Needs", "Details"), rows, total=len(all_needs))


def _section(findings: list[Finding], why: str) -> Iterator[str]:
    """The findings of one rule."""
    first = findings[0]
    origin = code(f"{first.policy.file}:{first.policy.line}")
    yield f"### {code(first.rule)}\n"
    yield f"Why: {markdown_text(prose(why))} ({origin})\n"
    rows = [_row(finding) for finding in findings[:ROWS_SHOWN]]
    yield from table(("Level", "File", "Problem", "Subject", "Evidence"), rows, total=len(findings))
    for advice in dict.fromkeys(finding.help for finding in findings):
        yield f"Help: {markdown_text(prose(advice))}\n"


def _row(finding: Finding) -> list[str]:
    subject = "" if finding.subject_is_label else finding.shown_subject
    return [
        level_of(finding),
        code(finding.file),
        markdown_text(finding.headline()),
        code(subject),
        code(finding.detail),
    ]
