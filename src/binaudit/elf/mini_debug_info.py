"""MiniDebugInfo: a small ELF file of function names, compressed into `.gnu_debugdata`."""

from binaudit.elf.compressed import inflated_file
from binaudit.elf.guard.headers import read_headers
from binaudit.elf.recovered import RecoveredNames, function_at
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.symbols import static_table
from binaudit.errors import InputError

_SECTION = ".gnu_debugdata"


def read_mini_debug_info(headers: Headers) -> RecoveredNames | None:
    """It is never complete: its maker chooses the names, and usually keeps no variable's."""
    section = headers.section(_SECTION)
    if section is None:
        return None
    try:
        with inflated_file(headers.contents(section), "xz") as window:
            table = static_table(read_headers(window))
            symbols = table.defined_of_type("func") + table.defined_of_type("ifunc")
    except InputError as error:
        raise InputError(f"section {_SECTION} cannot be read: {error}") from None
    functions = []
    for symbol in symbols:
        # The embedded file numbers its sections in its own way.
        placed = function_at(headers, name=symbol.name, address=symbol.value, size=symbol.size)
        functions.append(symbol._replace(section=placed.section))
    return RecoveredNames(origin="MiniDebugInfo", functions=functions)
