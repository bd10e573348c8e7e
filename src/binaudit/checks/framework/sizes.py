"""How a size above its limit is reported."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from binaudit.model.items import Evidence
from binaudit.model.units import show_size


class Part(NamedTuple):
    """A section or a member. Parts sort by size, and then by name."""

    size: int
    name: str


def excess(size: int, limit: int, parts: Iterable[Part], *, shown: int) -> Evidence:
    comparison = f"{show_size(size)}, and the limit is {show_size(limit)}"
    if show_size(size) == show_size(limit):
        comparison = f"{size} bytes, and the limit is {limit} bytes"
    largest = [f"{part.name} {show_size(part.size)}" for part in heapq.nlargest(shown, parts)]
    if not largest:
        return (comparison,)
    return (comparison, f"largest: {', '.join(largest)}")
