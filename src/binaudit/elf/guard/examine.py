"""The guard's whole examination of one file."""

from dataclasses import dataclass

from binaudit.elf.guard.dynamic import read_dynamic
from binaudit.elf.guard.headers import read_headers
from binaudit.elf.guard.symbol_count import count_dynamic_symbols
from binaudit.elf.kinds import unloaded_kind
from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.headers import Headers
from binaudit.io.file_slice import FileSlice


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What LIEF must return."""

    headers: Headers
    dynamic: Dynamic
    symbol_count: int  # of the dynamic symbols


def examine(file: FileSlice) -> Expected:
    """Raises InputError for damage."""
    headers = read_headers(file)
    dynamic = Dynamic(headers) if unloaded_kind(headers) else read_dynamic(headers)
    count = count_dynamic_symbols(dynamic) if Tag.SYMTAB in dynamic else 0
    return Expected(headers=headers, dynamic=dynamic, symbol_count=count)
