"""Prints src/binaudit/loader/glibc_only.txt: the symbols that glibc exports and no musl does.

Run it on x86-64 Debian with the package musl installed.
"""

import textwrap
from pathlib import Path

from elftools.elf.elffile import ELFFile

GLIBC = Path("/lib/x86_64-linux-gnu")
MUSL = Path("/usr/lib/x86_64-linux-musl/libc.so")
# Exported by a musl after 1.2.3, by Alpine's, or on another machine.
IN_OTHER_MUSL = {
    "__fentry__",
    "__getauxval",
    "_mcount",
    "mcount",
    "preadv2",
    "pwritev2",
    "renameat2",
    "statx",
}
# These came after glibc 2.36. Its headers turn strtol and sscanf into them.
IN_LATER_GLIBC = {
    f"__isoc23_{name}"
    for name in ("strtol", "strtoll", "strtoul", "strtoull", "strtoimax", "strtoumax", "sscanf")
}


def exports(path):
    with path.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {each.name for each in symbols if isinstance(each["st_shndx"], int)}


def main():
    names = set(IN_LATER_GLIBC)
    for library in ("libc.so.6", "libm.so.6", "libresolv.so.2"):
        names |= exports(GLIBC / library)
    print(textwrap.fill(" ".join(sorted(names - exports(MUSL) - IN_OTHER_MUSL)), 100))


if __name__ == "__main__":
    main()
