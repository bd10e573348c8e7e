"""Symbols, decoded by LIEF from a small ELF image that holds nothing but one table and its names.

LIEF copies all of its input into memory, guesses the size of a table that has no section header, and
stops without a word at a million symbols or at a bad name. So it gets only a slice of the table, with
a section header, and what comes back is counted.
"""

import struct

import lief

from binaudit.errors import InputError
from binaudit.names.encoding import decode

Row = tuple[str, int, int, int, int, int]  # name, info, other, section, value, size

lief.logging.disable()


def decode_symbols(table: bytes, strings: bytes, bits: int, order: str) -> list[Row]:
    expected = len(table) // (24 if bits == 64 else 16)
    if not expected:
        return []
    # The symbols point into `binary`, which must outlive the loop.
    binary = lief.ELF.parse(_image(table, strings, bits, order), _config())
    count = len(binary.symtab_symbols) if binary else 0
    if binary is None or count != expected:
        raise InputError(f"damaged: only {count} of {expected} symbols could be read")
    rows = []
    for symbol in binary.symtab_symbols:
        name = symbol.name
        text = name if isinstance(name, str) else decode(name)
        rows.append(
            (text, symbol.information, symbol.other, symbol.shndx, symbol.value, symbol.size)
        )
    return rows


def _config() -> lief.ELF.ParserConfig:
    config = lief.ELF.ParserConfig()
    config.parse_dyn_symbols = config.parse_symbol_versions = False
    config.parse_notes = config.parse_overlay = config.parse_relocations = False
    return config


def _image(table: bytes, strings: bytes, bits: int, order: str) -> bytes:
    word = "Q" if bits == 64 else "I"
    header = struct.Struct(f"{order}16sHHI{word * 3}I6H")
    section = struct.Struct(f"{order}II{word * 4}II{word * 2}")
    table_at = header.size + 3 * section.size
    ident = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2, 1])
    relocatable, symtab, strtab = 1, 2, 3
    machine = {(64, "<"): 62, (32, "<"): 3, (64, ">"): 21, (32, ">"): 20}[bits, order]
    return b"".join(
        [
            header.pack(
                ident,
                relocatable,
                machine,
                1,
                0,
                0,
                header.size,
                0,
                header.size,
                0,
                0,
                section.size,
                3,
                2,
            ),
            bytes(section.size),
            section.pack(0, symtab, 0, 0, table_at, len(table), 2, 0, 1, 24 if bits == 64 else 16),
            section.pack(0, strtab, 0, 0, table_at + len(table), len(strings), 0, 0, 1, 0),
            table,
            strings,
        ]
    )
