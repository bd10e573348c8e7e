"""The lists of symbols."""

from collections.abc import Iterable

from binaudit.checks.framework.advice import TRACE_SYMBOL
from binaudit.checks.framework.file_list import FileList, Risks, Wording
from binaudit.code.names import named_symbols
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.items import Evidence, Listing
from binaudit.model.summary import ALL_KINDS, CODE_KINDS
from binaudit.patterns import Domain, PatternSet


def _listing(symbols: Iterable[Symbol], gap: Evidence) -> Listing:
    return Listing(certain=(symbol.as_item() for symbol in symbols), gap=gap)


def _exports(facts: Facts, wanted: PatternSet | None) -> Listing:
    fragments = wanted.fragments if wanted else None
    return _listing(facts.exports(fragments), facts.linkage_gap)


def _symbols(facts: Facts, wanted: PatternSet | None) -> Listing:
    fragments = wanted.fragments if wanted else None
    return _listing(named_symbols(facts, fragments), facts.symbol_gap)


def _calls(facts: Facts, wanted: PatternSet | None) -> Listing:
    from binaudit.code.calls.search import CallSearch  # the disassembler is slow to import

    assert wanted is not None  # `calls` has no operator that needs the whole list
    return CallSearch(facts, wanted).run()


IMPORTS = FileList(
    name="imports",
    doc=(
        "Symbols that the file needs from elsewhere: undefined dynamic symbols, and variables that "
        "are copied into a program. For an object file, its undefined symbols."
    ),
    items=lambda facts, _: _listing(facts.imports, facts.linkage_gap),
    wording=Wording(verb="imports", noun="symbol{s}"),
    fix=f"Change the code that uses it{TRACE_SYMBOL}.",
    example='{deny: "cuda*Peer*"}',
    risks=Risks(added="medium", removed="low"),
    domain=Domain.SYMBOL,
    kinds=CODE_KINDS,
    long=True,
)

EXPORTS = FileList(
    name="exports",
    doc=(
        "Symbols that other files can link to: defined, not local, of default or protected "
        "visibility."
    ),
    items=_exports,
    wording=Wording(verb="exports", noun="symbol{s}"),
    fix=(
        "Compile with -fvisibility=hidden (CMake: CXX_VISIBILITY_PRESET hidden) and mark the API, "
        "or link with -Wl,--version-script=FILE. -Wl,--exclude-libs,ALL hides static libraries."
    ),
    example='{allow: "api_*", require: api_open}',
    risks=Risks(added="medium", removed="high"),
    domain=Domain.SYMBOL,
    kinds=CODE_KINDS,
    long=True,
)

SYMBOLS = FileList(
    name="symbols",
    doc=(
        "Every name in both symbol tables, without file and section names. Only partly known in a "
        "stripped file."
    ),
    items=_symbols,
    wording=Wording(verb="has", noun="symbol{s}"),
    fix="Change what is compiled in; linking with -Wl,-Map=FILE shows where a symbol comes from.",
    example='{deny: "debug_*"}',
    risks=None,  # the local ones come and go with inlining
    domain=Domain.SYMBOL,
    kinds=ALL_KINDS - {"core"},
    elf_only=True,
    costly=True,
)

CALLS = FileList(
    name="calls",
    doc=(
        "Functions that the code can reach by name, even when they are linked statically: imports, "
        "calls, jumps, taken addresses and pointer tables."
    ),
    items=_calls,
    wording=Wording(verb="can call", noun="function{s}"),
    fix="Change the code of the caller that is named.",
    example='{deny: "cu*Peer*"}',
    risks=None,  # it can only be searched for given names
    domain=Domain.SYMBOL,
    kinds=CODE_KINDS,
    costly=True,
)
