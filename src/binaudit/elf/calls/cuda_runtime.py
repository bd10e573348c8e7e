"""The CUDA runtime, when it is linked statically.

It holds the name of every function of the CUDA API as a string, whichever ones the program calls.
"""

import re

from binaudit.elf.facts import Facts

_PRIVATE_PREFIX = "libcudart_static_"
_RUNTIME_SYMBOL = re.compile(rf"{_PRIVATE_PREFIX}|cuda[A-Z]|__cuda")


def has_static_runtime(facts: Facts) -> bool:
    return facts.static_symbols.mentions(_PRIVATE_PREFIX)


def belongs_to_runtime(symbol_name: str) -> bool:
    return _RUNTIME_SYMBOL.match(symbol_name) is not None
