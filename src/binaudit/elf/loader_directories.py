"""What was compiled into glibc: its release, and the directories that its loader searches."""

import re
from itertools import groupby

from binaudit.elf.printable import strings_near
from binaudit.elf.tables.headers import Headers
from binaudit.names.c_libraries import is_glibc_loader

_LARGEST_LOADER = 4 << 20
# What lies before the list may happen to be printable, so only the end of a string counts.
_DIRECTORY = re.compile(rb"/[\w.+/@-]*/\Z")
_LONGEST_DIRECTORY = 255
_BANNER = re.compile(r" release version (\d+\.\d+)")  # the loader has one since 2.33


def glibc_release(headers: Headers, soname: str) -> str | None:
    if soname != "libc.so.6" and not is_glibc_loader(soname):
        return None
    texts = (item.name for item in strings_near(headers, [b" release version "]))
    return next((found[1] for found in map(_BANNER.search, texts) if found), None)


def built_in_directories(headers: Headers) -> tuple[str, ...]:
    """They are adjacent strings that start and end with a slash. Empty if there are none."""
    strings = headers.window.peek(0, _LARGEST_LOADER).split(b"\0")
    longest: list[str] = []
    for is_directory, group in groupby(map(_directory_in, strings), key=bool):
        run = list(group)
        if is_directory and len(run) > len(longest) and any("/lib" in one for one in run):
            longest = run
    return tuple(longest)


def _directory_in(string: bytes) -> str:
    if not string.endswith(b"/"):
        return ""
    match = _DIRECTORY.search(string[-_LONGEST_DIRECTORY:])
    return match[0].decode().rstrip("/") if match else ""
