"""Writes glibc_symbols.txt and musl_symbols.txt in src/binaudit/loader.

Run it on x86-64 Debian 12 with the package musl installed.
"""

import re
import textwrap
from pathlib import Path

from elftools.elf.elffile import ELFFile

GLIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
MUSL = Path("/usr/lib/x86_64-linux-musl/libc.so")
OUT = Path(__file__).parents[1] / "src/binaudit/loader"
LAST_GLIBC_MINOR = 17
OF_GLIBC_LOADER = {"__tls_get_addr"}  # libc.so.6 needs the loader
OF_X86 = re.compile(r"(__)?arch_prctl|ioperm|iopl|modify_ldt")


def definitions(elf):
    for number, symbol in enumerate(elf.get_section_by_name(".dynsym").iter_symbols()):
        if isinstance(symbol["st_shndx"], int) and not OF_X86.fullmatch(symbol.name):
            yield number, symbol.name


def of_old_glibc(elf):
    """Those with an old default version. A hidden version has a high bit, and so matches none."""
    old = set()
    for version, names in elf.get_section_by_name(".gnu.version_d").iter_versions():
        match = re.match(r"GLIBC_2\.(\d+)", next(names).name)
        if match and int(match[1]) <= LAST_GLIBC_MINOR:
            old.add(version["vd_ndx"])
    versions = elf.get_section_by_name(".gnu.version")
    return {name for number, name in definitions(elf) if versions.get_symbol(number)["ndx"] in old}


def write(name, symbols):
    (OUT / name).write_text(textwrap.fill(" ".join(sorted(symbols)), 100) + "\n")


def main():
    with GLIBC.open("rb") as file:
        write("glibc_symbols.txt", of_old_glibc(ELFFile(file)) | OF_GLIBC_LOADER)
    with MUSL.open("rb") as file:
        write("musl_symbols.txt", {name for _, name in definitions(ELFFile(file))})


if __name__ == "__main__":
    main()
