"""Signs that a symbol table is there, but was thinned by `strip -x`, `--strip-unneeded` or `ld -x`."""

from collections import defaultdict

from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.symbols import Symbol, SymbolTable

# Static functions of the start-up objects of gcc and clang, which are in every ordinary link.
_START_UP_LOCALS = ("frame_dummy", "__do_init")
_BATCH = 64


def lost_its_locals(headers: Headers, table: SymbolTable) -> bool:
    """For a linked file. The linker makes locals of its own, so only those from a source file are evidence."""
    count = min(headers.sections_of("SYMTAB")[0].info, len(table))
    has_file = has_local = False
    for start in range(0, count, _BATCH):
        for symbol in table.pick(range(start, min(start + _BATCH, count))):
            if symbol.name in _START_UP_LOCALS:  # `strip -g` keeps these, and drops the file names
                return False
            has_file = has_file or (symbol.type == "file" and bool(symbol.name))
            has_local = has_local or _is_named(symbol)
        if has_file and has_local:
            return False
    # A bare static program may never have had a local.
    return (
        not has_file
        or headers.segment("DYNAMIC") is not None
        or headers.section(".init_array") is not None
    )


def has_unnamed_code(headers: Headers, table: SymbolTable) -> bool:
    """For an object file: code, beyond padding, that no symbol accounts for."""
    by_section = defaultdict(list)
    for symbol in filter(_is_named, table):
        by_section[symbol.section].append((symbol.value, symbol.size))
    for index, section in enumerate(headers.sections[:0xFF00]):
        if section.executable and section.size:
            covered, align = 0, max(1, section.align)
            spans = sorted(by_section[index])
            for (start, size), (following, _) in zip(
                spans, [*spans[1:], (section.size, 0)], strict=False
            ):
                if start > -(-covered // align) * align:
                    return True
                covered = max(
                    covered, start + size if size else following
                )  # a bare label has no size
            if section.size > -(-covered // align) * align:
                return True
    return False


def _is_named(symbol: Symbol) -> bool:
    return bool(symbol.name) and symbol.type not in ("file", "section") and symbol.name[0] != "$"
