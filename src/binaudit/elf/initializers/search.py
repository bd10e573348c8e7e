"""A file's own initializers: the entries of its tables, without those that the toolchain adds."""

from collections.abc import Sequence
from dataclasses import dataclass

from binaudit.elf.facts import Facts
from binaudit.elf.initializers import code
from binaudit.elf.initializers.code import Deed
from binaudit.elf.initializers.tables import (
    FINI_ARRAY,
    INIT_ARRAY,
    Entry,
    linked_entries,
    object_entries,
)
from binaudit.elf.tables.tags import Tag
from binaudit.model.items import Evidence, Item

FAST_MATH = "set_fast_math"
# Every ordinary link has one of these, from the crtbegin.o of gcc or of clang's compiler-rt.
_START_UP_NAMES = frozenset({"frame_dummy", "__do_init"})
# These ask what the processor can do, for libgcc, compiler-rt and a static glibc before 2.33.
_RUNTIME_NAMES = frozenset({"init_have_lse_atomics", "init_cacheinfo"})
_IMPORT_OF_FRAME_DUMMY = "_ITM_registerTMCloneTable"
_NEIGHBOUR_DISTANCE = 0x100  # the start-up object's destructor and constructor lie side by side


@dataclass(frozen=True, kw_only=True)
class Initializers:
    named: list[Item]  # in the order of calls; the names of one entry share an identity
    unnamed: int = 0
    doubtful: int = 0  # unnamed too, and perhaps the toolchain's
    known_by_code: frozenset[str] = frozenset()  # names that no unnamed one can have had
    gap: Evidence = ()  # why there may be more


def find_initializers(facts: Facts) -> Initializers:
    if facts.kind == "object":
        return _of_object(facts)
    entries = linked_entries(facts)
    destructors = [entry for entry in entries if entry.table == FINI_ARRAY]
    entries = [entry for entry in entries if entry.table != FINI_ARRAY]
    for entry in entries:
        if entry.address is not None:
            facts.headers.at(entry.address, f"a function of {entry.table}")  # raises for damage

    doubtful = 0
    start_up = _start_up_entry(facts, entries, destructors)
    if start_up is not None:
        entries.remove(start_up)
    elif not code.can_read(facts.machine):
        suspects = _beside(destructors, entries, direction=1)
        suspects += _beside(destructors, entries, direction=-1)
        if suspects:
            entries.remove(suspects[0].entry)
            doubtful = 1

    named = []
    unnamed = 0
    for position, entry in enumerate(entries):
        deeds = _deeds(facts, entry) if not entry.names else set()
        if Deed.FLUSHES_TO_ZERO in deeds:
            evidence = (f"in {entry.table}", "its name is gone, and it is known by its code")
            named.append(Item(FAST_MATH, evidence=evidence, identity=str(position)))
        elif entry.names:
            named += _items(entry, position)
        elif Deed.DETECTS_ATOMICS not in deeds:
            unnamed += 1
    return Initializers(
        named=named,
        unnamed=unnamed,
        doubtful=doubtful,
        known_by_code=frozenset({FAST_MATH} if code.can_read(facts.machine) else ()),
        gap=_hidden_tables(facts, has_start_up_entry=start_up is not None),
    )


def _of_object(facts: Facts) -> Initializers:
    entries = object_entries(facts)
    named = []
    for position, entry in enumerate(entries):
        named += _items(entry, position)
    unnamed = sum(not entry.names for entry in entries)
    return Initializers(named=named, unnamed=unnamed, gap=facts.linkage_gap)


def _items(entry: Entry, position: int) -> list[Item]:
    evidence = (f"in {entry.table}",)
    names = [name for name in entry.names if name not in _START_UP_NAMES | _RUNTIME_NAMES]
    return [Item(name, evidence=evidence, identity=str(position)) for name in names]


def _deeds(facts: Facts, entry: Entry) -> set[Deed]:
    if entry.address is None:
        return set()
    return code.deeds_of(facts.headers, entry.address)


def _hidden_tables(facts: Facts, *, has_start_up_entry: bool) -> Evidence:
    """Only section headers lead to a static program's tables, and to `.ctors`."""
    if facts.headers.sections:
        return ()
    # `.ctors` is run from DT_INIT, by start-up objects that do not use `.init_array`.
    may_run_ctors = Tag.INIT in facts.dynamic and not has_start_up_entry
    if may_run_ctors or not facts.dynamic.entries:
        return "the file has no section headers", "check it before they are removed"
    return ()


@dataclass(frozen=True, kw_only=True)
class _Neighbours:
    entry: Entry
    destructor: Entry


def _start_up_entry(
    facts: Facts, entries: Sequence[Entry], destructors: Sequence[Entry]
) -> Entry | None:
    """`frame_dummy` directly follows its destructor, and `__do_init` directly precedes its own."""
    for entry in entries:
        if not _START_UP_NAMES.isdisjoint(entry.names):
            return entry
    followers = _beside(destructors, entries, direction=1)
    for pair in followers:
        if Deed.REGISTERS_CLONES in _deeds(facts, pair.entry):
            return pair.entry
    for pair in _beside(destructors, entries, direction=-1):
        if Deed.RUNS_ONCE in _deeds(facts, pair.entry) & _deeds(facts, pair.destructor):
            return pair.entry
    if followers and not code.can_read(facts.machine) and _must_have_frame_dummy(facts):
        return followers[0].entry
    return None


def _must_have_frame_dummy(facts: Facts) -> bool:
    if not facts.headers.sections or facts.headers.section(".ctors"):
        return False  # where `.ctors` is in use, DT_INIT calls it instead
    return any(symbol.name == _IMPORT_OF_FRAME_DUMMY for symbol in facts.imports)


def _beside(
    destructors: Sequence[Entry], entries: Sequence[Entry], *, direction: int
) -> list[_Neighbours]:
    """Each unnamed destructor with the nearest initializer after (1) or before (-1) it."""
    by_address = {entry.address: entry for entry in entries if entry.table == INIT_ARRAY}
    pairs = []
    for destructor in destructors:
        if destructor.names or destructor.address is None:
            continue
        for distance in range(1, _NEIGHBOUR_DISTANCE):
            entry = by_address.get(destructor.address + direction * distance)
            if entry is not None:
                pairs.append(_Neighbours(entry=entry, destructor=destructor))
                break
    return [pair for pair in pairs if not pair.entry.names]
