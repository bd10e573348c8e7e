"""What each file of a bundle loads, for `tree` and for reports that draw it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from binaudit.checks.resolves import Resolves, explain_miss
from binaudit.inputs.model import Binary, Bundle
from binaudit.loader.layout import Layout
from binaudit.loader.process import Loaded, Process
from binaudit.model.graph import Dependency
from binaudit.model.location import Location
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Rule


@dataclass(frozen=True)
class Branch:
    depth: int
    dependency: Dependency
    reason: tuple[str, ...]  # how it was found, or what was tried


@dataclass(frozen=True)
class Tree:
    location: Location
    kind: str
    branches: tuple[Branch, ...]


def loader_options(rules: Sequence[Rule]) -> Resolves:
    """Those of the first `resolves` check, so that the picture agrees with the verdict."""
    return next(
        (check for rule in rules for check, _ in rule.checks if isinstance(check, Resolves)),
        Resolves.parse({}),
    )


def trees(
    bundle: Bundle,
    companions: Sequence[Bundle],
    summaries: Mapping[Binary, Summary],
    options: Resolves,
) -> Iterator[Tree]:
    layout = Layout(bundle, companions, summaries, options.prefix)
    shown: set[Binary] = set()
    if bundle.form == "files":  # whoever names a file asks about that file
        processes = options.load_each(
            layout, [binary for binary in bundle.binaries if binary.judged]
        )
    else:
        processes = options.load(layout)
    for process in processes:
        root = process.loaded[0].binary
        shown.update(loaded.binary for loaded in process.loaded)
        yield Tree(root.location, summaries[root].kind, tuple(_branches(process, layout)))
    for binary in bundle.binaries:
        if binary.judged and binary not in shown and binary in summaries:
            yield Tree(binary.location, summaries[binary].kind, ())


def _branches(process: Process, layout: Layout) -> Iterator[Branch]:
    """Depth first. A library's own needs stand under the file that first loaded it."""
    root = process.loaded[0]
    expanded = {root}
    pending = [(1, root, edge) for edge in reversed(root.edges)]
    while pending:
        depth, needer, edge = pending.pop()
        target: Loaded | None = edge.target
        reason = explain_miss(edge, layout) if edge.state in ("missing", "unknown") else edge.reason
        yield Branch(
            depth,
            Dependency(
                name=edge.name,
                state=edge.state,
                location=target.binary.location if target else None,
            ),
            tuple(reason.split("; ")),
        )
        if target and target.parent is needer and target not in expanded:
            expanded.add(target)
            pending += [(depth + 1, target, inner) for inner in reversed(target.edges)]


def dependencies(
    bundle: Bundle,
    companions: Sequence[Bundle],
    summaries: Mapping[Binary, Summary],
    options: Resolves,
) -> dict[Binary, tuple[Dependency, ...]]:
    """Each file's direct needs. Where roots disagree, a miss is what is shown."""
    found: dict[Binary, dict[str, Dependency]] = {}
    for process in options.load(Layout(bundle, companions, summaries, options.prefix)):
        for loaded in process.loaded:
            own = found.setdefault(loaded.binary, {})
            for edge in loaded.edges:
                if edge.name not in own or edge.state == "missing":
                    own[edge.name] = Dependency(
                        name=edge.name,
                        state=edge.state,
                        location=edge.target.binary.location if edge.target else None,
                    )
    return {binary: tuple(own.values()) for binary, own in found.items()}
