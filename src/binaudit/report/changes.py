"""The output of `diff`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from binaudit.commands.diff import RISKS, Change
from binaudit.model.units import plural, some
from binaudit.names.mangling import demangle
from binaudit.report import markdown
from binaudit.report.escape import json_text, printable
from binaudit.report.json_report import SCHEMA
from binaudit.report.terminal import Colour, Style

_FILES_SHOWN = 8
_SUBJECTS_SHOWN = 5
_RISK_COLOURS = {"high": Colour.RED, "medium": Colour.YELLOW, "low": Colour.DIM}

Groups = dict[
    tuple[str, str, str], dict[str, list[Change]]
]  # by risk, check and change, then by file


def changes_json(changes: Sequence[Change]) -> str:
    return json_text({"schema": SCHEMA, "changes": [asdict(change) for change in changes]})


def _summary(changes: Sequence[Change]) -> str:
    counts = Counter(change.risk for change in changes)
    by_risk = ", ".join(f"{counts[risk]} {risk}" for risk in RISKS if counts[risk])
    return f"{plural(len(changes), 'change')}; by risk: {by_risk}" if changes else "No changes."


def _groups(changes: Sequence[Change]) -> Groups:
    groups: Groups = defaultdict(lambda: defaultdict(list))
    for change in changes:
        groups[change.risk, change.check, change.change][change.file].append(change)
    return groups


def _subjects(changes: list[Change], limit: int) -> str:
    if changes[0].check in ("contents", "size"):
        return changes[0].detail
    return some(
        [(demangle(c.subject) or '""') + (f" ({c.detail})" if c.detail else "") for c in changes],
        limit,
    )


def changes_text(changes: Sequence[Change], old: str, new: str, style: Style) -> str:
    lines = [style.paint(printable(f"{old} -> {new}"), Colour.BOLD)]
    for (risk, check, verb), files in _groups(changes).items():
        lines.append(f"{style.paint(risk, _RISK_COLOURS[risk])}: {check} {verb}")
        limit = style.limit(_FILES_SHOWN)
        for file, found in list(files.items())[:limit]:
            member = file.removeprefix(f"{new}!").removeprefix(f"{old}!")
            what = _subjects(found, style.limit(_SUBJECTS_SHOWN))
            lines.append(f"    {printable(member)}   {printable(what)}".rstrip())
        if len(files) > limit:
            lines.append(f"    ... and {plural(len(files) - limit, 'more file')}; -v shows all")
    return "\n".join([*lines, _summary(changes)]) + "\n"


def changes_markdown(changes: Sequence[Change]) -> str:
    lines = [f"## binaudit diff\n\n{_summary(changes)}\n"]
    for (risk, check, verb), files in _groups(changes).items():
        rows = [
            (markdown.code(file), markdown.code(_subjects(found, _SUBJECTS_SHOWN)))
            for file, found in list(files.items())[: markdown.ROWS_SHOWN]
        ]
        lines += [
            f"### {risk.capitalize()} risk: `{check}` {verb}\n",
            *markdown.table(("File", "What"), rows, len(files)),
        ]
    return "\n".join(lines).rstrip() + "\n"
