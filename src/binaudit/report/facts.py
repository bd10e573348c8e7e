"""The output of `inspect` and `tree`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.lists.subjects import SUBJECTS
from binaudit.commands.inspection import FileFacts, Survey
from binaudit.engine.dependencies import Tree
from binaudit.model.units import show_size
from binaudit.names.mangling import demangle
from binaudit.names.versions import newest
from binaudit.report.escape import json_text, printable
from binaudit.report.json_report import SCHEMA
from binaudit.report.terminal import Style, table

_NAMES_SHOWN = 8
_ONLY_WHEN_VERBOSE = ("segments", "sections", "section_permissions")
_IN_THE_HEADING = ("kind", "machine", "gpu")


def facts_json(survey: Survey) -> str:
    errors = [{"file": error.file, "message": error.message} for error in survey.errors]
    return json_text(
        {"schema": SCHEMA, "files": list(map(_file_json, survey.files)), "errors": errors}
    )


def _file_json(file: FileFacts) -> dict[str, Any]:
    subjects = {
        name: next(iter(items), None) if SUBJECTS[name].single else items
        for name, items in file.subjects.items()
    }
    return {
        "path": file.path,
        **subjects,
        "size": file.size,
        "versions": file.versions,
        "hardening": file.hardening,
        "device_targets": [asdict(target) for target in file.device_targets],
        "unknown": file.gaps,
    }


def facts_text(survey: Survey, style: Style) -> str:
    files = survey.files
    lines = (
        [line for file in files for line in _file_text(file, style)] if style.verbosity >= 0 else []
    )
    rows = [
        [
            *("-" if state == "n/a" else state for state in file.hardening.values()),
            printable(file.path),
        ]
        for file in files
        if set(file.hardening.values()) != {"n/a"}
    ]
    if rows:
        lines += table([[*FEATURES, "file"], *rows], style)
    return "".join(f"{line}\n" for line in lines)


def _file_text(file: FileFacts, style: Style) -> Iterator[str]:
    yield f"{style.paint(printable(file.path), 'bold')}: {file.kind}, {file.machine}, {show_size(file.size)}"
    rows = {
        name: items
        for name, items in file.subjects.items()
        if items and name not in _IN_THE_HEADING
    }
    rows["versions"] = tuple(
        f"{family} {release}" for family, release in newest(file.versions).items()
    )
    for name, items in rows.items():
        if not items or (name in _ONLY_WHEN_VERBOSE and style.verbosity <= 0):
            continue
        many = name in ("imports", "exports")
        shown = [
            printable(demangle(item)) or '""'
            for item in items[: style.limit(_NAMES_SHOWN) if many else None]
        ]
        rest = (
            f" and {len(items) - len(shown)} more (-v shows all)" if len(items) > len(shown) else ""
        )
        yield f"  {name:<12} {(chr(10) + ' ' * 15 if many and style.verbosity > 0 else ', ').join(shown)}{rest}"
    for name, gap in file.gaps.items():
        yield f"  {name:<12} {style.paint('unknown')}: {printable(gap)}"
    if targets := [
        (printable(t.name), str(t.fat_binaries), show_size(t.size)) for t in file.device_targets
    ]:
        yield from table([("gpu", "fat binaries", "size"), *targets], style, "  ")
    yield ""


def trees_text(trees: Sequence[Tree], style: Style) -> str:
    return "\n".join("".join(f"{line}\n" for line in _tree(tree, style)) for tree in trees)


def _tree(tree: Tree, style: Style) -> Iterator[str]:
    yield style.paint(printable(str(tree.location)), "bold") + (
        "" if tree.branches else f" ({tree.kind}, loads nothing)"
    )
    for branch in tree.branches:
        need, indent = branch.dependency, "    " * branch.depth
        start = f"{indent}{printable(need.name)}"
        if need.state == "bundled":
            file = (
                need.location.seen_from(tree.location.archive) if need.location else ""
            )  # the heading names the archive
            yield f"{start} => {printable(file)}  {style.paint(f'[{printable(branch.reason[0])}]', 'dim')}"
        elif need.state == "system":
            yield f"{start}  {style.paint(f'[from the machine: {branch.reason[0]}]', 'dim')}"
        else:
            yield f"{start}  {style.paint('NOT FOUND' if need.state == 'missing' else 'UNKNOWN', need.state)}"
            yield from (f"{indent}  {printable(part)}" for part in branch.reason)
