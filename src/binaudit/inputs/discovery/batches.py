"""Lists archives a few at a time, in parallel. Only those few take temporary space."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from binaudit.inputs.discovery.bundles import ArchiveNames, BundleMaker
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.sources import Spool
from binaudit.io.workers import Failure, Pool
from binaudit.model.diagnostics import unreadable

# Small archives go in larger batches, since each batch starts its own workers.
_SMALL_BATCH_BYTES = 8 << 20
_SMALL_BATCH_ARCHIVES = 16


def list_archives(
    archives: Sequence[ArchiveNames], maker: BundleMaker, jobs: int
) -> Iterator[Iterator[tuple[ArchiveNames, Inventory]]]:
    """Each archive with its inventory, in order. Its files last until the next batch is taken."""
    for batch in _batches(archives, jobs):
        with ExitStack() as stack:
            makers = [replace(maker, spool=stack.enter_context(Spool())) for _ in batch]
            yield zip(batch, _list_each(batch, makers, jobs), strict=True)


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


def _list_each(
    batch: Sequence[ArchiveNames], makers: Sequence[BundleMaker], jobs: int
) -> list[Inventory]:
    def list_one(number: int) -> Inventory:
        return makers[number].from_archive(batch[number])

    numbers = range(len(batch))
    if jobs == 1 or len(batch) == 1:
        return list(map(list_one, numbers))
    for maker in makers:
        maker.spool.create()  # here, so that it outlives the worker that fills it
    # The limits on members and size bound the listing, so it needs none on time.
    answers = dict(Pool(list_one, numbers, lambda _: math.inf).run(jobs))
    return [_inventory_of(batch[number], answers[number]) for number in numbers]


def _inventory_of(names: ArchiveNames, answer: Inventory | Failure) -> Inventory:
    if isinstance(answer, Failure):
        return Inventory(diagnostics=[unreadable(names[0].entry.location, answer.cause)])
    return answer
