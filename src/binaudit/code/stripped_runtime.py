"""The static CUDA runtime in a stripped file, recognised by the strings that its code uses.

The runtime is one section of code, so no linker puts anything else inside it. Its public functions
lie one after another, and each refers to its own name, for profilers. A function elsewhere that
refers to such a name is not one of them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from binaudit.code.addresses import HIGHEST_ADDRESS, function_starts
from binaudit.code.arrays import Numbers
from binaudit.code.cuda_runtime import LAUNCHERS, MARK
from binaudit.code.pointers import find_pointers
from binaudit.code.processors.hits import Hit, hits_among
from binaudit.code.processors.readers import PROCESSORS, Processor
from binaudit.code.regions import Region, program_regions, region_at, string_chunks
from binaudit.elf.facts import Facts
from binaudit.elf.recovered import function_at
from binaudit.elf.tables.symbols import Symbol

# The runtime uses this string before its public functions, and the mark after them.
_EARLY_STRING = "__cudaInitModule"
_API_PREFIX = "cuda"
_ERROR_NAMES = ("cudaError", "cudaSuccess")
# One pattern for each, since a literal start makes the search fast. A name may be another's tail.
_STRINGS = (
    re.compile(rb"cuda(?=([A-Z]\w{0,200})\0)"),
    re.compile(_EARLY_STRING.encode() + rb"()(?=\0)"),
    re.compile(re.escape(MARK) + rb"()"),
)
_CHUNK_OVERLAP = 4096  # for an address that takes several instructions
_LARGEST_RUNTIME = 2 << 20  # CUDA 13 has 0.6 MB of code
_FEWEST_FUNCTIONS = 100  # CUDA 12 has over 400
_LARGEST_LAUNCHER = 64  # bytes
_TABLE_ROW_SIZE = 24
_LONGEST_TABLE_STEP = 16 * _TABLE_ROW_SIZE  # the row of a removed function has no name
_FEWEST_TABLE_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class StrippedRuntime:
    functions: Sequence[Symbol]  # the public ones, and the launchers
    code: range  # nothing here is the user's, though the runtime reaches somewhat further
    table_sites: Set[int]  # where its tables point to names
    strings: Set[int]  # what that code and those tables refer to

    def holds(self, site: int) -> bool:
        return site in self.code or site in self.table_sites


def recognise(facts: Facts) -> StrippedRuntime | None:
    """None unless the file holds exactly one runtime, laid out as expected."""
    regions = program_regions(facts)
    processor = PROCESSORS.get(facts.machine)
    if processor is None or any(region.address >= HIGHEST_ADDRESS for region in regions):
        return None
    texts = _strings(regions)
    starts = function_starts(facts.headers)
    users: dict[int, set[str]] = defaultdict(set)  # by the function's place in `starts`
    for region in regions:
        for hit in _uses(processor, region, texts.keys()):
            users[int(np.searchsorted(starts, hit.site, side="right")) - 1].add(texts[hit.target])

    claims = _public_functions(users)
    names = _settle(claims)
    if not names:
        return None
    code = _code_around(names.keys(), users, starts)
    text = region_at(regions, code.start)
    if not code or text is None:
        return None
    code = range(_first_helper(processor, text, code, names.keys(), starts), code.stop)
    _, loaded = processor.address_loads(text.read(code.start, code.stop), code.start)
    functions = []
    for place, name in (names | _launchers(processor, text, code, names, starts)).items():
        start, end = starts[place : place + 2].tolist()
        functions.append(function_at(facts.headers, name=name, address=start, size=end - start))
    rows = _table_rows(facts, regions, texts, public_names=set(names.values()))
    return StrippedRuntime(
        functions=functions,
        code=code,
        table_sites={row.site for row in rows},
        strings={row.target for row in rows} | set(loaded.tolist()),
    )


def _strings(regions: Sequence[Region]) -> dict[int, str]:
    texts = {}
    for base, chunk in string_chunks(regions):
        for pattern in _STRINGS:
            for found in pattern.finditer(chunk):
                texts[base + found.start()] = chunk[found.start() : found.end(1)].decode()
    return texts


def _uses(processor: Processor, region: Region, targets: Set[int]) -> Iterator[Hit]:
    if not region.executable:
        return
    for base, chunk in region.chunks(overlap=_CHUNK_OVERLAP):
        yield from hits_among(*processor.address_loads(chunk, base), targets)


def _public_functions(users: Mapping[int, Set[str]]) -> dict[int, set[str]]:
    """The one long run of functions that each use a name of the API, and the names they use."""
    runs: list[dict[int, set[str]]] = []
    for place in sorted(users):
        names = {text for text in users[place] if text.startswith(_API_PREFIX)}
        if not names:
            continue
        if not runs or place - 1 not in runs[-1]:
            runs.append({})
        runs[-1][place] = names
    long_runs = [run for run in runs if len(run) >= _FEWEST_FUNCTIONS]
    return long_runs[0] if len(long_runs) == 1 else {}


def _settle(claims: Mapping[int, set[str]]) -> dict[int, str]:
    """One name for each function, by elimination; empty if that leaves a doubt.

    On AArch64 a function reaches its name from a section anchor, which may be another's name.
    """
    names: dict[int, str] = {}
    taken: set[str] = set()
    while len(names) < len(claims):
        settled_before = len(names)
        for place in claims.keys() - names.keys():
            left = claims[place] - taken
            if len(left) == 1:
                names[place] = left.pop()
                taken.add(names[place])
        if len(names) == settled_before:
            return {}
    return names


def _code_around(public: Set[int], users: Mapping[int, Set[str]], starts: Numbers) -> range:
    """Out to the nearest users of the runtime's own strings: the user's would lie further out."""
    first, last = min(public), max(public)
    before = [place for place in users if 0 <= place < first and _EARLY_STRING in users[place]]
    after = [place for place in users if place > last and MARK.decode() in users[place]]
    if not before or not after:
        return range(0)
    code = range(int(starts[max(before)]), int(starts[min(after)]))
    return code if len(code) <= _LARGEST_RUNTIME else range(0)


def _first_helper(
    processor: Processor, text: Region, code: range, public: Set[int], starts: Numbers
) -> int:
    """The start of the first function that the runtime calls, and that calls a private one.

    Neither is proof alone: the runtime may call the user's `malloc`, and the linker puts the
    runtime's constructors before the user's code.
    """
    start = max(text.address, int(starts[min(public)]) - _LARGEST_RUNTIME)
    sites, destinations = processor.branches(text.read(start, code.stop), start)
    is_call = np.isin(destinations, starts)
    callers = np.searchsorted(starts, sites[is_call], side="right") - 1
    callees = np.searchsorted(starts, destinations[is_call])
    helpers = set(callees[np.isin(callers, list(public))].tolist()) - public
    while True:
        private = [place for place in helpers if int(starts[place]) in code]
        is_inside = (starts[callers] >= code.start) & (starts[callers] < code.stop)
        proved = np.intersect1d(callees[is_inside], callers[np.isin(callees, private)])
        first = int(starts[proved].min(initial=code.start))
        if first == code.start:
            return first
        code = range(first, code.stop)


def _launchers(
    processor: Processor, text: Region, code: range, public: Mapping[int, str], starts: Numbers
) -> dict[int, str]:
    """Each is the runtime's one tiny function that branches to its public function."""
    sites, destinations = processor.branches(text.read(code.start, code.stop), code.start)
    addresses = {name: int(starts[place]) for place, name in public.items()}
    found = {}
    for launcher, name in LAUNCHERS.items():
        if name not in addresses:
            continue
        places = np.searchsorted(starts, sites[destinations == addresses[name]], side="right") - 1
        tiny = places[starts[places + 1] - starts[places] <= _LARGEST_LAUNCHER]
        if len(tiny) == 1 and int(tiny[0]) not in public:
            found[int(tiny[0])] = launcher
    return found


def _table_rows(
    facts: Facts, regions: Sequence[Region], texts: Mapping[int, str], *, public_names: Set[str]
) -> list[Hit]:
    """The pointers in the runtime's table of functions, and in its table of errors."""
    api_names = {address for address, text in texts.items() if text.startswith(_API_PREFIX)}
    function_tables = []
    error_tables = []
    for table in _tables(set(find_pointers(facts, regions, api_names, {}))):
        counts = Counter(texts[row.target] for row in table)
        # A repeated name at either end may be a pointer of the user's, next to the table.
        once = [place for place, row in enumerate(table) if counts[texts[row.target]] == 1]
        rows = table[min(once, default=0) : max(once, default=-1) + 1]
        if all(name.startswith(_ERROR_NAMES) for name in counts):
            error_tables.append(rows)
        elif len(public_names & counts.keys()) > len(public_names) / 2:
            function_tables.append(rows)
    own_rows = []
    for tables in (function_tables, error_tables):
        if len(tables) == 1:  # of two, either may be the user's
            own_rows += tables[0]
    return own_rows


def _tables(pointers: Set[Hit]) -> list[list[Hit]]:
    tables: list[list[Hit]] = []
    for pointer in sorted(pointers):
        if not tables or not _is_next_row(pointer.site - tables[-1][-1].site):
            tables.append([])
        tables[-1].append(pointer)
    return [table for table in tables if len(table) >= _FEWEST_TABLE_ROWS]


def _is_next_row(step: int) -> bool:
    return step <= _LONGEST_TABLE_STEP and step % _TABLE_ROW_SIZE == 0
