"""Signs that a symbol table was thinned by `strip -x`, `strip --strip-unneeded` or `ld -x`."""

from collections import defaultdict

from elftools.elf.constants import SHN_INDICES

from binaudit.elf.tables.headers import Section
from binaudit.elf.tables.records import round_up
from binaudit.elf.tables.symbols import Symbol, SymbolTable

# Static functions of the start-up objects of gcc and clang, which are in every ordinary link.
_START_UP_LOCALS = ("frame_dummy", "__do_init")


def is_thinned(table: SymbolTable) -> bool:
    """For a linked file. The linker adds locals of its own, so only a source file's count."""
    if len(table) < 2:  # a whole table has the null symbol, and at least one more
        return True
    headers = table.headers
    local_count = min(headers.sections_of("SYMTAB")[0].info, len(table))
    has_file = has_local = False
    for symbol in table.each(range(local_count)):
        if symbol.name in _START_UP_LOCALS:  # `strip -g` keeps these, and drops the file names
            return False
        if symbol.type == "file" and symbol.name:
            has_file = True
        if _names_code_or_data(symbol):
            has_local = True
        if has_file and has_local:
            return False
    if not has_file:
        return True
    # A static program without start-up objects may never have had a local.
    return headers.segment("DYNAMIC") is not None or headers.section(".init_array") is not None


def has_unnamed_code(table: SymbolTable) -> bool:
    """For an object file: code, beyond padding, that no symbol accounts for."""
    by_section = defaultdict(list)
    for symbol in filter(_names_code_or_data, table):
        by_section[symbol.section].append(symbol)
    # A symbol's own field cannot name a section beyond these.
    sections = table.headers.sections[: SHN_INDICES.SHN_LORESERVE]
    for index, section in enumerate(sections):
        if section.executable and section.size and not _is_covered(section, by_section[index]):
            return True
    return False


def _is_covered(section: Section, symbols: list[Symbol]) -> bool:
    alignment = max(1, section.align)
    symbols = sorted(symbols, key=lambda symbol: (symbol.value, symbol.size))
    next_starts = [symbol.value for symbol in symbols[1:]] + [section.size]
    covered = 0
    for symbol, next_start in zip(symbols, next_starts, strict=False):
        if symbol.value > round_up(covered, alignment):
            return False
        # A bare label has no size, and stands for everything up to the next symbol.
        end = symbol.value + symbol.size if symbol.size else next_start
        covered = max(covered, end)
    return section.size <= round_up(covered, alignment)


def _names_code_or_data(symbol: Symbol) -> bool:
    if not symbol.name or symbol.type in ("file", "section"):
        return False
    return not symbol.name.startswith("$")  # Arm marks where code and data begin with `$x` and `$d`
