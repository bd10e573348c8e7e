"""Which C library a name belongs to."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

CLibrary = Literal["glibc", "musl"]

_GLIBC_LOADERS = ("ld-linux", "ld64.so.", "ld.so.1")
_MUSL_LOADER = "ld-musl-"
_MUSL_OF_ALPINE = "libc.musl-"
_ANSWERED_BY_MUSL = ("libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet.")


def c_library_of(interpreter: str | None, needed: Iterable[str]) -> CLibrary | None:
    """The one that a file was linked with. Android's is also `libc.so`, and counts as musl."""
    names = [(interpreter or "").rpartition("/")[2], *needed]
    if any(map(is_musl_itself, names)):
        return "musl"
    if any(name.startswith("libc.so.6") or is_glibc_loader(name) for name in names):
        return "glibc"
    return None


def is_loader(name: str) -> bool:
    """Whether this is the name of the dynamic loader itself."""
    return name.startswith((*_GLIBC_LOADERS, _MUSL_LOADER))


def is_glibc_loader(name: str) -> bool:
    return name.startswith(_GLIBC_LOADERS)


def is_musl_loader(path: str) -> bool:
    return path.rpartition("/")[2].startswith(_MUSL_LOADER)


def is_surely_musl(name: str) -> bool:
    return name.startswith((_MUSL_LOADER, _MUSL_OF_ALPINE))


def is_musl_itself(name: str) -> bool:
    return name == "libc.so" or is_surely_musl(name)


def is_part_of_musl(name: str) -> bool:
    """musl's loader is also its C library, and answers to these names without a search."""
    return name.startswith((*_ANSWERED_BY_MUSL, _MUSL_LOADER))


def is_another_libc(name: str) -> bool:
    """Whether this is how musl or Android, and not glibc, names a part of the C library."""
    return name in ("libc.so", "libm.so", "libdl.so") or name.startswith(_MUSL_OF_ALPINE)


@cache
def runtime_symbols() -> frozenset[str]:
    """What glibc and libgcc export. Written by scripts/generate_runtime_symbols.py."""
    return frozenset(Path(__file__).with_name("runtime_symbols.txt").read_text().split())
