"""A file's own initializers: the entries of its tables, without those that the toolchain adds."""

from collections.abc import Sequence
from dataclasses import dataclass

from binaudit.code.initializers.deeds import Deed, can_read, deeds_of
from binaudit.code.initializers.function_tables import (
    FINI_ARRAY,
    INIT_ARRAY,
    FunctionPointer,
    linked_entries,
    object_entries,
)
from binaudit.elf.facts import Facts
from binaudit.elf.tables.tags import Tag
from binaudit.model.items import Evidence, Item

FAST_MATH = "set_fast_math"
# Every ordinary link has one of these, from the crtbegin.o of gcc or of clang's compiler-rt.
# Anyone may use their names, so each is known by the destructor that comes with it.
_DESTRUCTOR_OF = {"frame_dummy": "__do_global_dtors_aux", "__do_init": "__do_fini"}
# These ask what the processor can do, for libgcc, compiler-rt and a static glibc before 2.33.
# Each is known by a part of the name of the variable that it sets.
_VARIABLE_OF = {
    "init_have_lse_atomics": "__aarch64_have_lse_atomics",
    "init_cacheinfo": "_shared_cache_size",
}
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

    entries = _without_runtime(facts, entries)
    doubtful = 0
    start_up = _start_up_entry(facts, entries, destructors)
    if start_up is not None:
        entries.remove(start_up)
    elif not can_read(facts.machine):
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
        known_by_code=frozenset({FAST_MATH} if can_read(facts.machine) else ()),
        gap=_hidden_tables(facts, has_start_up_entry=start_up is not None),
    )


def _of_object(facts: Facts) -> Initializers:
    entries = _without_runtime(facts, object_entries(facts))
    named = []
    for position, entry in enumerate(entries):
        named += _items(entry, position)
    unnamed = sum(not entry.names for entry in entries)
    return Initializers(named=named, unnamed=unnamed, gap=facts.linkage_gap)


def _items(entry: FunctionPointer, position: int) -> list[Item]:
    evidence = (f"in {entry.table}",)
    return [Item(name, evidence=evidence, identity=str(position)) for name in entry.names]


def _without_runtime(facts: Facts, entries: Sequence[FunctionPointer]) -> list[FunctionPointer]:
    """A file has each of the runtime's once, so a second of the same name is its own."""
    kept = list(entries)
    for name, variable in _VARIABLE_OF.items():
        namesakes = [entry for entry in kept if entry.names == (name,)]
        if namesakes and facts.static_symbols.mentions(variable):
            kept.remove(namesakes[0])
    return kept


def _deeds(facts: Facts, entry: FunctionPointer) -> set[Deed]:
    if entry.address is None:
        return set()
    return deeds_of(facts.headers, entry.address)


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
    entry: FunctionPointer
    destructor: FunctionPointer

    @property
    def distance(self) -> int:
        return abs((self.entry.address or 0) - (self.destructor.address or 0))


def _start_up_entry(
    facts: Facts, entries: Sequence[FunctionPointer], destructors: Sequence[FunctionPointer]
) -> FunctionPointer | None:
    """`frame_dummy` directly follows its destructor, and `__do_init` directly precedes its own."""
    named = _start_up_entry_by_name(facts, entries, destructors)
    if named is not None:
        return named
    followers = _beside(destructors, entries, direction=1)
    for pair in followers:
        if Deed.REGISTERS_CLONES in _deeds(facts, pair.entry):
            return pair.entry
    for pair in _beside(destructors, entries, direction=-1):
        if Deed.RUNS_ONCE in _deeds(facts, pair.entry) & _deeds(facts, pair.destructor):
            return pair.entry
    if followers and not can_read(facts.machine) and _must_have_frame_dummy(facts):
        return followers[0].entry
    return None


def _start_up_entry_by_name(
    facts: Facts, entries: Sequence[FunctionPointer], destructors: Sequence[FunctionPointer]
) -> FunctionPointer | None:
    """Of several with the name, it is the one nearest to the destructor."""
    for name, destructor_name in _DESTRUCTOR_OF.items():
        pairs = []
        for entry in entries:
            if name in entry.names and _may_be_start_up(facts, entry):
                partners = [one for one in destructors if destructor_name in one.names]
                pairs += [_Neighbours(entry=entry, destructor=one) for one in partners]
        if pairs:
            return min(pairs, key=lambda pair: pair.distance).entry
    return None


def _may_be_start_up(facts: Facts, entry: FunctionPointer) -> bool:
    """`__do_init` and `__do_fini` are likely names for a user's pair too, so the code decides."""
    if "__do_init" in entry.names and can_read(facts.machine):
        return Deed.RUNS_ONCE in _deeds(facts, entry)
    return True


def _must_have_frame_dummy(facts: Facts) -> bool:
    if not facts.headers.sections or facts.headers.section(".ctors"):
        return False  # where `.ctors` is in use, DT_INIT calls it instead
    return any(symbol.name == _IMPORT_OF_FRAME_DUMMY for symbol in facts.imports)


def _beside(
    destructors: Sequence[FunctionPointer], entries: Sequence[FunctionPointer], *, direction: int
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
