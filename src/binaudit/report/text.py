"""The report for a person: what was found, which line asked for it, and how to fix it."""

from collections import defaultdict
from collections.abc import Iterator

from binaudit.model.findings import Finding
from binaudit.model.results import Report
from binaudit.model.units import plural
from binaudit.report.escape import printable, prose
from binaudit.report.terminal import PLAIN, Style
from binaudit.report.wording import rule_lines, verdict_line, worst_first

_FILES_SHOWN = _SUBJECTS_SHOWN = _REMARKS_SHOWN = 10
_WIDTH = 110
_NAME_COLUMN = 44


def render_text(report: Report, style: Style = PLAIN) -> str:
    lines = [*_findings(report, style), *_remarks(report, style)]
    if style.verbosity > 0:
        lines += [
            f"checked {printable(file.path)} ({file.kind}, {file.machine})" for file in report.files
        ]
    if style.verbosity >= 0:
        lines += _rule_summary(report, style)
    word, _, rest = verdict_line(report).partition(":")
    policies = printable(", ".join(report.policies))
    lines.append(f"{style.paint(word)}:{rest} {style.paint(f'(policy: {policies})', 'dim')}")
    return "\n".join(lines) + "\n"


def _findings(report: Report, style: Style) -> Iterator[str]:
    shown = [
        finding for finding in worst_first(report) if style.verbosity >= 0 or report.blocks(finding)
    ]
    if style.verbosity > 0:
        shown += [finding for finding in report.findings if not finding.active]
    blocks: dict[tuple[object, ...], dict[tuple[str, str], list[Finding]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for f in shown:
        blocks[f.rule, f.policy, f.check, f.status, f.help][f.file, f.problem].append(f)
    reasons = {rule.id: rule.description for rule in report.rules}
    for block in blocks.values():
        groups, limit = list(block.values()), style.limit(_FILES_SHOWN)
        for group in groups[:limit]:
            yield from _group(group, style)
        if hidden := groups[limit:]:
            files = plural(len({group[0].file for group in hidden}), "file")
            yield f"... and {sum(map(len, hidden))} more like these in {files}; -v shows all"
        first = groups[0][0]
        origin = first.policy
        yield f"  {style.paint('rule')}   {printable(f'{origin.file}:{origin.line}   {origin.text}')}"
        if (why := reasons.get(first.rule, "")) and origin.text not in why:
            yield f"  {style.paint('why')}    {prose(why)}"
        if first.active:
            yield f"  {style.paint('help')}   {prose(first.help)}"
        yield ""


def _group(findings: list[Finding], style: Style) -> Iterator[str]:
    first = findings[0]
    label = style.paint(first.severity if first.status == "fail" else first.status)
    file = style.paint(printable(first.file), "bold")
    yield f"{label}[{printable(first.rule)}]: {file} {first.headline(len(findings))}"
    listed = findings[: style.limit(_SUBJECTS_SHOWN)]
    names = [
        "" if finding.subject_is_label else printable(finding.shown_subject) for finding in listed
    ]
    width = min(max(map(len, names)), _NAME_COLUMN)
    previous = ""
    for name, finding in zip(names, listed, strict=True):
        detail = "; ".join(
            filter(None, (finding.detail, finding.excuse and f"reason: {finding.excuse}"))
        )
        line = f"    {name.ljust(width)}   " if name else "    "
        if len(line) + len(detail) <= _WIDTH or not detail:
            yield (line + printable(detail)).rstrip()
        elif name and detail == previous:
            yield f"{line}as above"
        else:
            yield from [f"    {name}"] if name else ()
            yield from (
                f"{'      ' if name else '    '}{printable(part)}" for part in detail.split("; ")
            )
        previous = detail
    if len(findings) > len(listed):
        yield f"    ... and {len(findings) - len(listed)} more; -v shows all"


def _remarks(report: Report, style: Style) -> Iterator[str]:
    for label, remarks in (
        ("incomplete", report.errors),
        ("notice", report.notices if style.verbosity >= 0 else ()),
    ):
        limit = style.limit(_REMARKS_SHOWN * (5 if label == "incomplete" else 1))
        for remark in remarks[:limit]:
            yield f"{style.paint(label)}: {printable(remark.file)}: {printable(remark.message)}"
        if len(remarks) > limit:
            yield f"... and {len(remarks) - limit} more; -v shows all"
        yield from [""] if remarks else ()


def _rule_summary(report: Report, style: Style) -> Iterator[str]:
    lines = list(rule_lines(report))
    entries = [f"{printable(line.rule.id)} {line.extent}".rstrip() for line in lines]
    if sum(len(entry) + 8 for entry in entries) <= _WIDTH:
        yield "   ".join(
            f"{style.paint(line.state)} {entry}" for line, entry in zip(lines, entries, strict=True)
        )
        return
    width, state_width = (
        max(map(len, column)) for column in zip(*((n.rule.id, n.state) for n in lines), strict=True)
    )
    for line in lines:
        state = style.paint(line.state) + " " * (state_width - len(line.state))
        yield f"{state} {printable(line.rule.id).ljust(width)}  {line.extent}".rstrip()
