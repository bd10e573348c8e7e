"""The pass that gathers what reports draw.

It runs after the verdict, if at all, and reads the inputs anew. What it cannot read is left out of
the picture and is no error.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cached_property, partial

from binaudit.elf.facts import Facts
from binaudit.engine.request import Request
from binaudit.engine.selection import Plan, Selection, select
from binaudit.engine.session import Reading, Session
from binaudit.errors import BinauditError
from binaudit.gpu.device import all_device_code
from binaudit.inputs.disk import Stamp
from binaudit.inputs.model import Binary
from binaudit.io.workers import Failure
from binaudit.model.graph import CardSupport, DeviceTarget, Graph, GraphFile
from binaudit.model.location import Location
from binaudit.model.results import JudgedFile
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Policy


@dataclass(frozen=True, kw_only=True)
class _Node:
    summary: Summary
    device_targets: tuple[DeviceTarget, ...]
    support: tuple[CardSupport, ...]


class GraphPass:
    def __init__(
        self,
        policy: Policy,
        request: Request,
        judged: Sequence[JudgedFile],
        stamps: Mapping[str, Stamp],
    ) -> None:
        self._policy = policy
        self._request = replace(request, settings=replace(request.settings, progress=None))
        self._judged = judged
        self._stamps = stamps
        self._directory = os.getcwd()

    def __call__(self) -> Graph:
        return self._graph

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        # A report can be pickled and a policy cannot, so the copy has an empty graph.
        return partial, (partial(Graph, unread=len(self._judged)),)

    @cached_property
    def _graph(self) -> Graph:
        try:
            with chdir(self._directory):
                files = self._read(Session(self._request.settings))
        except (BinauditError, OSError):
            files = []
        missing = {file.location for file in self._judged} - {file.location for file in files}
        files.sort(key=lambda file: str(file.location))
        return Graph(files=tuple(files), unread=len(missing))

    def _read(self, session: Session) -> list[GraphFile]:
        selection = Selection(partial=self._request.partial)
        reading: Reading[_Node] = Reading()
        for part in select(self._policy, self._request, session, with_neighbours=True):
            selection.add(part)
            bundles = [*(plan.bundle for plan in part.plans), *part.companions.bundles]
            binaries = [binary for bundle in bundles for binary in bundle.binaries]
            # With the stamps of the verdict, a file that was rebuilt since is not drawn.
            stamps = {path: self._stamps.get(path, stamp) for path, stamp in part.stamps.items()}
            reading.add(session.read(binaries, _node, stamps))
        nodes = reading.results
        work = partial(_files_of, selection=selection, nodes=nodes)
        files: dict[Location, GraphFile] = {}  # a file may lie in two bundles
        for _, answer in session.run(work, selection.plans, lambda plan: plan.size):
            if not isinstance(answer, Failure):
                files |= {file.location: file for file in answer}
        return list(files.values())


def device_targets(facts: Facts) -> tuple[DeviceTarget, ...]:
    if facts.kind in ("debug", "core"):
        return ()
    return tuple(
        DeviceTarget(name=name, fat_binaries=count, size=size)
        for name, (count, size) in all_device_code(facts).totals().items()
    )


def _node(_: Binary, facts: Facts) -> _Node:
    from binaudit.gpu.support import support_table  # most runs draw no graph

    return _Node(
        summary=facts.summary, device_targets=device_targets(facts), support=support_table(facts)
    )


def _files_of(plan: Plan, selection: Selection, nodes: Mapping[Binary, _Node]) -> list[GraphFile]:
    from binaudit.engine.dependencies import dependencies, loader_options

    summaries = {binary: node.summary for binary, node in nodes.items()}
    options = loader_options(plan.bundle_rules)
    needs = dependencies(plan.bundle, selection.companions.bundles, summaries, options)
    return [
        GraphFile(
            location=binary.location,
            dependencies=needs.get(binary, ()),
            device_targets=nodes[binary].device_targets,
            support=nodes[binary].support,
        )
        for binary in plan.bundle.binaries
        if binary.judged and binary in nodes
    ]
