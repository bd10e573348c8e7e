"""Markdown for a job summary or a pull request."""

from collections.abc import Iterable, Iterator, Sequence

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.location import Location
from binaudit.model.needs import Needs
from binaudit.model.results import Report
from binaudit.model.units import plural, some
from binaudit.report.causes import Block, Cause, blocks_of, how_to_accept, sole_archive
from binaudit.report.escape import markdown_code, markdown_text, prose
from binaudit.report.formats import Rendering
from binaudit.report.needs import details_of, platform_of
from binaudit.report.summary import RuleState, level_of, rule_summaries, verdict_line, worst_first
from binaudit.report.terminal import PLAIN, Style

ROWS_SHOWN = 50
_CAUSES_SHOWN = 200
_RULES_SHOWN = 1000
_FILES_NAMED = 3
_SUBJECTS_IN_FULL = 5
_SUBJECTS_NAMED = 40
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
    blocks += _rules(report, style)
    if report.needs:
        blocks.append("### What it needs\n")
        blocks += _needs(report.needs)

    archive = sole_archive(report, style)
    found = blocks_of(worst_first(report), report, style)
    if found and archive is not None:
        blocks.append(f"The files below are in {code(str(archive))}.\n")
    size = sum(map(len, blocks))
    for block in found:
        section = "\n".join(_section(block, archive, style))
        size += len(section.encode())
        if size > _LARGEST:
            blocks.append("The further findings do not fit here; the JSON report has all.")
            break
        blocks.append(section)
    if hint := how_to_accept(found):
        blocks.append(f"{markdown_text(hint)}\n")

    if report.notices and size < _LARGEST:
        blocks.append("### Notices\n")
        blocks += _diagnostics(("File", "Notice"), report.notices, limit=_NOTICES_SHOWN)
    return Rendering(text="\n".join(blocks).rstrip() + "\n")


def _diagnostics(
    heading: Sequence[str], diagnostics: Sequence[Diagnostic], *, limit: int
) -> Iterator[str]:
    rows = [(code(one.file), code(one.message)) for one in diagnostics[:limit]]
    return table(heading, rows, total=len(diagnostics))


def _rules(report: Report, style: Style) -> Iterator[str]:
    summaries = rule_summaries(report)
    listed = [one for one in summaries if style.verbose or one.state is not RuleState.PASS]
    rows = [(one.state.name, code(one.rule.id), one.extent) for one in listed[:_RULES_SHOWN]]
    passed = len(summaries) - len(listed)
    last = [("PASS", plural(passed, "rule"), "")] if passed else []
    return table(("Result", "Rule", "Extent"), rows + last, total=len(listed) + len(last))


def _needs(all_needs: Sequence[Needs]) -> Iterator[str]:
    rows = []
    for needs in all_needs[:ROWS_SHOWN]:
        details = [f"{label}: {code(text)}" for label, text in details_of(needs, PLAIN)]
        platform = code(platform_of(needs))
        rows.append((code(needs.path), code(needs.machine), platform, "; ".join(details)))
    return table(("Bundle", "Machine", "Needs", "Details"), rows, total=len(all_needs))


def _section(block: Block, archive: Location | None, style: Style) -> Iterator[str]:
    first = block.first
    origin = code(f"{first.policy.file}:{first.policy.line}")
    yield f"### {level_of(first)}: {code(first.rule)}\n"
    if block.why:
        yield f"Why: {markdown_text(prose(block.why))} ({origin})\n"
    rows = [_row(cause, archive, style) for cause in block.causes[: style.limit(_CAUSES_SHOWN)]]
    yield from table(("Files", "Problem", "Subjects"), rows, total=len(block.causes))
    yield f"Help: {markdown_text(prose(block.advice))}\n"
    # A command is never cut, as a cell is.
    yield from (f"Fix: {markdown_code(command)}\n" for command in block.commands)


def _row(cause: Cause, archive: Location | None, style: Style) -> list[str]:
    files = some([code(file.seen_from(archive)) for file in cause.files], style.limit(_FILES_NAMED))
    if len(cause.files) > 1:
        files = f"{len(cause.files)} files: {files}"
    as_code = markdown_code if style.verbose else code
    lines = []
    for subject in cause.subjects[: style.limit(_SUBJECTS_IN_FULL)]:
        parts = [subject.name, "; ".join(subject.evidence), *subject.places]
        lines.append(" ".join(as_code(part) for part in parts if part))
    if rest := cause.names[len(lines) :]:
        lines.append(f"also {some([code(name) for name in rest], _SUBJECTS_NAMED)}")
    return [files, markdown_text(cause.headline), "<br>".join(lines)]
