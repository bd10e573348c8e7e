"""The differences between the virtual tables of two classes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from binaudit.model.data_types import Record, VirtualMethod
from binaudit.releases.interfaces.types.layouts import Layout
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Part, Step


@dataclass(kw_only=True)
class _Slots:
    methods: dict[int, VirtualMethod] = field(default_factory=dict)
    has_destructor: bool = False
    is_whole: bool = True  # false if a base that shares the table is not described

    def slot_of(self, method: VirtualMethod) -> int | None:
        """Of the same overload, or else of any that has its name."""
        named = [slot for slot, one in self.methods.items() if one.name == method.name]
        return min(named, key=lambda slot: not _is_same(self.methods[slot], method), default=None)


def compare_virtual_tables(old: Layout, new: Layout) -> Iterator[Step]:
    before, after = _all_slots(old), _all_slots(new)
    is_whole = before.is_whole and after.is_whole
    if not is_whole:
        before, after = _with_own(_Slots(), old.record), _with_own(_Slots(), new.record)
    if is_whole and before.has_destructor != after.has_destructor:
        change = "now" if after.has_destructor else "no longer"
        yield Difference(f"its destructor is {change} virtual")
    if old.record.is_abstract is False and new.record.is_abstract:
        yield Difference("a virtual method is now pure")

    for slot, was in before.methods.items():
        now = after.methods.get(slot)
        place = f"virtual method {was.name}"
        moved_to = after.slot_of(was)
        if now and _stands_for(was, now, before, after):
            yield Part(place=place, old=was.type, new=now.type)
        elif moved_to is not None:
            overload = was.overload if now and now.name == was.name else ""
            yield Difference(f"{place}{overload} moved from slot {slot} to {moved_to}")
        elif is_whole or now:
            yield Difference(f"{place} was removed")
        elif slot > max(after.methods, default=-1):
            yield Doubt(f"{place} is gone, and it may have overridden one of a base")

    for slot, now in after.methods.items():
        if slot in before.methods:
            continue
        if is_whole:
            yield Difference(f"virtual slot {slot} was added, for {now.name}")
        elif slot > max(before.methods, default=-1):
            yield Doubt(f"virtual method {now.name} is new, and it may override one of a base")


def _is_same(one: VirtualMethod, other: VirtualMethod) -> bool:
    return (one.name, one.overload) == (other.name, other.overload)


def _stands_for(was: VirtualMethod, now: VirtualMethod, before: _Slots, after: _Slots) -> bool:
    """In one slot. It may have been renamed, or have other parameters."""
    if was.name != now.name:
        return after.slot_of(was) is None and before.slot_of(now) is None
    return _is_same(was, now) or not any(_is_same(was, one) for one in after.methods.values())


def _all_slots(layout: Layout) -> _Slots:
    """With the inherited slots, an override that comes or goes changes nothing."""
    slots = _Slots()
    for base in layout.bases:
        record = layout.table[base.type]
        if not isinstance(record, Record) or record.size is None:
            slots.is_whole = False
            continue
        of_base = _all_slots(Layout(table=layout.table, record=record))
        slots.has_destructor |= of_base.has_destructor
        slots.is_whole &= of_base.is_whole
        if base.offset == 0:
            slots.methods |= of_base.methods
    return _with_own(slots, layout.record)


def _with_own(slots: _Slots, record: Record) -> _Slots:
    for method in record.virtuals:
        if method.slot is None:
            slots.has_destructor = True
        else:
            slots.methods[method.slot] = method
    return slots
