"""Lists archives a few at a time, in parallel. Only those few take temporary space."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from binaudit.inputs.bundles import ArchiveNames, BundleMaker
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.sources import Spool
from binaudit.io.workers import Failure, Pool
from binaudit.model.diagnostics import unreadable

# Small archives go in larger batches, since each batch starts its own workers.
_SMALL_BATCH_BYTES = 8 << 20
_SMALL_BATCH_ARCHIVES = 16


@dataclass(frozen=True, kw_only=True, eq=False)
class _Task:
    names: ArchiveNames
    maker: BundleMaker


def list_archives(
    archives: Sequence[ArchiveNames], maker: BundleMaker, jobs: int
) -> Iterator[list[Inventory]]:
    """An inventory for each archive, in order. Its files last until the next batch is taken."""
    for batch in _batches(archives, jobs):
        with ExitStack() as stack:
            tasks = [
                _Task(names=names, maker=replace(maker, spool=stack.enter_context(Spool())))
                for names in batch
            ]
            yield _list_each(tasks, jobs)


def _batches(archives: Sequence[ArchiveNames], jobs: int) -> Iterator[list[ArchiveNames]]:
    batch: list[ArchiveNames] = []
    size = 0
    for names in archives:
        batch.append(names)
        size += names[0].stamp.size
        is_worth_it = size >= _SMALL_BATCH_BYTES or len(batch) >= _SMALL_BATCH_ARCHIVES
        if len(batch) >= jobs and is_worth_it:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _list_each(tasks: Sequence[_Task], jobs: int) -> list[Inventory]:
    if jobs == 1 or len(tasks) == 1:
        return [_list(task) for task in tasks]
    for task in tasks:
        task.maker.spool.create()  # here, so that it outlives the worker that fills it
    # The limits on members and size bound the listing, so it needs none on time.
    answers = dict(Pool(_list, tasks, lambda _: math.inf).run(jobs))
    return [_inventory_of(task, answers[task]) for task in tasks]


def _list(task: _Task) -> Inventory:
    return task.maker.from_archive(task.names)


def _inventory_of(task: _Task, answer: Inventory | Failure) -> Inventory:
    if isinstance(answer, Failure):
        return Inventory(diagnostics=[unreadable(task.names[0].entry.location, answer.cause)])
    return answer
