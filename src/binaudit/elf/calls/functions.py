"""The functions that a file defines, by the names that their source gave them."""

import re
from collections.abc import Iterator

from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.patterns import PatternSet

_CLONE_SUFFIX = re.compile(r"(?:\.(?:cold|part|isra|constprop|localalias|lto_priv|llvm|\d+))+$")


def source_name(name: str) -> str:
    """Compilers split and clone a function as `f.cold` or `f.isra.0`; each is still `f`."""
    return _CLONE_SUFFIX.sub("", name)


def defined_functions(facts: Facts, wanted: PatternSet) -> Iterator[Symbol]:
    sections = facts.headers.sections
    for symbol in facts.named_symbols(wanted.fragments):
        in_code = (
            symbol.type == "notype"
            and symbol.section < len(sections)
            and sections[symbol.section].executable
        )
        if (
            symbol.section
            and (symbol.type in ("func", "ifunc") or in_code)
            and symbol.name[0] != "$"
        ):
            named = symbol._replace(name=source_name(symbol.name))
            if wanted.matches(named.as_item()):
                yield named
