"""Calls that hand an imported function a stack buffer, with a protection missing."""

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

# Start-up code and the compiler's own copies hand these a stack address, whatever the flags.
_TAKE_NO_BUFFER = ("__libc_start_main", "__libc_init", "memcpy", "memmove", "memset")
# They take no size, so a fortified build checks each call that writes to a buffer of known size.
_UNBOUNDED = ("sprintf", "vsprintf", "strcat", "strcpy", "stpcpy", "wcscat", "wcscpy", "gets")


def call_that_needs_a_canary(facts: Facts) -> str | None:
    callees = [symbol for symbol in facts.imports if symbol.name not in _TAKE_NO_BUFFER]
    return next((_told(name, call) for name, call in _calls(facts, callees) if call.returns), None)


def call_that_needs_fortifying(facts: Facts) -> str | None:
    for name, call in _calls(facts, [one for one in facts.imports if one.name in _UNBOUNDED]):
        target, source, _ = call.arguments
        may_be_proven_safe = name.endswith("cpy") and source != "outside"  # as a literal is
        if target == "stack" and call.has_fixed_frame and not may_be_proven_safe:
            return _told(name, call)
    return None


def _told(name: str, call: Call) -> str:
    return f"the code at {call.place.start:#x} hands a buffer on the stack to {name}"


def _calls(facts: Facts, imports: Sequence[Symbol]) -> Iterator[tuple[str, Call]]:
    """Those with a stack address, each with the name that is called. There may be more."""
    is_in_reach = all(load.address < HIGHEST_ADDRESS for load in facts.headers.loads)
    if not imports or facts.kind == "object" or facts.machine not in PROCESSORS or not is_in_reach:
        return
    functions = Functions(facts.headers)

    @cache
    def calls_of(function: range) -> list[Call]:
        code = facts.headers.at(function.start, "a function").peek(0, len(function))
        return list(calls_in(facts.machine, code, function.start))

    names = {-symbol.number: symbol.name for symbol in imports}
    references = ReferenceSearch(facts).find(names.keys(), {-target: target for target in names})
    for reference in islice((one for one in references if one.in_code), _MOST_CALLS):
        function = functions.holding(reference.site)
        if function is None or len(function) > _LONGEST_FUNCTION:
            continue
        for call in calls_of(function):
            if reference.site in call.place and "stack" in call.arguments:
                yield names[reference.target], call
