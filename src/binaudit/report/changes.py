"""The output of `diff`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from binaudit.commands.diff import RISKS, Change, Comparison
from binaudit.commands.diff.change import Risk
from binaudit.model.location import Location
from binaudit.model.units import plural, some
from binaudit.names.mangling import readable
from binaudit.report import markdown
from binaudit.report.escape import json_text, printable
from binaudit.report.json_report import SCHEMA
from binaudit.report.needs import systems_text
from binaudit.report.terminal import PLAIN, Colour, Style

_FILES_SHOWN = 8
_SUBJECTS_SHOWN = 5
_WIDTH = 120  # that several subjects may fill
_RISK_COLOURS = {"high": Colour.RED, "medium": Colour.YELLOW, "low": Colour.DIM}

_ChangesByFile = Mapping[Location, Sequence[Change]]


def changes_json(comparison: Comparison) -> str:
    changes = [_as_json(change) for change in comparison.changes]
    return json_text({"schema": SCHEMA, "changes": changes, "notices": list(comparison.notices)})


def changes_text(comparison: Comparison, old: str, new: str, listed: Risk, style: Style) -> str:
    """Changes below the risk `listed` are only counted."""
    changes = comparison.changes
    lines = [style.paint(printable(f"{old} -> {new}"), Colour.BOLD)]
    builds = (Location(new), Location(old))
    for (risk, title), files in _grouped(changes, listed).items():
        lines.append(f"{style.paint(risk, _RISK_COLOURS[risk])}: {title}")
        lines += _file_lines(files, builds, style)
    lines += _counts(changes, listed)
    lines += [printable(f"notice: {notice}") for notice in comparison.notices]
    lines.append(_summary(changes))
    return "\n".join(lines) + "\n"


def changes_markdown(comparison: Comparison, listed: Risk) -> str:
    changes = comparison.changes
    lines = [f"## binaudit diff\n\n{_summary(changes)}\n"]
    lines += [f"Notice: {markdown.code(notice)}\n" for notice in comparison.notices]
    for (risk, title), files in _grouped(changes, listed, quote="`").items():
        rows = []
        for location in list(files)[: markdown.ROWS_SHOWN]:
            what = _describe_all(files[location], PLAIN)
            rows.append((markdown.code(str(location)), markdown.code(what)))
        lines.append(f"### {risk.capitalize()} risk: {title}\n")
        lines += markdown.table(("File", "What"), rows, len(files))
    lines += [f"- {line}" for line in _counts(changes, listed, quote="`")]
    return "\n".join(lines).rstrip() + "\n"


def _as_json(change: Change) -> dict[str, str]:
    return {
        "file": change.file,
        "check": change.check,
        "change": change.change,
        "subject": change.subject,
        "risk": change.risk,
        "detail": change.detail,
        "news": change.news,
    }


def _summary(changes: Sequence[Change]) -> str:
    if not changes:
        return "No changes."
    counts = Counter(change.risk for change in changes)
    by_risk = ", ".join(f"{counts[risk]} {risk}" for risk in RISKS if counts[risk])
    return f"{plural(len(changes), 'change')}; by risk: {by_risk}"


def _title(change: Change, quote: str) -> str:
    if change.check == "compatible":  # "compatible changed" would read as a harmless change
        return "ABI changed"
    return change.news or f"{quote}{change.check}{quote} {change.change}"


def _grouped(
    changes: Sequence[Change], listed: Risk, quote: str = ""
) -> Mapping[tuple[Risk, str], _ChangesByFile]:
    """By risk and title."""
    groups: dict[tuple[Risk, str], dict[Location, list[Change]]] = defaultdict(dict)
    for change in (one for one in changes if one.reaches(listed)):
        groups[change.risk, _title(change, quote)].setdefault(change.location, []).append(change)
    return groups


def _counts(changes: Sequence[Change], listed: Risk, quote: str = "") -> Iterator[str]:
    for risk in RISKS[RISKS.index(listed) + 1 :]:
        titles = Counter(_title(change, quote) for change in changes if change.risk == risk)
        if counts := [f"{title} ({count})" for title, count in titles.items()]:
            yield f"{risk}, listed with -v: {some(counts, 6)}"


def _file_lines(files: _ChangesByFile, builds: Sequence[Location], style: Style) -> Iterator[str]:
    """Without -v, files of which the same is said share a line."""
    names_by_text = defaultdict(list)
    for location, changes in files.items():
        name = _short_name(location, builds)
        what = _describe_all(changes, style)
        names_by_text[what, name if style.verbose or not what else ""].append(name)
    limit = style.limit(_FILES_SHOWN)
    for (what, _), names in list(names_by_text.items())[:limit]:
        yield printable(f"    {some(names, 1)}   {what}").rstrip()
    if rest := sum(map(len, list(names_by_text.values())[limit:])):
        yield f"    ... and {plural(rest, 'more file')}; -v shows all"


def _short_name(location: Location, builds: Sequence[Location]) -> str:
    """The first line names both builds, so a member of either goes by its path inside."""
    for build in builds:
        if location.artifact == build.artifact:
            return location.seen_from(build)
    return str(location)


def _describe_all(changes: Sequence[Change], style: Style) -> str:
    """For changes to one file under one heading."""
    first = changes[0]
    if not first.shows_subject:
        return first.detail
    if first.news.startswith("systems lost"):
        return systems_text([change.subject for change in changes])
    texts = [_describe(change) for change in changes]
    if style.verbose or (first.news and first.check != "resolves"):  # those share one cause
        return ", ".join(texts)
    fitting = sum(width <= _WIDTH for width in accumulate(map(len, texts[:_SUBJECTS_SHOWN])))
    return some(texts, fitting or 1)


def _describe(change: Change) -> str:
    subject = readable(change.subject) or '""'
    if change.detail:
        return f"{subject} ({change.detail})"
    return subject
