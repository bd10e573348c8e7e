"""What each file of a bundle loads, for `tree` and for reports that draw it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from binaudit.checks.resolves import Resolves
from binaudit.inputs.model import Binary, Bundle
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Edge, explain
from binaudit.loader.process import Process
from binaudit.model.graph import Dependency
from binaudit.model.items import Evidence
from binaudit.model.location import Location
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Rule


@dataclass(frozen=True, kw_only=True)
class Branch:
    depth: int  # 1 for what the root itself needs
    dependency: Dependency
    reason: Evidence  # how it was found, or what was tried
    is_opened: bool  # by dlopen, and so perhaps never


@dataclass(frozen=True, kw_only=True)
class Tree:
    location: Location
    kind: str
    branches: tuple[Branch, ...]


def loader_options(rules: Sequence[Rule]) -> Resolves:
    """Those of the first `resolves` check, so that the picture agrees with the verdict."""
    checks = [check for rule in rules for check in rule.checks_of(Resolves)]
    return checks[0] if checks else Resolves.parse({})


def trees(
    bundle: Bundle,
    companions: Sequence[Bundle],
    summaries: Mapping[Binary, Summary],
    options: Resolves,
) -> Iterator[Tree]:
    """A tree for each root, and then one with no branches for each file that nothing loads."""
    layout = Layout(bundle, companions, summaries, options.prefix)
    judged = [binary for binary in bundle.binaries if binary.judged]
    shown: set[Binary] = set()
    for process in _processes(layout, judged, options):
        shown.update(loaded.binary for loaded in process.loaded)
        root = process.root.binary
        branches = tuple(_branches(process, layout))
        yield Tree(location=root.location, kind=summaries[root].kind, branches=branches)
    for binary in judged:
        if binary in summaries and binary not in shown:
            yield Tree(location=binary.location, kind=summaries[binary].kind, branches=())


def _processes(layout: Layout, judged: Sequence[Binary], options: Resolves) -> Iterator[Process]:
    if layout.bundle.form == "files":  # whoever names a file asks about that file
        return options.load_each(layout, judged)
    return options.load(layout)


def _branches(process: Process, layout: Layout) -> Iterator[Branch]:
    """Depth first. A library's own needs stand under the file that first loaded it."""
    # A loop and not recursion, since a chain of libraries may be of any length.
    path = [process.root]
    edges_left = {process.root: chain(process.root.edges, process.root.opened)}
    while path:
        needer = path[-1]
        edge = next(edges_left[needer], None)
        if edge is None:
            path.pop()
            continue
        is_opened = any(edge is opened for opened in needer.opened)
        yield Branch(
            depth=len(path),
            dependency=_dependency(edge),
            reason=explain(edge, layout),
            is_opened=is_opened,
        )

        target = edge.target
        if target is None or target in edges_left:
            continue
        if target.parent is needer or (is_opened and target.opening > needer.opening):
            path.append(target)
            edges_left[target] = chain(target.edges, target.opened)


def dependencies(
    bundle: Bundle,
    companions: Sequence[Bundle],
    summaries: Mapping[Binary, Summary],
    options: Resolves,
) -> dict[Binary, tuple[Dependency, ...]]:
    """Each file's direct needs. Where roots disagree, a miss is what is shown."""
    layout = Layout(bundle, companions, summaries, options.prefix)
    found: dict[Binary, dict[str, Dependency]] = {}
    for process in options.load(layout):
        for loaded in process.loaded:
            by_name = found.setdefault(loaded.binary, {})
            for edge in loaded.edges:
                if edge.name not in by_name or edge.state == "missing":
                    by_name[edge.name] = _dependency(edge)
    return {binary: tuple(by_name.values()) for binary, by_name in found.items()}


def _dependency(edge: Edge) -> Dependency:
    if edge.target is None:
        return Dependency(name=edge.name, state=edge.state)
    return Dependency(name=edge.name, state=edge.state, location=edge.target.binary.location)
