"""The platform that a path claims for a file, in a package with builds for several.

`systems_named_in` finds any mention of a system. A claim is held against the file, so it is read
strictly: `com/arm/libx86.so` makes none.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from binaudit.names.c_libraries import CLibrary
from binaudit.names.systems import systems_named_in

_MACHINE_WORDS = {
    "x86_64": "x8664 amd64 x64",
    "i686": "x86 x8632 i386 i486 i586 i686 ia32 386",
    "aarch64": "aarch64 arm64 armv8",
    "armv7l": "arm arm32 aarch32 armhf armel armeabi armv5 armv6 armv6l armv7 armv7a armv7l armv8",
    "ppc64le": "ppc64le ppc64el ppcle64 powerpc64le ppc64",  # Node.js and old JVMs say ppc64
    "ppc64": "ppc64 powerpc64",
    "ppc": "ppc ppc32 powerpc",
    "s390x": "s390x s39064",
    "s390": "s390 s39032",
    "riscv64": "riscv64 riscv64gc",
    "loongarch64": "loongarch64 loong64",
    "mips64el": "mips64el mips64le mips64",
    "mips64": "mips64",
    "mipsel": "mipsel mipsle mips64",  # it names the processor, and many run 32-bit programs
    "mips": "mips64",
    "sparc64": "sparc64 sparcv9",
}
_C_LIBRARY_WORDS: dict[CLibrary, str] = {
    "musl": r"(?:linux)?musl(?:eabi(?:hf)?|libc|linux)?|alpine",
    "glibc": r"glibc|gnu(?:eabi(?:hf)?)?",
}
# As in `x86-64` and `aarch_64`.
_SPLIT_MACHINE = re.compile(r"(x86|aarch|arm|ppc|ppcle|s390|riscv|loongarch)[-_/](32|64)")
_WORD = re.compile(r"[a-z0-9]+")
_FILLER = re.compile(r"(?:v|abi)?\d+a?|unknown|pc|lib|bin|so|node|napi|release")
# On its own, each of these may as well be a company or a subject.
_AMBIGUOUS = frozenset(("arm", "x86", "386", "ppc", "s390", "android", "apple", "mac", "win"))
_BITS = {"linux32": 32, "linux64": 64}


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What it leaves empty, the path does not say."""

    systems: frozenset[str] = frozenset()
    machines: frozenset[str] = frozenset()  # any one of them
    bits: int | None = None
    libc: CLibrary | None = None


def claim_of(path: str) -> Claim:
    """A path that ends in a slash is a directory's."""
    *directories, name = _steps(path)
    ending = list(takewhile(_is_about_platform, reversed(name)))
    words = _words_of_directories(directories)
    is_library = "so" in ending or "node" in ending  # `qemu-aarch64` is no build for that machine
    if _is_whole_platform([word for word in ending if not _c_library(word) or "linux" in word]):
        words = ending
    elif is_library and not _machines(words):
        words += [word for word in ending if _machines([word]) or word in _BITS]
    if not _is_whole_platform(words):
        words = [word for word in words if word not in _AMBIGUOUS]
    # The innermost mention counts: `linux-x64-gnu/a.musl.node` is for musl.
    c_libraries = filter(None, map(_c_library, (*ending, *reversed(words))))
    return Claim(
        systems=_systems(words),
        machines=_machines(words),
        bits=next((_BITS[word] for word in words if word in _BITS), None),
        libc=next(c_libraries, None),
    )


def without_platform(path: str) -> tuple[str, ...]:
    """What the paths of one file's builds for several platforms have in common."""
    words = (word for step in _steps(path) for word in step)
    return tuple(word for word in words if not _names_platform(word))


def mentions_musl(name: str) -> bool:
    return "musl" in map(_c_library, _WORD.findall(name.lower()))


def _steps(path: str) -> list[list[str]]:
    joined = _SPLIT_MACHINE.sub(r"\1\2", path.lower())
    return [_WORD.findall(step) for step in joined.split("/")]


def _words_of_directories(directories: list[list[str]]) -> list[str]:
    """Of the innermost directories in a row that name a platform.

    Half of one, such as `aarch64`, counts only right above the file.
    """
    rows: list[list[str]] = [[]]
    for words in reversed(directories):
        if all(map(_is_about_platform, words)) or _is_whole_platform(words):
            rows[-1] = words + rows[-1]
            if _is_whole_platform(rows[-1]):
                break
        else:
            rows.append([])
    return rows[-1] if _is_whole_platform(rows[-1]) else rows[0]


def _is_whole_platform(words: list[str]) -> bool:
    return bool(_systems(words)) and bool(_machines(words) or _BITS.keys() & words)


def _is_about_platform(word: str) -> bool:
    return _names_platform(word) or _FILLER.fullmatch(word) is not None


def _names_platform(word: str) -> bool:
    return bool(_machines([word]) or _systems([word]) or _c_library(word))


def _systems(words: list[str]) -> frozenset[str]:
    return frozenset(systems_named_in("/".join(words)))


def _machines(words: list[str]) -> frozenset[str]:
    spellings = _MACHINE_WORDS.items()
    return frozenset(machine for machine, known in spellings if set(known.split()) & set(words))


def _c_library(word: str) -> CLibrary | None:
    spellings = _C_LIBRARY_WORDS.items()
    return next((libc for libc, known in spellings if re.fullmatch(known, word)), None)
