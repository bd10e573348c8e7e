"""How a search for `dlopen` differs from one for a needed library."""

from collections.abc import Callable
from dataclasses import replace

from binaudit.loader.loaded import Edge, Loaded
from binaudit.model.summary import OpenedLibrary


def program_of(root: Loaded) -> Loaded:
    """Stands for the program of a process. That which opens a library has no known search path."""
    if root.summary is None or root.summary.kind == "executable":
        return root
    without_path = replace(root.summary, rpath=None, runpath=None)
    return Loaded(binary=root.binary, summary=without_path, origin=root.origin, parent=None)


def open_library(library: OpenedLibrary, find: Callable[[str], Edge], *, is_musl: bool) -> Edge:
    """The first alternative that is found; or else one that may be, or else the first."""
    misses = []
    for name in library.names:
        if is_musl and "$" in name:
            edge = Edge(name=name, state="missing", reason=("musl's dlopen expands no $ORIGIN",))
        else:
            edge = find(name)
        if edge.is_found:
            return edge
        if _is_template(name):
            edge = Edge(name=name, state="unknown", reason=("the name is completed at run time",))
        misses.append(edge)
    miss = min(misses, key=lambda edge: edge.state != "unknown")
    others = [f"nor is {edge.name} found" for edge in misses if edge is not miss]
    return replace(miss, reason=(*miss.reason, *others))


def _is_template(name: str) -> bool:
    return name.endswith((".", "}")) or "%" in name
