"""The report for a person: what was found, which line asked for it, and how to fix it."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.model.results import Report, Verdict
from binaudit.model.units import plural
from binaudit.report.escape import printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.needs import needs_text
from binaudit.report.summary import (
    VERDICT_WORDS,
    RuleState,
    RuleSummary,
    accepted_findings,
    level_of,
    rule_summaries,
    totals,
    worst_first,
)
from binaudit.report.terminal import Cell, Colour, Style, lines_to_text

_FILES_SHOWN = 10
_SUBJECTS_SHOWN = 10
_NOTICES_SHOWN = 10
_ERRORS_SHOWN = 50
_NEEDS_SHOWN = 4
_WIDTH = 110
_WIDEST_NAME_COLUMN = 44

_SEVERITY_COLOURS: dict[Severity, Colour] = {
    "error": Colour.RED,
    "warning": Colour.YELLOW,
    "note": Colour.CYAN,
}
_VERDICT_COLOURS: dict[Verdict, Colour] = {
    "pass": Colour.GREEN,
    "fail": Colour.RED,
    "incomplete": Colour.YELLOW,
}
_STATE_COLOURS = {
    RuleState.FAIL: Colour.RED,
    RuleState.UNKNOWN: Colour.YELLOW,
    RuleState.WARN: Colour.YELLOW,
    RuleState.ACCEPTED: Colour.GREEN,
    RuleState.PASS: Colour.GREEN,
    RuleState.SKIP: Colour.DIM,
}


def render(report: Report, style: Style) -> Rendering:
    lines = [*_findings(report, style), *_errors(report, style), *_notices(report, style)]
    if style.verbose:
        for file in report.files:
            lines.append(f"checked {printable(file.path)} ({file.kind}, {file.machine})")
        lines += [f"passed over {printable(path)}" for path in sorted(map(str, report.passed_over))]
    if not style.quiet:
        summaries = rule_summaries(report)
        if not style.verbose:  # that a built-in had no use for a rule is no news
            summaries = [one for one in summaries if not (one.rule.skipped and one.rule.built_in)]
        lines += _rules(summaries, style) if summaries else []
        lines += _needs(report, style)
    lines.append(_verdict(report, style))
    return Rendering(text=lines_to_text(lines))


def _findings(report: Report, style: Style) -> Iterator[str]:
    shown = worst_first(report)
    if style.quiet:
        shown = [finding for finding in shown if report.blocks(finding)]
    if style.verbose:
        shown += accepted_findings(report)
    descriptions = {rule.id: rule.description for rule in report.rules}
    for block in _grouped(shown, key=_block_key):
        yield from _block(block, style)
        yield from _advice(block[0], descriptions.get(block[0].rule, ""), style)
        yield ""


def _grouped(findings: list[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return list(groups.values())


def _block_key(finding: Finding) -> Hashable:
    """The findings of a block share the policy's line and the advice, which are shown once."""
    return finding.rule, finding.policy, finding.check, finding.status, finding.help


def _headline_key(finding: Finding) -> Hashable:
    return finding.location, finding.problem


def _block(findings: list[Finding], style: Style) -> Iterator[str]:
    groups = _grouped(findings, key=_headline_key)
    limit = style.limit(_FILES_SHOWN)
    for group in groups[:limit]:
        yield _headline(group, style)
        yield from _subjects(group, style)
    hidden = groups[limit:]
    if hidden:
        files = plural(len({group[0].location for group in hidden}), "file")
        yield f"... and {sum(map(len, hidden))} more like these in {files}; -v shows all"


def _advice(finding: Finding, why: str, style: Style) -> Iterator[str]:
    def labelled(label: str, text: str) -> str:
        return f"  {Cell(text=label, colour=Colour.DIM).padded(7, style)}{text}"

    origin = finding.policy
    if style.verbose or not origin.built_in:  # its reader may never have seen a policy
        yield labelled("rule", printable(f"{origin.file}:{origin.line}   {origin.text}"))
    if why and origin.text not in why:  # a rule with no description of its own repeats its line
        yield labelled("why", prose(why))
    if finding.active:
        yield labelled("help", prose(finding.help))


def _headline(findings: list[Finding], style: Style) -> str:
    first = findings[0]
    level = style.paint(level_of(first), _colour_of(first))
    file = style.paint(printable(first.file), Colour.BOLD)
    return f"{level}[{printable(first.rule)}]: {file} {first.headline(len(findings))}"


def _colour_of(finding: Finding) -> Colour:
    if finding.status == "fail":
        return _SEVERITY_COLOURS[finding.severity]
    if finding.status == "unknown":
        return Colour.YELLOW
    return Colour.DIM


def _subjects(findings: list[Finding], style: Style) -> Iterator[str]:
    """Each subject with its evidence: beside it if that fits, else below it, a clause a line."""
    listed = findings[: style.limit(_SUBJECTS_SHOWN)]
    names = [_name(finding) for finding in listed]
    width = min(max(map(len, names)), _WIDEST_NAME_COLUMN)
    previous = ""
    for name, finding in zip(names, listed, strict=True):
        clauses = _clauses(finding)
        detail = "; ".join(clauses)
        start = f"    {name.ljust(width)}   " if name else "    "
        if not name and not detail:
            continue
        if not detail or len(start) + len(detail) <= _WIDTH:
            yield (start + printable(detail)).rstrip()
        elif not name:
            yield from _indented(clauses, 4)
        elif detail == previous:
            yield f"{start}as above"
        else:
            yield f"    {name}"
            yield from _indented(clauses, 6)
        previous = detail
    if len(findings) > len(listed):
        yield f"    ... and {len(findings) - len(listed)} more; -v shows all"


def _name(finding: Finding) -> str:
    return "" if finding.subject_is_label else printable(finding.shown_subject)


def _clauses(finding: Finding) -> list[str]:
    clauses = list(finding.evidence)
    if finding.excuse:
        clauses.append(f"reason: {finding.excuse}")
    return clauses


def _indented(clauses: list[str], columns: int) -> list[str]:
    return [" " * columns + printable(clause) for clause in clauses]


def _errors(report: Report, style: Style) -> Iterator[str]:
    label = style.paint("incomplete", Colour.YELLOW)
    return _diagnostics(report.errors, label=label, limit=style.limit(_ERRORS_SHOWN))


def _notices(report: Report, style: Style) -> Iterator[str]:
    shown = [notice for notice in report.notices if notice.is_urgent]
    if not style.quiet:
        shown += [notice for notice in report.notices if not notice.is_urgent]
    label = style.paint("notice", Colour.CYAN)
    return _diagnostics(shown, label=label, limit=style.limit(_NOTICES_SHOWN))


def _diagnostics(diagnostics: Sequence[Diagnostic], *, label: str, limit: int) -> Iterator[str]:
    if not diagnostics:
        return
    for diagnostic in diagnostics[:limit]:
        yield f"{label}: {printable(diagnostic.file)}: {printable(diagnostic.message)}"
    if len(diagnostics) > limit:
        yield f"... and {len(diagnostics) - limit} more; -v shows all"
    yield ""


def _rules(summaries: list[RuleSummary], style: Style) -> list[str]:
    """On one line if they fit, else a rule a line."""
    entries = [f"{printable(one.rule.id)} {one.extent}".rstrip() for one in summaries]
    if sum(len(f"PASS {entry}   ") for entry in entries) > _WIDTH:
        return list(_rule_table(summaries, style))
    parts = []
    for summary, entry in zip(summaries, entries, strict=True):
        state = style.paint(summary.state.name, _STATE_COLOURS[summary.state])
        parts.append(f"{state} {entry}")
    return ["   ".join(parts)]


def _rule_table(summaries: list[RuleSummary], style: Style) -> Iterator[str]:
    state_width = max(len(summary.state.name) for summary in summaries)
    id_width = max(len(summary.rule.id) for summary in summaries)
    for summary in summaries:
        state = Cell(text=summary.state.name, colour=_STATE_COLOURS[summary.state])
        rule = printable(summary.rule.id).ljust(id_width)
        yield f"{state.padded(state_width, style)} {rule}  {summary.extent}".rstrip()


def _needs(report: Report, style: Style) -> Iterator[str]:
    if not report.needs:
        return
    yield ""
    limit = style.limit(_NEEDS_SHOWN)
    for needs in report.needs[:limit]:
        yield from needs_text(needs, style)
    if len(report.needs) > limit:
        yield f"... and the needs of {len(report.needs) - limit} more; -v shows all"
    yield ""


def _verdict(report: Report, style: Style) -> str:
    verdict = report.verdict
    word = style.paint(VERDICT_WORDS[verdict], _VERDICT_COLOURS[verdict])
    names = printable(", ".join(report.policies))
    if report.applied:
        names += f"; applied: {', '.join(report.applied)}"
    policies = style.paint(f"(policy: {names})", Colour.DIM)
    return f"{word}: {totals(report)} {policies}"
