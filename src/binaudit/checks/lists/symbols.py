"""The lists of symbols."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from binaudit.checks.framework.advice import TRACE_SYMBOL
from binaudit.checks.framework.file_list import FileList, Risks, Wording
from binaudit.checks.lists.renames import with_wrapped_calls
from binaudit.code.names import named_symbols
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.items import Evidence, Listing
from binaudit.model.summary import ALL_KINDS, CODE_KINDS
from binaudit.names.c_libraries import runtime_symbols
from binaudit.patterns import Domain, Form, Pattern, PatternSet

_CUDA_API = re.compile(r"(?:lit:|re:\^?)?(?:__)?cu(?:da)?[^a-z_|][^|]*")


def _listing(symbols: Iterable[Symbol], gap: Evidence) -> Listing:
    return Listing(certain=(symbol.as_item() for symbol in symbols), gap=gap)


def _exports(facts: Facts, wanted: PatternSet | None) -> Listing:
    fragments = wanted.fragments if wanted else None
    return _listing(facts.exports(fragments), facts.linkage_gap)


def _symbols(facts: Facts, wanted: PatternSet | None) -> Listing:
    fragments = wanted.fragments if wanted else None
    return _listing(named_symbols(facts, fragments), facts.symbol_gap)


def list_calls(facts: Facts, wanted: PatternSet | None, *, strict: bool | None = None) -> Listing:
    """`strict` says whether a function that lost its name matters. By default the patterns do."""
    from binaudit.code.calls.search import CallSearch  # the disassembler is slow to import

    assert wanted is not None  # `calls` has no operator that needs the whole list
    listing = CallSearch(facts, wanted).run()
    if listing.gap or strict is False or not facts.function_gap:
        return listing
    if strict or not all(map(_outlasts_stripping, wanted)):
        return replace(listing, gap=facts.function_gap)
    return listing


@cache
def _outlasts_stripping(pattern: Pattern) -> bool:
    """The C library's functions are imported, and the CUDA runtime's hold their own names."""
    if _CUDA_API.fullmatch(pattern.text):
        return True
    if pattern.form is Form.REGEX or pattern.text[0] == pattern.text[-1] == "*":
        return False  # it may match anything else as well
    if pattern.literal in runtime_symbols() or "@GLIBC" in pattern.text:
        return True
    return any(map(PatternSet([pattern]).matches_spelling, runtime_symbols()))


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
    widen=with_wrapped_calls,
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
    items=list_calls,
    wording=Wording(verb="can call", noun="function{s}"),
    fix="Change the code of the caller that is named.",
    example='{deny: "cu*Peer*"}',
    risks=None,  # it can only be searched for given names
    domain=Domain.SYMBOL,
    kinds=CODE_KINDS,
    costly=True,
    widen=with_wrapped_calls,
)
