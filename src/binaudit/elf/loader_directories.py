"""The directories that were compiled into glibc's loader, which differ between distributions."""

import re
from itertools import groupby

from binaudit.elf.tables.headers import Headers

_LARGEST_LOADER = 4 << 20
# What lies before the list may happen to be printable, so only the end of a string counts.
_DIRECTORY = re.compile(rb"/[\w.+/@-]*/\Z")
_LONGEST_DIRECTORY = 255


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
