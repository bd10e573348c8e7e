"""Function names that the compiler split into pieces, as it does for a short `std::string`."""

import re
from collections.abc import Iterator

from binaudit.code.literals import SplitLiteral, split_literals
from binaudit.elf.facts import Facts
from binaudit.names.encoding import encode
from binaudit.patterns import PatternSet

_NAME = re.compile(r"\w+")
_LOOKUP_FUNCTION = re.compile(r"dlv?sym$|cuGetProcAddress|cudaGetDriverEntryPoint")
_ANY_TEXT = b""


def split_names(facts: Facts, wanted: PatternSet) -> Iterator[SplitLiteral]:
    fragments = {encode(text) for text in wanted.fragments or wanted.known_fragments}
    if wanted.fragments is None and _imports_a_lookup(facts):
        # To follow every literal is slow, so it is kept for the files that look names up.
        fragments = {_ANY_TEXT}
    if not fragments:
        return
    for literal in split_literals(facts, fragments):
        if _NAME.fullmatch(literal.text) and wanted.matches_name(literal.text):
            yield literal


def _imports_a_lookup(facts: Facts) -> bool:
    return any(_LOOKUP_FUNCTION.match(symbol.name) for symbol in facts.imports)
