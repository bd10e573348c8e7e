"""One self-contained page, from `templates/`. It reads without scripts; the script only filters."""

import base64
import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from binaudit.model.findings import Finding
from binaudit.model.location import Location
from binaudit.model.results import Report, RuleResult
from binaudit.model.units import plural, show_size
from binaudit.names.shell import shell_line
from binaudit.report.causes import blocks_of, how_to_accept, sole_archive
from binaudit.report.escape import printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.html_graph import draw
from binaudit.report.needs import details_of, platform_of
from binaudit.report.summary import (
    RuleState,
    accepted_findings,
    by_location,
    by_rule,
    level_of,
    rule_summaries,
    state_of,
    verdict_line,
    worst_first,
)
from binaudit.report.terminal import IN_FULL, Style

MOST_FINDINGS = 5000
_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True, kw_only=True)
class InlineAsset:
    """A style sheet or script, and the hash by which the page's security policy allows it."""

    source: Markup
    hash: str


def render(report: Report, style: Style) -> Rendering:
    graph = report.read_graph()
    active = worst_first(report)
    findings = [*active, *accepted_findings(report)]
    blocks = blocks_of(active, report, style)
    archive = sole_archive(report, style)
    template = _environment().get_template("page.html")
    page = template.render(
        report=report,
        verdict_line=verdict_line(report),
        rules=rule_summaries(report),
        findings=findings[:MOST_FINDINGS],
        total=len(findings),
        blocks=blocks,
        how_to_accept=how_to_accept(blocks),
        archive=archive,
        path_of=lambda location: location.seen_from(archive),
        all_needs=report.needs,
        platform_of=platform_of,
        details_of=partial(details_of, style=IN_FULL),
        matrix=_matrix(report),
        graph=graph,
        drawing=draw(graph.files),
        target_names=[target.name for file in graph.files for target in file.device_targets],
        gpu_names=[row.target for file in graph.files for row in file.support],
        style=_inline_asset("page.css"),
        script=_inline_asset("page.js"),
    )
    return Rendering(text=page.encode("ascii", "xmlcharrefreplace").decode())


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_printable_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(level=level_of, plural=plural, prose=prose, size=show_size)
    environment.filters.update(command=shell_line)
    return environment


def _printable_value(value: object) -> str:
    """Runs on all that a template prints. Autoescape alone would let control characters through."""
    if isinstance(value, Markup):
        return value
    return printable(str(value))


def _inline_asset(name: str) -> InlineAsset:
    source = (_TEMPLATES / name).read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode()).digest()
    return InlineAsset(source=Markup(source), hash=f"sha256-{base64.b64encode(digest).decode()}")


def _matrix(report: Report) -> list[tuple[Location, dict[str, RuleState]]]:
    """The state of each rule that was applied to each file and bundle, with the worst row first."""
    states: dict[Location, dict[str, RuleState]] = {file.location: {} for file in report.files}
    grouped = by_rule(report.findings)
    for rule in report.rules:
        for location, findings in _findings_of_rows(rule, grouped[rule.id]).items():
            states.setdefault(location, {})[rule.id] = state_of(findings, report)
    return sorted(states.items(), key=lambda row: min(row[1].values(), default=RuleState.SKIP))


def _findings_of_rows(rule: RuleResult, findings: list[Finding]) -> dict[Location, list[Finding]]:
    """A bundle's row has the findings of all its files."""
    rows = by_location(rule, findings)
    faulty = {location: found for location, found in rows.items() if found}
    for bundle in rule.bundle_locations:
        inside = [location for location in faulty if bundle.holds(location)]
        rows[bundle] = [finding for location in inside for finding in faulty[location]]
    return rows
