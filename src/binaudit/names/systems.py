"""The operating systems that a path names, in a package with builds for several."""

import re

_WORDS = {
    "linux": r"linux(?:musl|glibc)?|manylinux|musllinux|alpine",
    "android": r"android(?:eabi)?",
    "macos": r"darwin|mac|macos|macosx|osx|ios|apple",
    "windows": r"win|windows|mingw|msvc|cygwin",
    "freebsd": r"k?freebsd",
    "dragonfly": r"dragonfly(?:bsd)?",
    "netbsd": r"netbsd",
    "openbsd": r"openbsd",
    "solaris": r"solaris|sunos|illumos",
    "aix": r"aix",
    "zos": r"zos",
    "hpux": r"hp-?ux",
    "openharmony": r"openharmony|ohos",
}
# Tools also write these into the names of other systems' builds.
_C_LIBRARIES = r"musl|glibc"


def systems_named_in(path: str) -> set[str]:
    """`native/Linux-Android/x86/liba.so` names only Android."""
    found = {system for system, words in _WORDS.items() if _mentions(path, words)}
    if not found and _mentions(path, _C_LIBRARIES):
        return {"linux"}
    if found & {"android", "openharmony"}:
        found.discard("linux")
    return found


def _mentions(path: str, words: str) -> bool:
    return re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", path) is not None
