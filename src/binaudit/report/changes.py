"""The output of `diff`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from binaudit.commands.diff import RISKS, Change, Comparison
from binaudit.model.location import Location
from binaudit.model.units import plural, some
from binaudit.names.mangling import demangle
from binaudit.report import markdown
from binaudit.report.escape import json_text, printable
from binaudit.report.json_report import SCHEMA
from binaudit.report.terminal import Colour, Style

_FILES_SHOWN = 8
_SUBJECTS_SHOWN = 5
_RISK_COLOURS = {"high": Colour.RED, "medium": Colour.YELLOW, "low": Colour.DIM}

_ChangesByFile = Mapping[Location, Sequence[Change]]


@dataclass(frozen=True, kw_only=True)
class _Heading:
    """What the changes that are listed together have in common."""

    risk: str
    check: str
    verb: str


def changes_json(comparison: Comparison) -> str:
    changes = [_as_json(change) for change in comparison.changes]
    return json_text({"schema": SCHEMA, "changes": changes, "notices": list(comparison.notices)})


def changes_text(comparison: Comparison, old: str, new: str, style: Style) -> str:
    changes = comparison.changes
    lines = [style.paint(printable(f"{old} -> {new}"), Colour.BOLD)]
    builds = (Location(new), Location(old))
    for heading, files in _grouped(changes).items():
        risk = style.paint(heading.risk, _RISK_COLOURS[heading.risk])
        lines.append(f"{risk}: {heading.check} {heading.verb}")
        lines += _file_lines(files, builds, style)
    lines += [printable(f"notice: {notice}") for notice in comparison.notices]
    lines.append(_summary(changes))
    return "\n".join(lines) + "\n"


def changes_markdown(comparison: Comparison) -> str:
    changes = comparison.changes
    lines = [f"## binaudit diff\n\n{_summary(changes)}\n"]
    lines += [f"Notice: {markdown.code(notice)}\n" for notice in comparison.notices]
    for heading, files in _grouped(changes).items():
        rows = []
        for location in list(files)[: markdown.ROWS_SHOWN]:
            what = _describe_all(files[location], _SUBJECTS_SHOWN)
            rows.append((markdown.code(str(location)), markdown.code(what)))
        lines.append(f"### {heading.risk.capitalize()} risk: `{heading.check}` {heading.verb}\n")
        lines += markdown.table(("File", "What"), rows, len(files))
    return "\n".join(lines).rstrip() + "\n"


def _as_json(change: Change) -> dict[str, str]:
    return {
        "file": change.file,
        "check": change.check,
        "change": change.change,
        "subject": change.subject,
        "risk": change.risk,
        "detail": change.detail,
    }


def _summary(changes: Sequence[Change]) -> str:
    if not changes:
        return "No changes."
    counts = Counter(change.risk for change in changes)
    by_risk = ", ".join(f"{counts[risk]} {risk}" for risk in RISKS if counts[risk])
    return f"{plural(len(changes), 'change')}; by risk: {by_risk}"


def _grouped(changes: Sequence[Change]) -> Mapping[_Heading, _ChangesByFile]:
    groups: dict[_Heading, dict[Location, list[Change]]] = defaultdict(dict)
    for change in changes:
        heading = _Heading(risk=change.risk, check=change.check, verb=change.change)
        groups[heading].setdefault(change.location, []).append(change)
    return groups


def _file_lines(files: _ChangesByFile, builds: Sequence[Location], style: Style) -> Iterator[str]:
    limit = style.limit(_FILES_SHOWN)
    for location in list(files)[:limit]:
        name = _short_name(location, builds)
        what = _describe_all(files[location], style.limit(_SUBJECTS_SHOWN))
        yield f"    {printable(name)}   {printable(what)}".rstrip()
    if len(files) > limit:
        yield f"    ... and {plural(len(files) - limit, 'more file')}; -v shows all"


def _short_name(location: Location, builds: Sequence[Location]) -> str:
    """The first line names both builds, so a member of either goes by its path inside."""
    for build in builds:
        if location.artifact == build.artifact:
            return location.seen_from(build)
    return str(location)


def _describe_all(changes: Sequence[Change], limit: int) -> str:
    """For changes to one file under one heading."""
    first = changes[0]
    if not first.shows_subject:
        return first.detail
    return some([_describe(change) for change in changes], limit)


def _describe(change: Change) -> str:
    subject = demangle(change.subject) or '""'
    if change.detail:
        return f"{subject} ({change.detail})"
    return subject
