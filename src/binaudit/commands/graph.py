"""The pass that gathers what reports draw.

It runs after the verdict, if at all, and reads the inputs anew. What it cannot read is left out of
the picture and is no error.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cached_property, partial

from binaudit.commands.dependencies import dependencies, loader_options
from binaudit.commands.inspection import device_targets
from binaudit.elf.facts import Facts
from binaudit.engine.request import Request
from binaudit.engine.selection import Plan, Selection, select
from binaudit.engine.session import Reading, Session
from binaudit.errors import BinauditError
from binaudit.gpu.support import support_table
from binaudit.inputs.inventory import Stamp
from binaudit.inputs.model import Binary
from binaudit.io.workers import Failure
from binaudit.model.graph import CardSupport, DeviceTarget, Graph, GraphFile
from binaudit.model.location import Location
from binaudit.model.results import JudgedFile, Report
from binaudit.model.summary import Summary
from binaudit.policy.loaded import Policy


@dataclass(frozen=True, kw_only=True)
class _Node:
    summary: Summary
    device_targets: tuple[DeviceTarget, ...]
    support: tuple[CardSupport, ...]


def with_graph(
    report: Report, policy: Policy, request: Request, stamps: Mapping[str, Stamp]
) -> Report:
    request = replace(request, settings=replace(request.settings, progress=None))
    graph = _GraphPass(policy, request, report.files, stamps, os.getcwd())
    return replace(report, read_graph=graph)


@dataclass(frozen=True)
class _GraphPass:
    policy: Policy
    request: Request
    judged: Sequence[JudgedFile]
    stamps: Mapping[str, Stamp]
    directory: str

    def __call__(self) -> Graph:
        return self._graph

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        # A report can be pickled and a policy cannot, so the copy has an empty graph.
        return partial, (partial(Graph, unread=len(self.judged)),)

    @cached_property
    def _graph(self) -> Graph:
        try:
            with chdir(self.directory):
                files = self._read(Session(self.request.settings))
        except (BinauditError, OSError):
            files = []
        missing = {file.location for file in self.judged} - {file.location for file in files}
        files.sort(key=lambda file: str(file.location))
        return Graph(files=tuple(files), unread=len(missing))

    def _read(self, session: Session) -> list[GraphFile]:
        selection = Selection(partial=self.request.partial)
        reading: Reading[_Node] = Reading()
        for part in select(self.policy, self.request, session, with_neighbours=True):
            selection.add(part)
            bundles = [*(plan.bundle for plan in part.plans), *part.companions.bundles]
            binaries = [binary for bundle in bundles for binary in bundle.binaries]
            # With the stamps of the verdict, a file that was rebuilt since is not drawn.
            stamps = {path: self.stamps.get(path, stamp) for path, stamp in part.stamps.items()}
            reading.add(session.read(binaries, _node, stamps))
        nodes = reading.results
        work = partial(_files_of, selection=selection, nodes=nodes)
        files: dict[Location, GraphFile] = {}  # a file may lie in two bundles
        for _, answer in session.run(work, selection.plans, lambda plan: plan.size):
            if not isinstance(answer, Failure):
                files |= {file.location: file for file in answer}
        return list(files.values())


def _node(_: Binary, facts: Facts) -> _Node:
    return _Node(
        summary=facts.summary, device_targets=device_targets(facts), support=support_table(facts)
    )


def _files_of(plan: Plan, selection: Selection, nodes: Mapping[Binary, _Node]) -> list[GraphFile]:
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
