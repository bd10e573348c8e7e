"""All that LIEF is asked to do. Each function takes an image (see image.py) and returns plain data.

LIEF stops without a word at a limit or at damage, so the callers in decoding.py count the rows.
Its objects point into the `Binary`, which must therefore stay in a variable while they are read.
"""

import warnings
from operator import attrgetter

import lief

from binaudit.errors import InputError

Name = str | bytes  # bytes if it is not UTF-8

lief.logging.disable()

# LIEF numbers a processor's own tag with the processor in the upper half.
_MIPS_SYMTABNO = int(lief.ELF.DynamicEntry.TAG.MIPS_SYMTABNO)
_FILE_NUMBERS = {_MIPS_SYMTABNO: _MIPS_SYMTABNO & 0xFFFFFFFF}


def decode_entries(image: bytes) -> list[tuple[int, int]]:
    """The tag and value of each dynamic entry, and of the end mark."""
    binary = _parse(image)
    entries = []
    with warnings.catch_warnings(action="ignore"):  # LIEF warns of a tag that it has no name for
        for entry in binary.dynamic_entries:
            tag = int(entry.tag)
            entries.append((_FILE_NUMBERS.get(tag, tag), entry.value))
    return entries


def decode_versions(image: bytes) -> tuple[list[tuple[int, Name, Name]], list[tuple[int, Name]]]:
    """The index, name and library of each needed version; the first two of each defined one."""
    binary = _parse(image)
    needs: list[tuple[int, Name, Name]] = []
    for library in binary.symbols_version_requirement:
        for version in library.get_auxiliary_symbols():
            needs.append((version.other, _name(version), _name(library)))
    definitions: list[tuple[int, Name]] = []
    for definition in binary.symbols_version_definition:
        names = definition.auxiliary_symbols  # its own, then those of its parents
        if len(names):
            definitions.append((definition.ndx, _name(names[0])))
    return needs, definitions


def decode_symbols(image: bytes) -> list[tuple[Name, int, int, int, int, int]]:
    """The name, info, other, section, value and size of each symbol."""
    binary = _parse(image)
    fields = attrgetter("name", "information", "other", "shndx", "value", "size")
    return list(map(fields, binary.symtab_symbols))


def decode_packed_relocations(image: bytes) -> list[tuple[int, int, int]]:
    """The address, info and addend of each relocation."""
    binary = _parse(image)
    word_size = binary.header.identity_class
    return [(row.address, row.r_info(word_size), row.addend) for row in binary.relocations]


def decode_relative_addresses(image: bytes) -> list[int]:
    binary = _parse(image)
    return [row.address for row in binary.relocations]


def _name(record: lief.ELF.SymbolVersionAux | lief.ELF.SymbolVersionRequirement) -> Name:
    try:
        return record.name
    except UnicodeDecodeError as error:  # LIEF insists that a library's name is UTF-8
        return error.object


def _parse(image: bytes) -> lief.ELF.Binary:
    config = lief.ELF.ParserConfig()
    config.parse_dyn_symbols = config.parse_notes = config.parse_overlay = False
    binary = lief.ELF.parse(image, config)
    if binary is None:
        raise InputError("damaged: its tables could not be decoded")
    return binary
