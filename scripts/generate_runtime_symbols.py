"""Writes the names that glibc and libgcc export, from this machine's and its cross compilers'.

Run it on Debian with the cross compilers that `.ci/run` installs.
"""

from pathlib import Path

from elftools.elf.elffile import ELFFile

TABLE = Path(__file__).parents[1] / "src/binaudit/names/runtime_symbols.txt"
_DIRECTORIES = ("lib/*-linux-gnu*", "*-linux-gnu*/lib")
_LIBRARIES = ("libc.so.6", "libm.so.6", "libresolv.so.2", "libgcc_s.so.1", "ld*.so.[0-9]")


def exports(path: Path) -> set[str]:
    names = set()
    with path.open("rb") as stream:
        for table in ELFFile(stream).iter_sections("SHT_DYNSYM"):
            for symbol in table.iter_symbols():
                if symbol.name and symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS"):
                    names.add(symbol.name)
    return names


def main() -> None:
    names: set[str] = set()
    for directory in _DIRECTORIES:
        for library in _LIBRARIES:
            for path in Path("/usr").glob(f"{directory}/{library}"):
                names |= exports(path)
    TABLE.write_text("".join(f"{name}\n" for name in sorted(names)))


if __name__ == "__main__":
    main()
