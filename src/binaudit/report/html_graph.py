"""The dependency graph as SVG. Files that nothing needs, and that need the same, share one box."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

from binaudit.loader.machine import is_runtime
from binaudit.model.graph import GraphFile
from binaudit.model.units import plural, some
from binaudit.names.libraries import base_name
from binaudit.report.escape import printable

MOST_BOXES = 120
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW, _LABEL = 250, 24, 330, 32, 33


@dataclass(eq=False)
class _Box:
    label: str
    title: str
    state: str = "bundled"
    needs: list["_Box"] = field(default_factory=list)


def _boxes(files: Sequence[GraphFile]) -> list[_Box]:
    """Those where loading starts; the others hang on them."""
    libraries: dict[tuple[str, str], _Box] = {}
    edges: dict[str, list[_Box]] = {}
    for file in files:
        for need in file.dependencies:
            if need.state != "system" or not is_runtime(need.name):
                key = need.state, str(need.location or need.name)
                box = libraries.setdefault(
                    key, _Box(base_name(key[1]), f"{key[1]} ({need.state})", need.state)
                )
                edges.setdefault(str(file.location), []).append(box)
    groups: dict[frozenset[_Box], list[str]] = defaultdict(list)
    for path, needs in edges.items():
        if ("bundled", path) in libraries:
            libraries["bundled", path].needs = needs
        else:
            groups[frozenset(needs)].append(path)
    roots = [
        _Box(
            base_name(paths[0]) if len(paths) == 1 else plural(len(paths), "file"),
            some(paths, 20),
            needs=edges[paths[0]],
        )
        for paths in groups.values()
    ]
    return sorted(
        [*roots, *libraries.values()],
        key=lambda box: all(need.state != "missing" for need in box.needs),
    )


def _columns(boxes: list[_Box]) -> list[list[_Box]]:
    """Each box stands to the right of all that need it, as far as cycles allow."""
    drawn: dict[_Box, int] = {}
    for box in boxes:
        if len(drawn) + len(box.needs) < MOST_BOXES or not drawn:
            drawn |= dict.fromkeys([box, *box.needs[:MOST_BOXES]], 0)
    for _ in range(8):
        for box, depth in list(drawn.items()):
            for need in box.needs:
                if need in drawn and need is not box:
                    drawn[need] = max(drawn[need], depth + 1)
    return [[box for box in drawn if drawn[box] == depth] for depth in sorted(set(drawn.values()))]


def render_graph(files: Sequence[GraphFile]) -> Iterator[str]:
    boxes = _boxes(files)
    if not boxes:
        yield "<p>No file needs more than the C and C++ runtime.</p>"
        return
    columns = _columns(boxes)
    places = {
        box: (x * _COLUMN + 1, y * _ROW + 1)
        for x, column in enumerate(columns)
        for y, box in enumerate(column)
    }
    width, height = (len(columns) - 1) * _COLUMN + _BOX_WIDTH + 2, max(map(len, columns)) * _ROW
    yield f'<div class="scroll"><svg role="img" aria-label="Dependency graph" width="{width}" height="{height}">'
    for box, (x, y) in places.items():
        for need in filter(places.__contains__, box.needs):
            x1, y1, x2, y2 = (
                x + _BOX_WIDTH,
                y + _BOX_HEIGHT // 2,
                places[need][0],
                places[need][1] + _BOX_HEIGHT // 2,
            )
            yield f'<path class="{need.state}" d="M{x1} {y1}C{x1 + 50} {y1} {x2 - 50} {y2} {x2} {y2}"/>'
    for box, (x, y) in places.items():
        label = printable(box.label)
        label = label if len(label) <= _LABEL else label[: _LABEL - 3] + "..."
        yield (
            f'<g class="{box.state}"><title>{escape(printable(box.title))}</title>'
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="4"/>'
            f'<text x="{x + 6}" y="{y + 16}">{escape(label)}</text></g>'
        )
    yield "</svg></div>"
    if len(places) < len(boxes):
        yield f"<p>{len(boxes) - len(places)} more boxes are not drawn. The list below is complete.</p>"
