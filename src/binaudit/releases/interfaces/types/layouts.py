"""The differences between the layouts of two structs, classes or unions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from binaudit.model.data_types import Array, Base, Member, Record
from binaudit.releases.interfaces.types.scalars import is_byte
from binaudit.releases.interfaces.types.steps import Difference, Part, Step
from binaudit.releases.interfaces.types.table import ReleaseTypes, template_name

# Members that a program does not use, and which are there to be taken later.
_RESERVED = re.compile(r"(?i)(^|_)(m_?)?(reserved|rsvd|unused|spare|pad|padding)_*\d*_*$")


@dataclass(frozen=True, kw_only=True)
class Layout:
    table: ReleaseTypes
    record: Record

    @property
    def bases(self) -> list[Base]:
        """Those that take room."""
        return [
            base
            for base in self.record.bases
            if base.offset is None or not self.table.is_empty(base.type)
        ]

    def members(self, *, inherited: bool) -> Iterator[Member]:
        """Also those of its anonymous structs and unions, at their offsets in the whole."""
        if inherited:
            yield from self._inherited_members()
        for member in self.record.members:
            inner = self.table[member.type]
            if not member.name and isinstance(inner, Record):
                yield from self._inner_members(inner, member.bit_offset)
            elif member.name and not member.is_table_pointer:
                yield member

    def _inherited_members(self) -> Iterator[Member]:
        for base in self.bases:
            record = self.table[base.type]
            if base.offset is None or not isinstance(record, Record):
                continue
            if record.size is None:  # all that is known of it is where it lies
                yield Member(name=record.name, type=base.type, bit_offset=base.offset * 8)
            yield from self._inner_members(record, base.offset * 8)

    def _inner_members(self, inner: Record, bit_offset: int) -> Iterator[Member]:
        for member in Layout(table=self.table, record=inner).members(inherited=True):
            yield replace(member, bit_offset=bit_offset + member.bit_offset)

    def bits(self, member: Member) -> range:
        size = member.bit_size or self.table.size(member.type) * 8
        return range(member.bit_offset, member.bit_offset + size)

    def base_name(self, base: Base) -> str:
        record = self.table[base.type]
        return template_name(record) if isinstance(record, Record) else ""


def compare_layouts(old: Layout, new: Layout) -> Iterator[Step]:
    yield from _base_moves(old, new)
    have_same_bases = _base_shapes(old) == _base_shapes(new)
    if have_same_bases:
        for was, now in zip(old.bases, new.bases, strict=True):
            yield Part(place=f"base {old.base_name(was)}", old=was.type, new=now.type)
    yield from _members(old, new, inherited=not have_same_bases)


def _base_shapes(layout: Layout) -> list[tuple[str, int | None]]:
    return [(layout.base_name(base), base.offset) for base in layout.bases]


def _base_moves(old: Layout, new: Layout) -> Iterator[Step]:
    before, after = _base_shapes(old), _base_shapes(new)
    offsets = dict(after)
    for name, offset in before:
        if (name, offset) in after or name not in offsets:
            continue
        if offset is None or offsets[name] is None:
            change = "no longer" if offset is None else "now"
            yield Difference(f"base {name} is {change} virtual")
        else:
            yield Difference(f"base {name} moved from byte {offset} to {offsets[name]}")
    if before == after:
        return
    # The members of these are not among the inherited ones, since they have no fixed offset.
    was = [base for base in old.bases if base.offset is None]
    now = [base for base in new.bases if base.offset is None]
    if len(was) != len(now):
        yield Difference(f"the number of virtual bases changed from {len(was)} to {len(now)}")
        return
    old_names = [old.base_name(base) for base in was]
    new_names = [new.base_name(base) for base in now]
    for name, new_name, one, other in zip(old_names, new_names, was, now, strict=True):
        if name != new_name and name in new_names:
            yield Difference(f"virtual base {name} changed places with another")
        else:
            yield Part(place=f"base {name}", old=one.type, new=other.type)


def _members(old: Layout, new: Layout, *, inherited: bool) -> Iterator[Step]:
    before = list(old.members(inherited=inherited))
    added = list(new.members(inherited=inherited))
    old_names = {member.name for member in before}
    for was in before:
        now = _same_name(was, added)
        if _is_reserve_taken(old, was, new, now):
            if now:
                added.remove(now)
            continue
        now = now or _renamed(old, was, new, [one for one in added if one.name not in old_names])
        if now is None:
            yield Difference(f"member {was.name} was removed")
            continue
        added.remove(now)
        if not _only_holds_room(old, was, new, now):
            yield from _member(was, now)

    if old.record.keyword == "union":
        return  # its size and alignment tell whether a new member fits
    taken = [old.bits(member) for member in before]
    for member in added:
        if not _RESERVED.search(member.name) and not _is_covered(new.bits(member), taken):
            yield Difference(f"member {member.name} was added at {_position(member)}")


def _same_name(was: Member, candidates: Sequence[Member]) -> Member | None:
    """Two bases may each have a member of one name."""
    named = [one for one in candidates if one.name == was.name]
    return min(named, key=lambda one: one.bit_offset != was.bit_offset, default=None)


def _renamed(old: Layout, was: Member, new: Layout, candidates: Sequence[Member]) -> Member | None:
    """In a union, several lie at one offset, so the same type is preferred."""
    spelling = old.table.spell(was.type)
    in_place = [one for one in candidates if one.bit_offset == was.bit_offset]
    return min(in_place, key=lambda one: new.table.spell(one.type) != spelling, default=None)


def _is_reserve_taken(old: Layout, was: Member, new: Layout, now: Member | None) -> bool:
    if not _RESERVED.search(was.name):
        return False
    if now is None:
        return True
    can_shrink = was.bit_size is not None or isinstance(old.table[was.type], Array)
    before, after = old.bits(was), new.bits(now)
    return can_shrink and len(after) < len(before) and after.stop == before.stop


def _only_holds_room(old: Layout, was: Member, new: Layout, now: Member) -> bool:
    """An array that fills a union beside its real members, and is now made of bytes."""
    before, after = old.table[was.type], new.table[now.type]
    if not isinstance(before, Array) or not isinstance(after, Array):
        return False
    is_shared = old.record.keyword == "union" and len(old.record.members) > 1
    fills_it = old.bits(was) == new.bits(now) == range((old.record.size or 0) * 8)
    return is_shared and fills_it and is_byte(new.table[after.element])


def _member(was: Member, now: Member) -> Iterator[Step]:
    place = f"member {was.name}"
    if was.bit_offset != now.bit_offset:
        if was.bit_size is None and now.bit_size is None:
            move = f"byte {was.bit_offset // 8} to {now.bit_offset // 8}"
        else:
            move = f"bit {was.bit_offset} to {now.bit_offset}"
        yield Difference(f"{place} moved from {move}")
    if was.bit_size != now.bit_size:
        yield Difference(f"{place} changed from {_width(was)} to {_width(now)}")
    yield Part(place=place, old=was.type, new=now.type)


def _is_covered(bits: range, taken: Sequence[range]) -> bool:
    """Whether it lies where an old member did: in a union, or in a reserve."""
    position = bits.start
    for one in sorted(taken, key=lambda one: one.start):
        if position in one:
            position = one.stop
    return position >= bits.stop


def _position(member: Member) -> str:
    if member.bit_size is None:
        return f"byte {member.bit_offset // 8}"
    return f"bit {member.bit_offset}"


def _width(member: Member) -> str:
    return "its type's width" if member.bit_size is None else f"{member.bit_size} bits"
