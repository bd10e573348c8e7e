"""The operating systems that a path names, in a package with builds for several."""

import re

_WORDS = {
    "linux": r"linux(?:musl)?|manylinux|musllinux|alpine|musl|glibc",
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


def systems_named_in(path: str) -> set[str]:
    """`native/Linux-Android/x86/liba.so` names only Android."""
    found = {
        system
        for system, words in _WORDS.items()
        if re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", path)
    }
    if found & {"android", "openharmony"}:
        found.discard("linux")
    return found
