"""The functions that a file defines, by the names that their source gave them."""

import re
from collections.abc import Iterator, Sequence

from binaudit.code.names import named_symbols
from binaudit.elf.facts import Facts
from binaudit.elf.tables.headers import Section
from binaudit.elf.tables.symbols import Symbol
from binaudit.patterns import PatternSet

GO_ABI_SUFFIX = ".abi0"  # the symbol table has it after the name of an assembly function
_CLONE_SUFFIX = re.compile(r"(?:\.(?:cold|part|isra|constprop|localalias|lto_priv|llvm|\d+))+$")
_MAPPING_SYMBOL_PREFIX = "$"  # as in `$x` and `$d`, which only mark code and data


def source_name(name: str) -> str:
    """Compilers split and clone a function as `f.cold` or `f.isra.0`; each is still `f`."""
    return _CLONE_SUFFIX.sub("", name)


def defined_functions(facts: Facts, wanted: PatternSet) -> Iterator[Symbol]:
    for symbol in named_symbols(facts, wanted.fragments):
        # A debug file numbers the sections in its own way.
        holder = facts.static_symbols.headers if symbol.origin else facts.headers
        if not _defines_function(symbol, holder.sections):
            continue
        function = symbol._replace(name=source_name(symbol.name))
        if wanted.matches(function.as_item()):
            yield function
        elif function != symbol and facts.toolchain.is_go and wanted.matches(symbol.as_item()):
            yield symbol  # `main.part` is no clone of `main`
        elif symbol.name.endswith(GO_ABI_SUFFIX) and facts.toolchain.is_go:
            function = symbol._replace(name=symbol.name.removesuffix(GO_ABI_SUFFIX))
            if wanted.matches(function.as_item()):
                yield function


def _defines_function(symbol: Symbol, sections: Sequence[Section]) -> bool:
    if not symbol.section or symbol.name.startswith(_MAPPING_SYMBOL_PREFIX):
        return False
    if symbol.type == "notype":  # assembly code often gives its functions no type
        return symbol.section < len(sections) and sections[symbol.section].executable
    return symbol.type in ("func", "ifunc")
