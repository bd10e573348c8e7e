"""Tables that store each pointer as a 32-bit distance from the table's start.

clang makes them for a `switch` that returns strings, and for relative vtables. They need no
relocation and nothing marks their start, so every aligned number in the data is a possible entry.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from binaudit.code.regions import Region, region_at

_ENTRY_SIZE = 4
_LONGEST_TABLE = 1024  # in bytes


class TableEntry(NamedTuple):
    """The number at `site` leads to `target` if a table starts at `table_start`.

    A tuple, since a large file has millions.
    """

    site: int
    table_start: int
    target: int


def possible_entries(regions: Sequence[Region], targets: Set[int]) -> Iterator[TableEntry]:
    if not targets:
        return
    sorted_targets = sorted(targets)
    for region in regions:
        if region.executable or region.address % _ENTRY_SIZE:
            continue
        for base, chunk in region.chunks():
            yield from _entries_in_chunk(region, base, chunk, sorted_targets)


def could_be_a_table(entry: TableEntry, regions: Sequence[Region], span: range) -> bool:
    """Whether each number before the entry leads into the `span` of the file's addresses too.

    Text does not, and the last letter of a padded string looks like a short distance.
    """
    region = region_at(regions, entry.table_start)
    if region is None:
        return False
    earlier = region.read(entry.table_start, entry.site)
    distances = np.frombuffer(earlier, "<i4", len(earlier) // _ENTRY_SIZE)
    return all(entry.table_start + distance in span for distance in distances.tolist())


def _entries_in_chunk(
    region: Region, base: int, chunk: bytes, targets: list[int]
) -> Iterator[TableEntry]:
    distances = np.frombuffer(chunk, "<i4", len(chunk) // _ENTRY_SIZE)
    # Counted from the entry instead of the table's start, a distance overshoots its target by
    # the entry's offset in the table, which is less than the longest table.
    overshot = distances + (base + _ENTRY_SIZE * np.arange(len(distances)))
    in_range = (overshot >= targets[0]) & (overshot < targets[-1] + _LONGEST_TABLE)
    positions = np.flatnonzero(in_range & (distances != 0))
    first_targets = np.searchsorted(targets, overshot[positions] - _LONGEST_TABLE, "right")
    end_targets = np.searchsorted(targets, overshot[positions], "right")
    for index in np.flatnonzero(first_targets < end_targets):
        position = int(positions[index])
        distance = int(distances[position])
        site = base + _ENTRY_SIZE * position
        for target in targets[first_targets[index] : end_targets[index]]:
            table_start = target - distance
            if table_start % _ENTRY_SIZE == 0 and region.holds(table_start):
                yield TableEntry(site=site, table_start=table_start, target=target)
