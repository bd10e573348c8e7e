"""The output of `inspect`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.lists.built_in import LISTS
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.model.graph import CardSupport, DeviceTarget
from binaudit.model.units import plural, show_size
from binaudit.names.mangling import readable
from binaudit.names.versions import newest
from binaudit.report.escape import json_text, printable
from binaudit.report.json_report import SCHEMA, diagnostic_json
from binaudit.report.needs import needs_json, needs_text
from binaudit.report.terminal import Cell, Colour, Style, lines_to_text, table

_NAMES_SHOWN = 8
_MOST_FILES_IN_FULL = 5  # of one bundle
_ONLY_WHEN_VERBOSE = ("segments", "sections", "section_permissions")
_SHOWN_ELSEWHERE = ("kind", "machine", "gpu")  # in the heading, or in a table of their own
_RUNS_COLOURS = {"native": Colour.GREEN, "no": Colour.RED}
_HARDENING_CELLS = {
    "pass": Cell(text="pass", colour=Colour.GREEN),
    "fail": Cell(text="fail", colour=Colour.RED),
    "unknown": Cell(text="unknown", colour=Colour.YELLOW),
    "n/a": Cell(text="-"),
}


def facts_json(inspection: Inspection) -> str:
    document = {
        "schema": SCHEMA,
        "bundles": needs_json(inspection.needs),
        "files": [_file_json(file) for file in inspection.files],
        "errors": [diagnostic_json(error) for error in inspection.errors],
    }
    return json_text(document)


def _file_json(file: FileFacts) -> dict[str, Any]:
    lists: dict[str, Any] = {}
    for name, items in file.subjects.items():
        lists[name] = next(iter(items), None) if LISTS[name].single else items
    return {
        "path": file.path,
        **lists,
        "size": file.size,
        "cpu": str(file.cpu.level) if file.cpu else None,
        "versions": file.versions,
        "hardening": file.hardening,
        "device_targets": [asdict(target) for target in file.device_targets],
        "support": [asdict(row) for row in file.support],
        "unknown": file.gaps,
    }


def facts_text(inspection: Inspection, style: Style) -> str:
    if style.quiet:
        return lines_to_text(_hardening_table(inspection.files, style))
    lines = [line for needs in inspection.needs for line in needs_text(needs, style)]
    if lines:
        lines.append("")
    files = _files_in_full(inspection, style)
    for file in files:
        lines += _file_text(file, style)
    lines += _hardening_table(files, style)
    if hidden := len(inspection.facts) - len(files):
        lines.append(f"{plural(hidden, 'file')} not shown; -v shows each, and -q their hardening")
    return lines_to_text(lines)


def _files_in_full(inspection: Inspection, style: Style) -> list[FileFacts]:
    """Those of the small bundles, and those that were named one by one."""
    limit = style.limit(_MOST_FILES_IN_FULL)
    large = (one for one in inspection.bundles if one.form != "files" and len(one.binaries) > limit)
    hidden = {binary.location for bundle in large for binary in bundle.binaries}
    return [file for file in inspection.files if file.location not in hidden]


def _file_text(file: FileFacts, style: Style) -> Iterator[str]:
    path = style.paint(printable(file.path), Colour.BOLD)
    yield f"{path}: {file.kind}, {file.machine}, {show_size(file.size)}"
    for name, items in file.subjects.items():
        if items and _has_a_row(name, style):
            yield _list_row(name, items, style)
    versions = [f"{family} {release}" for family, release in newest(file.versions).items()]
    if versions:
        yield _row("versions", ", ".join(map(_shown, versions)))
    if file.cpu and file.cpu.evidence:
        yield _row("cpu", printable(f"{file.cpu.level}: {'; '.join(file.cpu.evidence)}"))
    for name, gap in file.gaps.items():
        yield _row(name, f"{style.paint('unknown', Colour.YELLOW)}: {printable(gap)}")
    for line in (*_device_table(file.device_targets, style), *_support_table(file.support, style)):
        yield f"  {line}"
    yield ""


def _has_a_row(name: str, style: Style) -> bool:
    if name in _ONLY_WHEN_VERBOSE:
        return style.verbose
    return name not in _SHOWN_ELSEWHERE


def _list_row(name: str, items: Sequence[str], style: Style) -> str:
    if not LISTS[name].long:
        return _row(name, ", ".join(map(_shown, items)))
    if style.verbose:
        next_line = "\n" + _row("", "")
        return _row(name, next_line.join(map(_shown, items)))
    text = ", ".join(map(_shown, items[:_NAMES_SHOWN]))
    if len(items) > _NAMES_SHOWN:
        text += f" and {len(items) - _NAMES_SHOWN} more (-v shows all)"
    return _row(name, text)


def _row(name: str, text: str) -> str:
    return f"  {name:<12} {text}"


def _shown(item: str) -> str:
    return printable(readable(item)) or '""'


def _device_table(targets: Sequence[DeviceTarget], style: Style) -> Iterator[str]:
    rows = []
    for target in targets:
        texts = (printable(target.name), str(target.fat_binaries), show_size(target.size))
        rows.append([Cell(text=text) for text in texts])
    return table(["gpu", "fat binaries", "size"], rows, style)


def _support_table(support: Sequence[CardSupport], style: Style) -> Iterator[str]:
    rows = []
    for row in support:
        runs = Cell(text=row.runs_text, colour=_RUNS_COLOURS.get(row.runs, Colour.YELLOW))
        driver = Cell(text=printable(row.driver_text))
        rows.append([Cell(text=row.cards or "-"), Cell(text=row.target), runs, driver])
    return table(["card", "target", "runs", "oldest driver"], rows, style)


def _hardening_table(files: Sequence[FileFacts], style: Style) -> Iterator[str]:
    rows = []
    for file in files:
        states = file.hardening.values()
        if any(state != "n/a" for state in states):
            cells = [_HARDENING_CELLS[state] for state in states]
            rows.append([*cells, Cell(text=printable(file.path))])
    return table([*FEATURES, "file"], rows, style)
