"""Names of functions that the symbol tables have lost, but that the file holds elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.symbols import ABSOLUTE, Symbol


@dataclass(frozen=True, kw_only=True)
class RecoveredNames:
    """What one source knows."""

    origin: str  # it completes "named by ..." in a finding
    functions: Sequence[Symbol]
    has_every_function: bool = False  # whether only the names of variables may be missing

    def holding(self, fragments: set[str] | None) -> Iterator[Symbol]:
        for symbol in self.functions:
            if fragments is None or any(fragment in symbol.name for fragment in fragments):
                yield symbol._replace(origin=self.origin)


def function_at(headers: Headers, *, name: str, address: int, size: int) -> Symbol:
    """For a source that has no symbols of its own. With a size of 0, it owns no code."""
    numbers = (number for number, found in enumerate(headers.sections) if found.holds(address))
    return Symbol(
        name=name,
        version="",
        library="",
        binding="local",
        type="func",
        visible=True,
        section=next(numbers, ABSOLUTE),
        value=address,
        size=size,
        number=0,
    )
