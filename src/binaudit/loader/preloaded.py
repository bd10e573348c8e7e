"""The libraries that a host program opens before it opens the root of a process."""

import posixpath
from collections import defaultdict

from binaudit.inputs.model import Binary
from binaudit.loader.layout import Layout
from binaudit.patterns import PatternSet


class Preloaded:
    """A library that was opened by its path meets a later need only through its SONAME."""

    def __init__(self, layout: Layout, patterns: PatternSet) -> None:
        self._layout = layout
        self._copies: dict[str, list[Binary]] = defaultdict(list)
        for binary in (*layout.bundle.binaries, *layout.companion_binaries):
            summary = layout.summaries.get(binary)
            if summary is None or summary.kind != "library" or not summary.soname:
                continue
            if patterns.matches_name(summary.soname) and _can_be_opened(binary):
                self._copies[summary.soname].append(binary)

    def before(self, root: Binary) -> list[Binary]:
        """One copy of each: the nearest, since a bundle may hold two Java runtimes."""
        summaries = self._layout.summaries
        summary = summaries[root]
        if summary.kind != "library":  # a program's needs are met before any of its code runs
            return []
        found = []
        for soname, copies in self._copies.items():
            usable = [one for one in copies if summaries[one].machine == summary.machine]
            if usable and soname != summary.soname:
                found.append(max(usable, key=lambda copy: self._nearness(copy, root)))
        return found

    def _nearness(self, one: Binary, other: Binary) -> int:
        places = [self._layout.place(binary.names[0]) for binary in (one, other)]
        return len(posixpath.commonpath(places))


def _can_be_opened(binary: Binary) -> bool:
    return any(entry.is_installed and not entry.is_compressed for entry in binary.names)
