"""The report for a person: what was found, which line asked for it, and how to fix it."""

from collections.abc import Iterator, Sequence

from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.model.location import Location
from binaudit.model.needs import Needs
from binaudit.model.results import Report, Verdict
from binaudit.model.units import plural, some
from binaudit.report import causes
from binaudit.report.causes import Block, Cause, Subject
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
from binaudit.report.terminal import WIDTH, Cell, Colour, Style, lines_to_text, wrapped

# How many causes of a block, and subjects of a cause, are told in full. The rest are only named.
_LEVELS_OF_DETAIL = (10, 5, 3, 2, 1)
_DETAIL_IN_CHECKOUT = 20  # a line of one's own is worth more room
_LINES_OF_FINDINGS = 56  # less those of the rest of the report
_LINES_OF_CAUSES = 30
_SUBJECTS_NAMED = 40
_FILES_NAMED = 3
_FEW_CAUSES = 8
_NOTICES_SHOWN = 10
_ERRORS_SHOWN = 50
_NEEDS_SHOWN = 4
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
    lines = [*_errors(report, style), *_notices(report, style)]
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
    room = style.limit(_LINES_OF_FINDINGS - len(lines))
    return Rendering(text=lines_to_text([*_findings(report, room, style), *lines]))


def _findings(report: Report, room: int, style: Style) -> Iterator[str]:
    shown = worst_first(report)
    if style.quiet:
        shown = [finding for finding in shown if report.blocks(finding)]
    if style.verbose:
        shown += accepted_findings(report)
    if not shown:
        return
    blocks = causes.blocks_of(shown, report, style)
    archive = causes.sole_archive(report, style)
    if archive is not None and any(finding.location.members for finding in shown):
        yield f"in {style.paint(printable(str(archive)), Colour.BOLD)}:"
    fullest = [_DETAIL_IN_CHECKOUT] if causes.is_in_checkout(shown) else []
    for detail in map(style.limit, (*fullest, *_LEVELS_OF_DETAIL)):
        lines = [line for block in blocks for line in _block(block, detail, archive, style)]
        if len(lines) <= room:
            break
    yield from lines
    if hint := causes.how_to_accept(blocks):
        yield from (*wrapped(hint), "")


def _block(block: Block, detail: int, archive: Location | None, style: Style) -> Iterator[str]:
    for cause in block.causes[:detail]:
        yield from _cause(cause, detail, archive, style)
    rest = block.causes[detail:]
    briefs = [_in_brief(cause, is_one_of_many=len(rest) > _FEW_CAUSES) for cause in rest]
    others = wrapped("; ".join(briefs), indent=_label("also", style))
    yield from others[:_LINES_OF_CAUSES]
    if len(others) > _LINES_OF_CAUSES:
        yield f"  ... {len(block.causes)} causes in all; -v shows each"
    yield from _advice(block, style)
    yield ""


def _cause(cause: Cause, detail: int, archive: Location | None, style: Style) -> Iterator[str]:
    first = cause.subjects[0].findings[0]
    level = style.paint(level_of(first), _colour_of(first))
    paths = [printable(file.seen_from(archive)) for file in cause.files]
    who = paths[0] if len(paths) == 1 else f"each of {len(paths)} files"
    yield f"{level}[{printable(first.rule)}]: {style.paint(who, Colour.BOLD)} {cause.headline}"
    yield from _subjects(cause.subjects[:detail])
    if rest := cause.names[detail:]:
        hint = "; -v shows all" if len(rest) > _SUBJECTS_NAMED else ""
        yield from wrapped(f"also {some(rest, _SUBJECTS_NAMED)}{hint}", indent="    ")
    if len(paths) > 1:
        if any(len({one.evidence for one in own.findings}) > 1 for own in cause.subjects[:detail]):
            paths[0] += " (shown above)"
        named = some(paths, min(detail, _FILES_NAMED))
        yield from wrapped(named, indent=_label("files", style))


def _in_brief(cause: Cause, *, is_one_of_many: bool) -> str:
    names = some(cause.names, _SUBJECTS_NAMED)
    if len(cause.files) > 1:
        return f"{names} ({len(cause.files)} files)".lstrip()
    if is_one_of_many and cause.subjects[0].name:
        return names
    return f"{names} ({cause.files[0].name})".lstrip()


def _label(word: str, style: Style) -> str:
    return f"  {Cell(text=word, colour=Colour.DIM).padded(7, style)}"


def _advice(block: Block, style: Style) -> Iterator[str]:
    origin = block.first.policy
    if style.verbose or not origin.built_in:  # its reader may never have seen a policy
        yield _label("rule", style) + printable(f"{origin.file}:{origin.line}   {origin.text}")
    if origin.text not in block.why:  # a rule with no description of its own repeats its line
        yield from wrapped(prose(block.why), indent=_label("why", style))
    if block.first.active:
        yield from wrapped(prose(block.advice), indent=_label("help", style))
        yield from (_label("fix", style) + printable(one) for one in block.commands)


def _colour_of(finding: Finding) -> Colour:
    if finding.status == "fail":
        return _SEVERITY_COLOURS[finding.severity]
    if finding.status == "unknown":
        return Colour.YELLOW
    return Colour.DIM


def _subjects(subjects: Sequence[Subject]) -> Iterator[str]:
    """Each subject with its evidence: beside it if that fits, else below it, a clause a line."""
    names = [printable(subject.name) for subject in subjects]
    width = min(max(map(len, names)), _WIDEST_NAME_COLUMN)
    previous = ""
    for name, subject in zip(names, subjects, strict=True):
        clauses = subject.evidence
        detail = "; ".join(clauses)
        start = f"    {name.ljust(width)}   " if name else "    "
        if not detail or len(start) + len(detail) <= WIDTH:
            yield from [(start + printable(detail)).rstrip()] if name or detail else []
        elif not name:
            yield from _indented(clauses, 4)
        elif detail == previous:
            yield f"{start}as above"
        else:
            yield f"    {name}"
            yield from _indented(clauses, 6)
        previous = detail
        yield from _indented(subject.places, 6)


def _indented(clauses: list[str], columns: int) -> list[str]:
    return [line for clause in clauses for line in wrapped(clause, indent=" " * columns, hang=2)]


def _errors(report: Report, style: Style) -> Iterator[str]:
    label = style.paint("incomplete", Colour.YELLOW)
    return _diagnostics(report.errors, style, label=label, limit=_ERRORS_SHOWN)


def _notices(report: Report, style: Style) -> Iterator[str]:
    shown = [notice for notice in report.notices if notice.is_urgent]
    if not style.quiet:
        shown += [one for one in report.notices if not one.is_urgent]
    label = style.paint("notice", Colour.CYAN)
    return _diagnostics(shown, style, label=label, limit=_NOTICES_SHOWN)


def _diagnostics(
    diagnostics: Sequence[Diagnostic], style: Style, *, label: str, limit: int
) -> Iterator[str]:
    groups = causes.grouped(diagnostics, key=lambda one: one if style.verbose else one.message)
    for group in groups[: style.limit(limit)]:
        files = some([one.file for one in group], _FILES_NAMED)
        yield from _diagnostic(group[0], f"{label}: {printable(files)}: ", style)
    if len(groups) > style.limit(limit):
        yield f"... and {len(groups) - limit} more; -v shows all"
    if groups:
        yield ""


def _diagnostic(diagnostic: Diagnostic, start: str, style: Style) -> list[str]:
    message = diagnostic.message
    if diagnostic.code is Code.NOT_CHECKED and len(message) > 2 * WIDTH:  # it must name them all
        return [start.rstrip(), *wrapped(message, indent="    ")]
    # What follows the last semicolon is the hint.
    parts = [causes.shortened(part, style) for part in message.rsplit("; ", 1)]
    return [start + printable("; ".join(parts))]


def _rules(summaries: list[RuleSummary], style: Style) -> Iterator[str]:
    """On one line if they fit. Else a rule a line, and one for all that pass."""
    entries = [f"{printable(one.rule.id)} {one.extent}".rstrip() for one in summaries]
    if sum(len(f"PASS {entry}   ") for entry in entries) <= WIDTH:
        states = [style.paint(one.state.name, _STATE_COLOURS[one.state]) for one in summaries]
        yield "   ".join(f"{state} {entry}" for state, entry in zip(states, entries, strict=True))
        return
    listed = [one for one in summaries if style.verbose or one.state is not RuleState.PASS]
    yield from _rule_table(listed, style) if listed else []
    if passed := len(summaries) - len(listed):
        rules = plural(passed, "other rule" if listed else "rule")
        yield f"{style.paint('PASS', Colour.GREEN)} {rules}; -v lists them"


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
    at_fault = list(dict.fromkeys(finding.location for finding in worst_first(report)))

    def rank(needs: Needs) -> int:
        ranks = (rank for rank, file in enumerate(at_fault) if needs.location.holds(file))
        return next(ranks, len(at_fault))

    for needs in sorted(report.needs, key=rank)[:limit]:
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
