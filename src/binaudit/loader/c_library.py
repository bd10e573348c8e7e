"""What the machine's own C library defines, for imports that do not name it by a version."""

from functools import cache
from pathlib import Path


@cache
def symbols_of_libc(*, is_musl: bool) -> frozenset[str]:
    """Those of musl 1.2.3, or of libc.so.6 since 2.17. See scripts/generate_libc_symbols.py."""
    name = "musl_symbols.txt" if is_musl else "glibc_symbols.txt"
    return frozenset(Path(__file__).with_name(name).read_text().split())
