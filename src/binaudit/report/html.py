"""One self-contained page. It reads without scripts; the script only filters."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from binaudit.model.findings import Finding
from binaudit.model.results import Report
from binaudit.model.units import show_size
from binaudit.report.escape import printable, prose
from binaudit.report.html_graph import render_graph
from binaudit.report.wording import (
    by_rule_and_file,
    rule_lines,
    state_of,
    verdict_line,
    worst_first,
)

MOST_FINDINGS = 5000
_ORDER = ("FAIL", "UNKNOWN", "WARN", "ACCEPTED", "PASS", "")


def _text(text: str) -> str:
    return escape(printable(text))


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>" if text else ""


def _badge(state: str) -> str:
    return f'<span class="badge {state.lower()}">{state.lower()}</span>' if state else ""


def _table(id: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    cells = "".join(f"<th>{cell}</th>" for cell in heading)
    yield f'<div class="scroll"><table id="{id}"><thead><tr>{cells}</tr></thead><tbody>'
    yield from (f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    yield "</tbody></table></div>"


def _filter(table: str, menus: dict[int, tuple[str, Iterable[str]]]) -> str:
    """A search box, and a menu for each column given."""
    selects = "".join(
        f'<select data-column="{column}" aria-label="{label}"><option value="">any {label}</option>'
        f"{''.join(f'<option>{_text(choice)}</option>' for choice in dict.fromkeys(choices))}</select>"
        for column, (label, choices) in menus.items()
    )
    search = f'<input type="search" placeholder="Filter" aria-label="Filter the {table}">'
    return f'<p class="filter" data-table="{table}" hidden>{search}{selects}<output></output></p>'


def render_html(report: Report) -> str:
    style, script = (Path(__file__).with_name(name).read_text() for name in ("page.css", "page.js"))
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in (style, script)
    )
    security = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'"
    )
    page = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{security}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>binaudit: {report.verdict}</title><style>{style}</style></head><body>",
        f'<h1 id="verdict" class="{report.verdict}">{verdict_line(report)}</h1>',
        f"<p>binaudit, with the policy {', '.join(map(_code, report.policies))}</p>",
        *_remarks(report),
        *_rules(report),
        *_findings(report),
        *_matrix(report),
        *_dependencies(report),
        *_device_targets(report),
        f"<script>{script}</script></body></html>\n",
    ]
    return "\n".join(page).encode("ascii", "xmlcharrefreplace").decode()


def _remarks(report: Report) -> Iterator[str]:
    for id, title, remarks in (
        ("errors", "Not checked", report.errors),
        ("notices", "Notices", report.notices),
    ):
        if remarks:
            yield f"<h2>{title}</h2>"
            yield from _table(
                id, ("Input", "Why"), ((_code(r.file), _text(r.message)) for r in remarks)
            )


def _rules(report: Report) -> Iterator[str]:
    yield "<h2>Rules</h2>"
    rows = (
        (_badge(line.state), _code(line.rule.id), line.extent, escape(prose(line.rule.description)))
        for line in rule_lines(report)
    )
    yield from _table("rules", ("Result", "Rule", "Extent", "Why"), rows)


def _level(finding: Finding) -> str:
    return finding.severity if finding.status == "fail" else finding.status


def _findings(report: Report) -> Iterator[str]:
    yield "<h2>Findings</h2>"
    findings = [
        *worst_first(report),
        *(finding for finding in report.findings if not finding.active),
    ]
    if not findings:
        yield "<p>None.</p>"
        return
    shown = findings[:MOST_FINDINGS]
    yield _filter(
        "findings",
        {0: ("level", map(_level, shown)), 1: ("rule", (finding.rule for finding in shown))},
    )
    rows = (
        (
            _badge(_level(f)),
            _code(f.rule),
            _code(f.file),
            f"{_text(f.message)}<small>{escape(prose(f.excuse or f.help))} "
            f"({_text(f.policy.file)}:{f.policy.line})</small>",
        )
        for f in shown
    )
    yield from _table("findings", ("Level", "Rule", "File", "Finding"), rows)
    if len(findings) > len(shown):
        yield f"<p>The {len(shown)} most severe of {len(findings)} are shown. The JSON report has all.</p>"


def _matrix(report: Report) -> Iterator[str]:
    grouped = by_rule_and_file(report)
    paths = [file.path for file in report.files]
    rows: dict[str, dict[str, str]] = {path: {} for path in paths}
    for rule in report.rules:
        for path in (*rule.files, *rule.bundles, *grouped[rule.id]):
            rows.setdefault(path, {})[rule.id] = state_of(grouped[rule.id].get(path, ()), report)
        for bundle in rule.bundles:  # a bundle fails with any of its files
            inside = (
                f
                for path, found in grouped[rule.id].items()
                if _is_inside(path, bundle)
                for f in found
            )
            rows[bundle][rule.id] = state_of(inside, report)
    worst = sorted(
        rows, key=lambda path: min(map(_ORDER.index, rows[path].values()), default=len(_ORDER))
    )
    yield "<h2>Rules against files</h2><p>Worst first. Empty: the rule was not applied to that file on its own.</p>"
    yield _filter("matrix", {})
    cells = (
        [_code(path), *(_badge(rows[path].get(rule.id, "")) for rule in report.rules)]
        for path in worst
    )
    yield from _table(
        "matrix", ["File or bundle", *(_text(rule.id) for rule in report.rules)], cells
    )


def _is_inside(path: str, bundle: str) -> bool:
    return bundle in (".", path) or path.startswith((f"{bundle}/", f"{bundle}!"))


def _dependencies(report: Report) -> Iterator[str]:
    yield "<h2>Dependencies</h2><p>Left needs right. Red is not found; grey is the target machine's to supply.</p>"
    yield from render_graph(report.read_graph().files)
    rows = (
        (
            _code(str(file.location)),
            ", ".join(
                f'<span class="{need.state}">{_code(need.name)}</span>'
                for need in file.dependencies
            ),
        )
        for file in report.read_graph().files
        if file.dependencies
    )
    yield "<details><summary>What each file needs</summary>"
    yield _filter("dependencies", {})
    yield from _table("dependencies", ("File", "Needs"), rows)
    yield "</details>"


def _device_targets(report: Report) -> Iterator[str]:
    yield "<h2>Device targets</h2>"
    rows = [
        (
            _code(str(file.location)),
            _code(target.name),
            str(target.fat_binaries),
            show_size(target.size),
        )
        for file in report.read_graph().files
        for target in file.device_targets
    ]
    if not rows:
        yield "<p>No device code was found.</p>"
        return
    yield _filter(
        "targets",
        {
            1: (
                "target",
                (t.name for file in report.read_graph().files for t in file.device_targets),
            )
        },
    )
    yield from _table("targets", ("File", "Target", "Fat binaries", "Size"), rows)
