"""Every name that a file's symbols have, with those that only its code gives away."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from binaudit.code.cuda_runtime import has_stripped_runtime
from binaudit.elf.facts import Facts, per_file
from binaudit.elf.recovered import RecoveredNames
from binaudit.elf.tables.symbols import Symbol

if TYPE_CHECKING:
    from binaudit.code.stripped_runtime import StrippedRuntime


@per_file
def stripped_runtime(facts: Facts) -> "StrippedRuntime | None":
    """The static CUDA runtime of a stripped file. None also if it is not recognised."""
    if not has_stripped_runtime(facts):
        return None
    from binaudit.code.stripped_runtime import recognise  # it brings numpy and capstone

    return recognise(facts)


def recovered_names(facts: Facts) -> Iterator[RecoveredNames]:
    yield from facts.recovered_names
    if runtime := stripped_runtime(facts):
        yield RecoveredNames(origin="the CUDA runtime's own strings", functions=runtime.functions)


def named_symbols(facts: Facts, fragments: set[str] | None = None) -> Iterator[Symbol]:
    """Both tables, without file and section names, and the names that were recovered.

    With `fragments`, symbols that hold none of them may be left out.
    """
    for table in (facts.dynamic_symbols, facts.static_symbols):
        for symbol in table.holding(fragments):
            if symbol.name and symbol.type not in ("file", "section"):
                yield symbol
    for recovered in recovered_names(facts):
        yield from recovered.holding(fragments)
