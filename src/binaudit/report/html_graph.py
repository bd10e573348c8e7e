"""Lays out the dependency graph. Files that nothing needs, and that need the same, share a box."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from binaudit.loader.machine import is_runtime
from binaudit.model.graph import Dependency, GraphFile, Resolution
from binaudit.model.location import Location
from binaudit.model.units import plural, some
from binaudit.report.escape import printable

MOST_BOXES = 120
_BOX_WIDTH = 250
_BOX_HEIGHT = 24
_COLUMN_PITCH = 330
_ROW_PITCH = 32
_MARGIN = 1  # room for a box's outline
_LONGEST_LABEL = 33
_PATHS_IN_A_TITLE = 20
_LAYOUT_PASSES = 8  # libraries that need each other would move right for ever


@dataclass(eq=False, kw_only=True)
class Node:
    label: str
    title: str  # shown under the pointer
    state: Resolution = "bundled"
    needs: list["Node"] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Box:
    node: Node
    label: str
    x: int
    y: int
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT


@dataclass(frozen=True, kw_only=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    edges: list[tuple[Box, Box]]  # from the one that needs to the one that is needed
    omitted: int  # the boxes that did not fit


def draw(files: Sequence[GraphFile]) -> Drawing | None:
    """None if no file needs more than the C and C++ runtime."""
    nodes = _nodes(files)
    if not nodes:
        return None
    columns = _columns(_those_that_fit(nodes))
    boxes = _place(columns)
    edges = []
    for node, box in boxes.items():
        edges += [(box, boxes[need]) for need in node.needs if need in boxes]
    return Drawing(
        width=(len(columns) - 1) * _COLUMN_PITCH + _BOX_WIDTH + 2 * _MARGIN,
        height=max(map(len, columns)) * _ROW_PITCH,
        boxes=list(boxes.values()),
        edges=edges,
        omitted=len(nodes) - len(boxes),
    )


def _nodes(files: Sequence[GraphFile]) -> list[Node]:
    """Those that need a missing library come first, so that they are always drawn."""
    libraries: dict[tuple[Resolution, Location | str], Node] = {}
    needs_of: dict[Location, list[Node]] = defaultdict(list)
    for file in files:
        for need in file.dependencies:
            if need.state == "system" and is_runtime(need.name):
                continue
            node = libraries.setdefault((need.state, need.location or need.name), _library(need))
            needs_of[file.location].append(node)

    roots_by_needs: dict[frozenset[Node], list[Location]] = defaultdict(list)
    for location, needs in needs_of.items():
        library = libraries.get(("bundled", location))
        if library:
            library.needs = needs
        else:
            roots_by_needs[frozenset(needs)].append(location)
    roots = [_root(group, needs_of[group[0]]) for group in roots_by_needs.values()]
    return sorted([*roots, *libraries.values()], key=_needs_a_missing_library, reverse=True)


def _library(need: Dependency) -> Node:
    label = need.location.name if need.location else posixpath.basename(need.name)
    return Node(label=label, title=f"{need.location or need.name} ({need.state})", state=need.state)


def _root(files: list[Location], needs: list[Node]) -> Node:
    label = files[0].name if len(files) == 1 else plural(len(files), "file")
    title = some([str(file) for file in files], _PATHS_IN_A_TITLE)
    return Node(label=label, title=title, needs=needs)


def _needs_a_missing_library(node: Node) -> bool:
    return any(need.state == "missing" for need in node.needs)


def _those_that_fit(nodes: list[Node]) -> list[Node]:
    """A node is taken with all that it needs, or not at all. The first is always taken."""
    taken: dict[Node, None] = {}
    for node in nodes:
        if not taken or len(taken) + len(node.needs) < MOST_BOXES:
            taken |= dict.fromkeys([node, *node.needs[:MOST_BOXES]])
    return list(taken)


def _columns(nodes: list[Node]) -> list[list[Node]]:
    """Each node stands to the right of all that need it, as far as cycles allow."""
    depths = dict.fromkeys(nodes, 0)
    for _ in range(_LAYOUT_PASSES):
        for node, depth in list(depths.items()):
            for need in node.needs:
                if need in depths and need is not node:
                    depths[need] = max(depths[need], depth + 1)
    by_depth = defaultdict(list)
    for node, depth in depths.items():
        by_depth[depth].append(node)
    return [by_depth[depth] for depth in sorted(by_depth)]


def _place(columns: list[list[Node]]) -> dict[Node, Box]:
    boxes = {}
    for column, nodes in enumerate(columns):
        for row, node in enumerate(nodes):
            boxes[node] = Box(
                node=node,
                label=_shortened(printable(node.label)),
                x=column * _COLUMN_PITCH + _MARGIN,
                y=row * _ROW_PITCH + _MARGIN,
            )
    return boxes


def _shortened(label: str) -> str:
    if len(label) <= _LONGEST_LABEL:
        return label
    return label[: _LONGEST_LABEL - len("...")] + "..."
