"""The functions that a file's code can reach by name, even when they are linked statically."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from binaudit.code import cuda_runtime
from binaudit.code.addresses import HIGHEST_ADDRESS
from binaudit.code.calls.functions import GO_ABI_SUFFIX, defined_functions, source_name
from binaudit.code.calls.name_strings import NameStringSearch, looks_up_names, split_names
from binaudit.code.calls.references import Reference, ReferenceSearch, address_map
from binaudit.code.names import stripped_runtime
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.regions import program_regions
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.findings import MOST_SITES
from binaudit.model.items import Evidence, Item, Listing
from binaudit.names.mangling import brief
from binaudit.patterns import Domain, PatternSet

_MOST_CALLERS = 3
_KEPT_BY_GO = (
    "Go's linker kept it, so an interface or reflection may reach it",
    "remove what uses it, or waive this",
)
_SUFFIX_DROPPED_BY_GO = (
    f"the file is stripped, and Go's function table drops {GO_ABI_SUFFIX}",
    "write the name without it",
)
_UNREADABLE_CODE_ADVICE = "link it dynamically, or check an x86-64 or AArch64 build"


@dataclass(kw_only=True)
class _Candidate:
    """A name that a pattern matches, and the evidence of a call to it."""

    symbol: Symbol | None = None  # None for a name that is only a string
    imported: bool = False
    callers: list[str] = field(default_factory=list)
    sites: list[int] = field(default_factory=list)
    doubt: Evidence = ()  # why it may be called, though no call is proved

    @property
    def is_called(self) -> bool:
        return self.imported or bool(self.callers)

    @property
    def has_enough_callers(self) -> bool:
        return len(self.callers) >= _MOST_CALLERS

    def add_reference(self, reference: Reference) -> None:
        place = _describe_site(reference)
        if not reference.certain:
            self.doubt = (f"{place} may refer to it, in code that binaudit cannot follow",)
            return
        if reference.in_code and len(self.sites) < MOST_SITES:
            self.sites.append(reference.site)
        caller = f"used by {place}" if reference.in_code else f"pointer in {place}"
        if caller not in self.callers and not self.has_enough_callers:
            self.callers.append(caller)

    def as_item(self, name: str) -> Item:
        item = self.symbol.as_item() if self.symbol else Item(name)
        if not self.is_called:
            return item._replace(evidence=self.doubt)
        origin = "linked statically"
        if self.imported:
            origin = " ".join(("imported", *item.evidence))  # "imported from libc.so.6"
        evidence = [origin]
        if self.callers:
            evidence.append(", ".join(self.callers))
        if self.symbol and self.symbol.origin:
            evidence.append(f"named by {self.symbol.origin}")
        return item._replace(evidence=tuple(evidence), sites=tuple(self.sites))


class CallSearch:
    def __init__(self, facts: Facts, wanted: PatternSet) -> None:
        self._facts = facts
        self._wanted = wanted
        self._candidates: dict[str, _Candidate] = defaultdict(_Candidate)
        self._runtime = stripped_runtime(facts)
        self._has_unrecognised_runtime = (
            cuda_runtime.has_stripped_runtime(facts) and not self._runtime
        )
        self._has_static_runtime = cuda_runtime.has_static_runtime(facts)
        self._runtime_gap: Evidence = ()

    def run(self) -> Listing:
        facts = self._facts
        imported = [symbol for symbol in facts.imports if self._wanted.matches(symbol.as_item())]
        defined = list(defined_functions(facts, self._wanted))
        self._add_launchers(imported, defined)
        for symbol in defined:
            self._candidates[symbol.name] = _Candidate(symbol=symbol)
        for symbol in imported:
            self._candidates[symbol.name] = _Candidate(symbol=symbol, imported=True)
        functions = imported + defined
        strings = self._collect_strings()
        self._doubt_nameless_functions()

        obstacle = _why_code_is_unreadable(facts, functions)
        if obstacle:
            untraced = [symbol.name for symbol in defined] + list(strings.values())
            for name in untraced:
                self._candidates[name].doubt = (obstacle, _UNREADABLE_CODE_ADVICE)
            return self._listing()
        if functions or strings:
            self._trace(functions, strings)
        self._collect_split_names()
        if facts.toolchain.is_go:
            self._doubt_go_functions(defined)
        return self._listing()

    def _add_launchers(self, imported: list[Symbol], defined: list[Symbol]) -> None:
        """A call to a launcher is a call to the function that it jumps to."""
        facts = self._facts
        for launcher, name in cuda_runtime.LAUNCHERS.items():
            if not self._wanted.matches_name(name):
                continue
            imported += [one._replace(name=name) for one in facts.imports if one.name == launcher]
            found = list(defined_functions(facts, PatternSet.of([launcher], Domain.SYMBOL)))
            defined += [one._replace(name=name) for one in found]
            if self._runtime and not found and cuda_runtime.has_launchers(facts):
                self._runtime_gap = cuda_runtime.UNRECOGNISED

    def _collect_strings(self) -> dict[int, str]:
        """Record a doubt for each string that is suspect in itself.

        The result is the other names, by address: those count only if something refers to them.
        """
        to_trace = {}
        for string in NameStringSearch(self._facts, self._wanted).find():
            known = self._candidates.get(string.name)
            if known and known.imported:
                continue
            if self._runtime and string.address in self._runtime.strings:
                to_trace[string.address] = string.name
            elif self._has_unrecognised_runtime and cuda_runtime.is_api_name(string.name):
                self._runtime_gap = cuda_runtime.UNRECOGNISED
            elif self._runtime and string.is_whole and cuda_runtime.is_api_name(string.name):
                self._candidates[string.name].doubt = self._string_doubt("the file holds")
            elif known and known.symbol:
                # The name of a function in this file is harmless unless something looks it up.
                if looks_up_names(self._facts) or self._has_static_runtime:
                    to_trace[string.address] = string.name
            elif string.is_whole and not self._has_static_runtime:
                self._candidates[string.name].doubt = self._string_doubt("the file holds")
            else:
                to_trace[string.address] = string.name
        return to_trace

    def _doubt_go_functions(self, defined: Sequence[Symbol]) -> None:
        """Go reaches methods through tables that hold no address, and drops what is unreachable."""
        for symbol in defined:
            if "." in symbol.name:  # a C function has no package
                self._candidates[symbol.name].doubt = _KEPT_BY_GO
        if not self._facts.symbol_gap:
            return
        for pattern in self._wanted:
            if pattern.literal and pattern.literal.endswith(GO_ABI_SUFFIX):
                self._candidates[pattern.literal].doubt = _SUFFIX_DROPPED_BY_GO

    def _collect_split_names(self) -> None:
        """Record a doubt for each name that code puts together, which no string then shows."""
        for literal in split_names(self._facts, self._wanted):
            candidate = self._candidates[literal.text]
            if candidate.is_called or candidate.doubt:
                continue
            if candidate.symbol and not (looks_up_names(self._facts) or self._has_static_runtime):
                continue
            owner = address_map(self._facts).owner(literal.address)
            user = source_name(owner.name) if owner else ""
            if user == literal.text:  # a function may hold its own name, for its messages
                continue
            place = brief(user) or f"the code at {literal.address:#x}"
            candidate.doubt = (
                f"{place} puts this name together from pieces, so it may be looked up at run time",
                "call it directly, or waive this",
            )

    def _doubt_nameless_functions(self) -> None:
        if not cuda_runtime.has_stripped_runtime(self._facts):
            return
        for name in cuda_runtime.NAMELESS_FUNCTIONS:
            known = self._candidates.get(name)
            if (known and known.symbol) or not self._wanted.matches(Item(name)):
                continue
            if self._runtime:
                self._candidates[name].doubt = cuda_runtime.NAMELESS
            else:
                self._runtime_gap = cuda_runtime.UNRECOGNISED

    def _string_doubt(self, subject_and_verb: str) -> Evidence:
        fact = f"{subject_and_verb} this name as a string"
        if self._facts.symbol_gap:
            return (f"{fact}, and is stripped", self._facts.stripped_advice)
        return (f"{fact}, so it may be looked up at run time", "call it directly, or waive this")

    def _trace(self, functions: Sequence[Symbol], strings: Mapping[int, str]) -> None:
        """Find what refers to each function and string, and record it in their candidates."""
        search = ReferenceSearch(self._facts)
        function_names: dict[int, set[str]] = defaultdict(set)
        for symbol in functions:
            function_names[address_map(self._facts).address_of(symbol)].add(symbol.name)
        targets = function_names.keys() | strings.keys()
        for reference in search.find(targets, self._dynamic_symbol_targets(function_names)):
            target = reference.target
            if target in strings:
                is_enough = self._record_string_use(strings[target], reference)
            else:
                is_enough = self._record_function_use(function_names[target], reference)
            if is_enough:
                search.finish_with(target)

    def _dynamic_symbol_targets(self, function_names: Mapping[int, Set[str]]) -> dict[int, int]:
        """The address of each traced function, by the number that relocations know it by."""
        targets = {}
        for symbol in self._facts.dynamic_symbols.holding(self._wanted.fragments):
            address = address_map(self._facts).address_of(symbol)
            if symbol.name in function_names.get(address, ()):
                targets[symbol.number] = address
        return targets

    def _record_string_use(self, name: str, reference: Reference) -> bool:
        """Returns whether further references to the string would add nothing."""
        user = _owner_name(reference)
        if user == name:  # a function may hold its own name, for its messages
            return False
        if self._has_static_runtime and cuda_runtime.belongs_to_runtime(user):
            return False
        if self._runtime and self._runtime.holds(reference.site):
            return False
        verb = "uses" if reference.certain else "may use"
        self._candidates[name].doubt = self._string_doubt(f"{_describe_site(reference)} {verb}")
        return reference.certain

    def _record_function_use(self, names: Set[str], reference: Reference) -> bool:
        """Returns whether further references to the function would add nothing."""
        if self._is_from_itself(names, reference) or self._is_within_runtime(names, reference):
            return False
        candidates = [self._candidates[name] for name in names]
        for candidate in candidates:
            candidate.add_reference(reference)
        return any(candidate.has_enough_callers for candidate in candidates)

    def _is_within_runtime(self, names: Set[str], reference: Reference) -> bool:
        """Whether the static CUDA runtime calls one of its own public functions."""
        if not all(map(cuda_runtime.is_api_name, names)):
            return False
        if self._runtime:
            return self._runtime.holds(reference.site)
        return self._has_static_runtime and cuda_runtime.is_internal(_owner_name(reference))

    def _is_from_itself(self, names: Set[str], reference: Reference) -> bool:
        """Whether a function refers to itself, perhaps from a clone or under an alias."""
        if _owner_name(reference) in names:
            return True
        if reference.owner is None:
            return False
        return address_map(self._facts).address_of(reference.owner) == reference.target

    def _listing(self) -> Listing:
        certain = []
        possible = []
        for name, candidate in self._candidates.items():
            if candidate.is_called:
                certain.append(candidate.as_item(name))
            elif candidate.doubt:
                possible.append(candidate.as_item(name))
        facts = self._facts
        gap = facts.function_gap if facts.kind == "static-executable" else facts.linkage_gap
        return Listing(certain=certain, possible=possible, gap=gap or self._runtime_gap)


def _why_code_is_unreadable(facts: Facts, functions: Sequence[Symbol]) -> str:
    """Empty if it can be read."""
    addresses = [symbol.value for symbol in functions]
    addresses += [region.address for region in program_regions(facts)]
    if max(addresses, default=0) >= HIGHEST_ADDRESS:
        return "binaudit cannot read code at kernel addresses"
    if facts.machine not in PROCESSORS:
        return f"binaudit cannot read {facts.machine} code"
    return ""


def _owner_name(reference: Reference) -> str:
    if reference.owner is None:
        return ""
    return source_name(reference.owner.name)


def _describe_site(reference: Reference) -> str:
    if reference.owner:
        return brief(_owner_name(reference))
    if reference.in_code:
        return f"the code at {reference.site:#x}"
    return f"the data at {reference.site:#x}"
