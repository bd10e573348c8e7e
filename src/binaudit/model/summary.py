"""The few facts about a file that leave its worker, for the checks of a whole bundle."""

from dataclasses import dataclass
from typing import Literal, get_args

from binaudit.names.c_libraries import CLibrary

Kind = Literal["library", "executable", "static-executable", "object", "debug", "device", "core"]

ALL_KINDS: frozenset[Kind] = frozenset(get_args(Kind))
LOADED_KINDS: frozenset[Kind] = frozenset(("library", "executable", "static-executable"))
CODE_KINDS: frozenset[Kind] = LOADED_KINDS | {"object"}


@dataclass(frozen=True, kw_only=True)
class OpenedLibrary:
    """A library that a file may pass to dlopen."""

    names: tuple[str, ...]  # alternatives, best first; one is enough
    source: str  # for the reader: how the file holds the name


@dataclass(frozen=True, kw_only=True)
class Summary:
    kind: Kind
    machine: str
    bits: int = 64
    soname: str | None = None
    needed: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()  # DT_FILTER loads a library as DT_NEEDED does
    auxiliaries: tuple[str, ...] = ()  # so does DT_AUXILIARY, if it is there
    opened: tuple[OpenedLibrary, ...] = ()  # filled in only by whoever wants them loaded
    rpath: str | None = None
    runpath: str | None = None
    interpreter: str | None = None
    skips_default_paths: bool = False  # DF_1_NODEFLIB
    refuses_dlopen: bool = False  # DF_1_NOOPEN
    is_only_a_program: bool = False  # ET_EXEC or DF_1_PIE
    foreign_header: str | None = None  # why glibc refuses its header in a library
    float_abi: Literal["hard", "soft"] | None = None  # on 32-bit Arm
    libc: CLibrary | None = None
    default_directories: tuple[str, ...] = ()  # of glibc's loader: those that it searches last
    glibc_release: str | None = None  # only of glibc itself and its loader
