"""Calls to imported functions that are handed a buffer on the stack."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from binaudit.code.addresses import HIGHEST_ADDRESS
from binaudit.code.calls.references import ReferenceSearch
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.processors.stack import Call, calls_in
from binaudit.code.unwind import Functions
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol

# These bound the time. Unprotected code shows itself long before.
_MOST_CALLS = 1000
_LONGEST_FUNCTION = 1 << 14


def calls_with_stack_buffers(facts: Facts, imports: Sequence[Symbol]) -> Iterator[tuple[str, Call]]:
    """Each with the name of the function that is called. There may be more."""
    is_in_reach = all(load.address < HIGHEST_ADDRESS for load in facts.headers.loads)
    if facts.machine not in PROCESSORS or not is_in_reach:
        return
    functions = Functions(facts.headers)

    @cache
    def calls_of(function: range) -> list[Call]:
        code = facts.headers.at(function.start, "a function").peek(0, len(function))
        return list(calls_in(PROCESSORS[facts.machine].convention, code, function.start))

    names = {-symbol.number: symbol.name for symbol in imports}
    references = ReferenceSearch(facts).find(names.keys(), {-target: target for target in names})
    for reference in islice((one for one in references if one.in_code), _MOST_CALLS):
        function = functions.holding(reference.site)
        if function is None or len(function) > _LONGEST_FUNCTION:
            continue
        for call in calls_of(function):
            if reference.site in call.place and "stack" in call.arguments:
                yield names[reference.target], call
