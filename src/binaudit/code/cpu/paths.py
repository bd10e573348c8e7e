"""The first kind of evidence: an instruction on a path that no test of the processor guards."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from binaudit.code.cpu.flow import Flow
from binaudit.code.cpu.program import Program
from binaudit.code.regions import region_at
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.elf.tables.tags import Tag
from binaudit.model.cpu import CpuNeed
from binaudit.names.cpu_levels import LEVELS, Level, names_a_level, names_a_variant, without_variant
from binaudit.names.mangling import demangle

_MOST_STEPS = 6000  # for one file
MOST_EXPORTS = 500  # a larger library exports its variants too, under any name
_MOST_POINTERS = 64
_MANY_IN_MAIN = 8  # more than inline assembly has
_LONGEST_STUB = 8
_LONGEST_SHIM = 32
_MODULE_INIT = {"PyInit_", "PyModExport_", "_register_module_v", "JNI_OnLoad"}
# A compiler calls these only from code of their own level: they take its vectors.
_VECTOR_ABI = re.compile(r"_ZGV[a-z]|_ITM_.*M256")
_AVX_512 = LEVELS["x86-64-v4"]


class Root(NamedTuple):
    address: int
    role: str  # for the reader
    export: Symbol | None = None  # unless the loader or a host surely calls it


def roots_of(program: Program) -> Iterator[Root]:
    """The surest first."""
    facts = program.facts
    if facts.kind != "library":
        yield Root(facts.headers.entry, "the entry point")
        yield from (Root(address, "main") for address in _mains(program))
    for symbol in facts.exports(_MODULE_INIT):
        if symbol.type == "func" and any(part in symbol.name for part in _MODULE_INIT):
            yield Root(symbol.value, symbol.name)
    yield from (Root(address, "an initializer") for address in _initializers(program))
    if facts.kind == "library" and len(facts.dynamic_symbols) <= MOST_EXPORTS:
        yield from (Root(one.value, "an export", one) for one in _plain_exports(facts))


def _plain_exports(facts: Facts) -> Iterator[Symbol]:
    """Without those whose names say that the caller has chosen them."""
    functions = [symbol for symbol in facts.exports() if symbol.type == "func"]
    twins = Counter(without_variant(symbol.name) for symbol in functions)
    for symbol in functions:
        if _VECTOR_ABI.match(symbol.name) or names_a_level(demangle(symbol.name)):
            continue
        if not names_a_variant(symbol.name) or twins[without_variant(symbol.name)] == 1:
            yield symbol


def by_paths(program: Program) -> list[CpuNeed]:
    needs: dict[Level, CpuNeed] = {}
    of_exports: dict[Level, CpuNeed] = {}
    seen: set[tuple[int, bool]] = set()
    for root in roots_of(program):
        if len(program.steps) > _MOST_STEPS:
            break
        if root.export and root.export.number in program.relocated_symbols:
            continue  # it is used within, and that was quick to see
        found = dict(_needs_from(root, program, seen))
        if not root.export:
            needs = found | needs
        elif found and not _is_used_within(root.export, program):
            of_exports = found | of_exports
    if _AVX_512 in of_exports and _exports_older_form(program):
        of_exports = {}  # so wide a gap is meant: it offers variants, and its callers choose
    elif _AVX_512 in of_exports and _tells_callers_of_avx512(program.facts):
        del of_exports[_AVX_512]
    return list((of_exports | needs).values())


def _tells_callers_of_avx512(facts: Facts) -> bool:
    """As with an export `has_avx512`."""
    return any("avx512" in symbol.name for symbol in facts.exports())


def _exports_older_form(program: Program) -> bool:
    functions = (symbol for symbol in program.facts.exports() if symbol.type == "func")
    flows = (Flow(program, symbol.value, _LONGEST_SHIM) for symbol in functions)
    return any(program.dialect.is_older_form(step) for one in flows for step in one.steps.values())


def _needs_from(
    root: Root, program: Program, seen: set[tuple[int, bool]]
) -> Iterator[tuple[Level, CpuNeed]]:
    # With each function: whether its arguments may hold the result of a test.
    waiting = [(root.address, root.export is not None)]
    while waiting and len(program.steps) <= _MOST_STEPS:
        called, may_be_told = waiting.pop()
        address = _behind_stub(called, program)
        if address is None or (address, may_be_told) in seen:
            continue
        seen.add((address, may_be_told))
        flow = Flow(program, address)
        waiting += [(callee, True) for callee in reversed(flow.callees)]
        if not may_be_told:
            waiting += flow.callees_by_arguments()
        if not program.dialect.newer(flow.steps.values()):
            continue
        is_main = root.role == "main" and address == root.address
        steps = (
            flow.steps.values() if is_main and _has_many_newer(flow, program) else flow.unguarded()
        )
        for level, step in program.dialect.newer(steps).items():
            where = program.where(step, address)
            why = f"no test of the processor lies on the way from {root.role}"
            yield level, CpuNeed(level=level, evidence=(where, why), sites=(step.address,))


def _has_many_newer(main: Flow, program: Program) -> bool:
    """Then a compiler wrote it so, and its branches are no tests: nobody writes `main` by hand."""
    return (
        sum(bool(program.dialect.level_of(step)) for step in main.steps.values()) >= _MANY_IN_MAIN
    )


def _behind_stub(address: int, program: Program) -> int | None:
    """A library calls its own exports through the PLT. None for another file's function."""
    region = region_at(program.code, address)
    if region is None or not region.is_plt:
        return address if region else None
    stub = Flow(program, address, _LONGEST_STUB).always
    slot = next(program.dialect.addresses_in(stub), None)
    return None if slot is None else program.relocated_at(slot)


def _mains(program: Program) -> list[int]:
    """The start-up code hands `main` to the C library, and Rust's `main` hands on its own."""
    entry = Flow(program, program.facts.headers.entry, _LONGEST_SHIM)
    shims = [entry, *(Flow(program, callee, _LONGEST_SHIM) for callee in entry.callees[:1])]
    mains = _functions_named_by(entry, program) or _functions_named_by(shims[-1], program)
    if program.facts.toolchain.is_rust:
        for main in list(mains):
            mains += _functions_named_by(Flow(program, main, _LONGEST_SHIM), program)
    return mains


def _functions_named_by(shim: Flow, program: Program) -> list[int]:
    addresses = program.dialect.addresses_in(shim.always) if shim.is_straight else ()
    found = (one if program.is_code(one) else program.pointer_at(one) for one in addresses)
    return [address for address in found if address is not None]


def _initializers(program: Program) -> Iterator[int]:
    facts = program.facts
    values, size = facts.dynamic.values, facts.headers.records.word_size
    if values.get(Tag.INIT):
        yield values[Tag.INIT]
    start, length = values.get(Tag.INIT_ARRAY, 0), values.get(Tag.INIT_ARRAYSZ, 0)
    if not start and (section := facts.headers.section(".init_array")):
        start, length = section.address, section.size
    slots = range(start, start + length, size)
    for slot in slots[:: max(1, len(slots) // _MOST_POINTERS)]:
        if (address := program.pointer_at(slot)) is not None:
            yield address


def _is_used_within(export: Symbol, program: Program) -> bool:
    """Then it may be a variant that the library chooses, and is judged through its callers."""
    from binaudit.code.processors.readers import PROCESSORS  # it brings numpy

    if any(row.addend == export.value for row in program.relocations.values()):
        return True
    processor = PROCESSORS[program.facts.machine]
    own = program.functions.holding(export.value) or range(export.value, export.value + export.size)
    for region in program.code:
        for address, chunk in region.chunks(overlap=_LONGEST_SHIM):
            for scan in (processor.branches, processor.address_loads):
                sites, targets = scan(chunk, address)
                if any(site not in own for site in sites[targets == export.value].tolist()):
                    return True
    return False
