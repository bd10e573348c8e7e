"""The differences between two enumerations."""

from collections.abc import Callable, Iterator

from binaudit.model.data_types import Enumeration
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Step
from binaudit.releases.interfaces.types.table import is_standard

_CURE = "include its definition, and build with -fno-eliminate-unused-debug-types"


def compare_enumerations(
    old: Enumeration, new: Enumeration, may_change: Callable[[str], bool]
) -> Iterator[Step]:
    if old.size != new.size:
        yield Difference(f"size changed from {old.size} to {new.size} bytes")
        return
    if old.is_system or new.is_system or is_standard(old):
        return
    if old.values is None or new.values is None:
        yield Doubt(f"the debug information does not list its enumerators; {_CURE}")
        return
    for name, value in old.values.items():
        if may_change(name):
            continue
        now = new.values.get(name)
        if now is None and not _is_renamed(value, old, new):
            yield Difference(f"enumerator {name} was removed")
        elif now is not None and now != value:
            before, after = _signed(value, old.size), _signed(now, new.size)
            yield Difference(f"enumerator {name} changed from {before} to {after}")


def _is_renamed(value: int, old: Enumeration, new: Enumeration) -> bool:
    """Or it was a second name for a value that is still there."""
    before, after = old.values or {}, new.values or {}
    names = [name for name, now in after.items() if now == value]
    if any(before.get(name) == value for name in names):
        return True
    # If the enumeration also grew, the old meaning may have moved to one of the new values.
    return set(before.values()) == set(after.values()) and not before.keys() >= set(names)


def _signed(value: int, size: int) -> int:
    """For the reader. A byte with its top bit set is more often large than negative."""
    bits = size * 8
    return value - (1 << bits) if size > 1 and value >> (bits - 1) else value
