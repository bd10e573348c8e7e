"""The table of what the vendors' libraries open at run time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from binaudit.elf.facts import Facts
from binaudit.io.tables import table
from binaudit.names.libraries import library_stem, version_after_so


@dataclass(frozen=True, kw_only=True)
class Row:
    """together.yaml explains the fields."""

    library: str
    source: str
    major: int | None = None
    opens: Sequence[str] = ()
    may_open: Sequence[str] = ()
    same_major: bool = False
    holds_names: bool = False
    own_copy: bool = False
    kernels: str = ""
    no_kernels_for: Sequence[str] = ()
    optional_for: str | None = None

    def supports(self, gpu: str) -> bool:
        return not any(fnmatchcase(gpu.partition(":")[0], card) for card in self.no_kernels_for)

    def file_name(self, stem: str, soname: str, facts: Facts) -> str:
        """A glob for the name by which this row's library opens another."""
        strings = facts.headers.section(".rodata")
        if self.holds_names and strings and strings.in_file:
            name = re.escape(stem.encode()) + rb"\.so(\.\d+)+(?=\0)"
            if held := re.search(name, facts.headers.contents(strings).read_all()):
                return held[0].decode()
        major = version_after_so(soname)[:1]
        return f"{stem}.so.{major[0]}*" if self.same_major and major else f"{stem}.so*"


def row_for(toolkit: str, soname: str) -> Row | None:
    stem = library_stem(soname)
    rows = (Row(**row) for row in table("gpu/together.yaml")[toolkit] if row["library"] == stem)
    return next((row for row in rows if row.major in (None, *version_after_so(soname)[:1])), None)
