"""The functions that a file's code can reach by name, even when they are linked statically."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from binaudit.elf.calls.addresses import HIGHEST_ADDRESS, regions
from binaudit.elf.calls.functions import defined_functions, source_name
from binaudit.elf.calls.references import READABLE_MACHINES, Reference, ReferenceSearch
from binaudit.elf.facts import Facts
from binaudit.elf.tables.dynamic import Tag
from binaudit.elf.tables.symbols import Symbol
from binaudit.io.file_slice import strings_holding
from binaudit.model.items import Item, Listing
from binaudit.model.units import some
from binaudit.names.encoding import encode
from binaudit.names.mangling import brief
from binaudit.patterns import PatternSet

_MOST_CALLERS = 3
_LONGEST_NAME = 1024
_NAME_AT_END = re.compile(rb"(?<!\w)\w++(?=\0)")
_NAME = re.compile(rb"\w+")
_RUNTIME_MARK = "libcudart_static_"
_RUNTIME_SYMBOL = re.compile(rf"{_RUNTIME_MARK}|cuda[A-Z]|__cuda")
_LOOKUPS = ("dlsym", "dlvsym")


@dataclass
class _Candidate:
    """A name that a pattern matches, and the evidence for and against a call to it."""

    symbol: Symbol | None = None
    imported: bool = False
    callers: list[str] = field(default_factory=list)
    doubt: str = ""


class CallSearch:
    def __init__(self, facts: Facts, wanted: PatternSet) -> None:
        self._facts = facts
        self._wanted = wanted
        self._candidates: dict[str, _Candidate] = defaultdict(_Candidate)

    def run(self) -> Listing:
        facts = self._facts
        imported = [symbol for symbol in facts.imports if self._wanted.matches(symbol.as_item())]
        defined = list(defined_functions(facts, self._wanted))
        for symbol in defined:
            self._candidates[symbol.name].symbol = symbol
        for symbol in imported:
            self._candidates[symbol.name] = _Candidate(symbol, imported=True)
        strings = self._strings_to_trace()
        blind = (
            ""
            if facts.machine in READABLE_MACHINES
            else f"binaudit cannot read {facts.machine} code"
        )
        addresses = [
            *(s.value for s in imported + defined),
            *(region.address for region in regions(facts)),
        ]
        if max(addresses, default=0) >= HIGHEST_ADDRESS:
            blind = "binaudit cannot read code at kernel addresses"
        if not blind and (imported or defined or strings):
            self._trace(imported + defined, strings)
        if Tag.ANDROID_RELA in facts.dynamic or Tag.ANDROID_REL in facts.dynamic:
            blind = "binaudit cannot read Android's packed relocations"
        for name in {*(symbol.name for symbol in defined), *strings.values()} if blind else ():
            self._candidates[
                name
            ].doubt = f"{blind}; link it dynamically, or check an x86-64 or AArch64 build"
        return self._listing()

    def _listing(self) -> Listing:
        certain, possible = [], []
        for name, candidate in self._candidates.items():
            item = candidate.symbol.as_item() if candidate.symbol else Item(name)
            if candidate.imported or candidate.callers:
                origin = (
                    " ".join(("imported", *item.evidence))
                    if candidate.imported
                    else "linked statically"
                )
                callers = f"; {some(candidate.callers, _MOST_CALLERS)}" if candidate.callers else ""
                certain.append(item._replace(evidence=tuple((origin + callers).split("; "))))
            elif candidate.doubt:
                possible.append(item._replace(evidence=tuple(candidate.doubt.split("; "))))
        facts = self._facts
        gap = facts.symbol_gap if facts.kind == "static-executable" else facts.linkage_gap
        return Listing(certain=certain, possible=possible, gap=gap)

    @cached_property
    def _has_static_runtime(self) -> bool:
        return self._facts.static_symbols.mentions(_RUNTIME_MARK)

    @cached_property
    def _looks_up(self) -> bool:
        return any(symbol.name in _LOOKUPS for symbol in self._facts.imports)

    def _strings_to_trace(self) -> dict[int, str]:
        """The addresses of matching names that matter only if something points to them."""
        traced = {}
        for address, name, whole in self._matching_strings():
            known = self._candidates.get(name)
            if known and known.symbol:
                if not known.imported and (self._looks_up or self._has_static_runtime):
                    traced[address] = name
            elif whole and not self._has_static_runtime:
                self._candidates[name].doubt = self._string_doubt("the file holds")
            else:
                traced[address] = name
        return traced

    def _string_doubt(self, who: str) -> str:
        if self._facts.symbol_gap:
            return f"{who} this name as a string, and is stripped; check it before it is stripped"
        return f"{who} this name as a string, so it may be looked up at run time; call it directly, or waive this"

    def _matching_strings(self) -> Iterator[tuple[int, str, bool]]:
        """Address, name, and whether it is a whole string. The linker merges a string with a longer one's tail."""
        fragments, toolchain = self._wanted.fragments, self._facts.toolchain
        # Rust and Go store strings end to end, with no zero byte between them.
        unterminated = self._looks_up and (toolchain.is_go or toolchain.is_rust)
        names = _NAME if unterminated else _NAME_AT_END
        for region in regions(self._facts):
            if region.executable and region.name:
                continue
            for offset, chunk in region.window.records():
                spans = (
                    strings_holding(chunk, set(map(encode, fragments)))
                    if fragments
                    else [(0, len(chunk))]
                )
                for match in (
                    m for start, end in spans for m in names.finditer(chunk, start, end + 1)
                ):
                    for end in _name_ends(match, fragments if unterminated else None):
                        start = max(match.start(), end - _LONGEST_NAME)
                        text = chunk[start:end].decode()
                        whole = (not start or not 32 <= chunk[start - 1] < 127) and not chunk[
                            end : end + 1
                        ].strip(b"\0")
                        for skip in self._wanted.matching_tails(text):
                            yield (
                                region.address + offset + start + skip,
                                text[skip:],
                                whole and not skip,
                            )

    def _trace(self, symbols: list[Symbol], strings: dict[int, str]) -> None:
        search = ReferenceSearch(self._facts)
        functions: dict[int, set[str]] = defaultdict(set)
        for symbol in symbols:
            functions[search.symbols.address_of(symbol)].add(symbol.name)
        relocated = {
            symbol.number: address
            for symbol in self._facts.dynamic_symbols.holding(self._wanted.fragments)
            if symbol.name in functions.get(address := search.symbols.address_of(symbol), ())
        }
        for reference in search.find(functions.keys() | strings.keys(), relocated):
            owner = source_name(reference.owner.name) if reference.owner else ""
            if (name := strings.get(reference.target)) is not None:
                if owner != name and not (
                    self._has_static_runtime and _RUNTIME_SYMBOL.match(owner)
                ):
                    self._candidates[name].doubt = self._string_doubt(f"{_place(reference)} uses")
                    search.settled.add(reference.target)
            elif owner not in functions[reference.target] and not (
                reference.owner
                and search.symbols.address_of(reference.owner) == reference.target  # an alias
            ):
                for name in functions[reference.target]:
                    if self._record(self._candidates[name], reference) >= _MOST_CALLERS:
                        search.settled.add(reference.target)

    @staticmethod
    def _record(candidate: _Candidate, reference: Reference) -> int:
        caller = f"{'used by' if reference.in_code else 'pointer in'} {_place(reference)}"
        if not reference.certain:
            candidate.doubt = (
                f"{_place(reference)} may refer to it, in code that binaudit cannot follow"
            )
        elif caller not in candidate.callers and len(candidate.callers) < _MOST_CALLERS:
            candidate.callers.append(caller)
        return len(candidate.callers)


def _name_ends(run: re.Match[bytes], fragments: set[str] | None) -> list[int]:
    """Where a name in a run of letters may end, the longest last: with the run, or with a fragment in it."""
    inside = (re.finditer(re.escape(encode(fragment)), run[0]) for fragment in fragments or ())
    return sorted(
        {run.end(), *(run.start() + found.end() for matches in inside for found in matches)}
    )


def _place(reference: Reference) -> str:
    if reference.owner:
        return brief(source_name(reference.owner.name))
    return f"the {'code' if reference.in_code else 'data'} at {reference.site:#x}"
