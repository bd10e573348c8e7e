"""Relocation tables, as plain numbers."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

# By the start of a machine's name; the numbers are from each processor's ELF ABI.
_COPY = {
    "x86_64": 5,
    "x32": 5,
    "i686": 5,
    "aarch64": 1024,
    "arm": 20,
    "ppc": 19,
    "s390": 9,
    "riscv": 4,
    "loongarch": 4,
    "mips": 126,
    "sparc": 19,
    "m68k": 19,
    "sh": 162,
    "alpha": 24,
    "hppa": 128,
}
THREAD_OFFSET = {
    "x86_64": (18,),
    "i686": (14, 37),
    "aarch64": (1030,),
    "armv7l": (19,),
    "s390x": (56,),
}


class Relocation(NamedTuple):
    address: int
    type: int
    symbol: int
    addend: int


def copy_type(machine: str) -> int | None:
    return next((number for prefix, number in _COPY.items() if machine.startswith(prefix)), None)


def dynamic_tables(dynamic: Dynamic) -> Iterator[tuple[FileSlice, bool]]:
    """Each table that the loader applies, and whether its rows have addends."""
    for tag, size_tag, addends in (
        (Tag.RELA, Tag.RELASZ, True),
        (Tag.REL, Tag.RELSZ, False),
        (Tag.JMPREL, Tag.PLTRELSZ, dynamic.values.get(Tag.PLTREL) == Tag.RELA),
    ):
        if size := dynamic.values.get(size_tag):
            yield dynamic.table(tag, size), addends


def dynamic_relocations(dynamic: Dynamic) -> Iterator[Relocation]:
    for table, addends in dynamic_tables(dynamic):
        yield from _rows(dynamic.headers, table, addends)


def section_relocations(headers: Headers, section: Section) -> Iterator[Relocation]:
    return _rows(headers, headers.contents(section), section.type == "RELA")


def _rows(headers: Headers, table: FileSlice, addends: bool) -> Iterator[Relocation]:
    word = "Q" if headers.bits == 64 else "I"
    layout = struct.Struct(headers.order + word * 2 + (word.lower() if addends else ""))
    if table.size % layout.size:
        raise InputError("damaged: a relocation table ends in the middle of an entry")
    shift = 32 if headers.bits == 64 else 8
    for chunk in table.pieces(layout.size << 15):
        for address, info, *addend in layout.iter_unpack(chunk):
            if headers.machine == "mips64el":  # it stores the symbol first and the type last
                info = (info & 0xFFFFFFFF) << 32 | info >> 56
            yield Relocation(
                address, info & ((1 << shift) - 1), info >> shift, addend[0] if addend else 0
            )
