"""Device code by its targets. A target is a GPU that code is built for: `sm_90a`, `gfx942`."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from binaudit.gpu.units import Unit
from binaudit.model.items import Evidence

# The alternatives for one piece of code: each target, and its size as stored.
FatBinary = dict[str, int]


class TargetTotal(NamedTuple):
    fat_binaries: int  # how many hold the target
    size: int


class _SortKey(NamedTuple):
    """A shorter number is a smaller one, so that `sm_90` comes before `sm_100`."""

    family: str
    number_length: int
    text: str


@dataclass(frozen=True, kw_only=True)
class DeviceCode:
    units: tuple[Unit, ...] = ()
    gap: Evidence = ()  # why there may be more

    @cached_property
    def fat_binaries(self) -> tuple[FatBinary, ...]:
        return tuple(unit.sizes for unit in self.units)

    def totals(self) -> dict[str, TargetTotal]:
        """Every target, by family and then by number."""
        sizes: dict[str, list[int]] = {}
        for fat_binary in self.fat_binaries:
            for target, size in fat_binary.items():
                sizes.setdefault(target, []).append(size)
        return {
            target: TargetTotal(fat_binaries=len(sizes[target]), size=sum(sizes[target]))
            for target in sorted(sizes, key=_sort_key)
        }


def _sort_key(target: str) -> _SortKey:
    family, _, architecture = target.partition("_")
    if architecture:
        number = architecture.rstrip("af")
        return _SortKey(family=family, number_length=len(number), text=architecture)
    processor = target.partition(":")[0]
    return _SortKey(family="gfx", number_length=len(processor), text=target)
