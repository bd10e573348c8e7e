"""Reads a file with LIEF: one parse, after the guard has proved that the file is whole.

LIEF stops without a word at a limit, so each of its tables is held against what the guard expects.
One that falls short is read with pyelftools' records instead. tests/elf/test_lief_faults.py shows
each such case.
"""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import lief

from binaudit.elf.bare_device_code import bare_device_code
from binaudit.elf.guard.examine import Expected, examine
from binaudit.elf.tables.dynamic import Dynamic, Version, Versions
from binaudit.elf.tables.headers import Headers, Section, Segment
from binaudit.elf.tables.symbols import SymbolRow, SymbolRows, SymbolTable, dynamic_table
from binaudit.elf.without_bulk import DYNAMIC_TABLES, without_bulk
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

LARGEST_WHOLE_FILE = 64 << 20

_TAG_BITS = 0xFFFFFFFF  # above them, LIEF puts the processor that a tag belongs to
_SYMBOL_FIELDS = attrgetter("name", "information", "other", "shndx", "value", "size")

lief.logging.disable()


@dataclass(frozen=True, kw_only=True)
class Tables:
    dynamic: Dynamic  # with the headers
    dynamic_symbols: SymbolTable
    static_rows: SymbolRows = ()  # of `.symtab`, which is examined when first needed


def read_tables(file: FileSlice) -> Tables:
    """Raises InputError for damage."""
    if headers := bare_device_code(file):
        return _without_lief(Dynamic(headers))
    expected = examine(file)
    is_whole = file.size <= LARGEST_WHOLE_FILE
    parts = [file] if is_whole else without_bulk(expected)
    binary = parse(parts, _config(expected, is_whole=is_whole))
    with warnings.catch_warnings(action="ignore"):  # of each number that LIEF has no name for
        if not _finds_the_same_tables(binary, expected, is_whole=is_whole):
            return _without_lief(expected.dynamic, expected.symbol_count)
        headers = _headers(binary, expected.headers)
        entries = _entries(binary)[: len(expected.dynamic.entries)]
    dynamic = Dynamic(headers, entries, _versions(binary, expected.dynamic.versions))
    rows = _LiefSymbols(binary, binary.dynamic_symbols)
    return Tables(
        dynamic=dynamic,
        dynamic_symbols=dynamic_table(dynamic, expected.symbol_count, rows),
        static_rows=_LiefSymbols(binary, binary.symtab_symbols),
    )


def parse(
    parts: Sequence[FileSlice], config: lief.ELF.ParserConfig | None = None
) -> lief.ELF.Binary:
    """With no `config`, LIEF reads all that it can."""
    binary = lief.ELF.parse(_Stream(parts), config or lief.ELF.ParserConfig.all)
    if binary is None:
        raise InputError("damaged: its tables could not be decoded")
    return binary


def _config(expected: Expected, *, is_whole: bool) -> lief.ELF.ParserConfig:
    config = lief.ELF.ParserConfig()
    config.parse_relocations = config.parse_notes = config.parse_overlay = False
    config.parse_symtab_symbols = is_whole
    config.parse_dyn_symbols = config.parse_symbol_versions = expected.symbol_count > 0
    # By default, LIEF guesses the number of symbols from the relocations.
    methods = lief.ELF.ParserConfig.DYNSYM_COUNT
    config.count_mtd = methods.SECTION if expected.headers.sections_of("DYNSYM") else methods.HASH
    return config


def _without_lief(dynamic: Dynamic, symbol_count: int = 0) -> Tables:
    return Tables(dynamic=dynamic, dynamic_symbols=dynamic_table(dynamic, symbol_count))


def _finds_the_same_tables(binary: lief.ELF.Binary, expected: Expected, *, is_whole: bool) -> bool:
    """Where a file says two things, LIEF and the loader do not always believe the same one."""
    headers, dynamic = expected.headers, expected.dynamic
    bits = 64 if binary.type == lief.ELF.Header.CLASS.ELF64 else 32
    file_type = getattr(lief.ELF.Header.FILE_TYPE, headers.type)
    if bits != headers.bits or binary.header.file_type != file_type:
        return False  # it goes by the machine's usual word size and byte order
    if not dynamic.entries:
        return True
    entries = _entries(binary)[:-1]
    if [value for _, value in entries] != [value for _, value in dynamic.entries]:
        return False
    first_values = dict(reversed(entries))  # LIEF's choice, of a repeated tag
    for tag in filter(dynamic.__contains__, DYNAMIC_TABLES):
        if first_values.get(tag) != dynamic.values[tag]:
            return False
        offset = dynamic.table(tag).start - headers.window.start
        if is_whole and binary.virtual_address_to_offset(dynamic.values[tag]) != offset:
            return False
    return True


def _headers(binary: lief.ELF.Binary, expected: Headers) -> Headers:
    header = binary.header
    return replace(
        expected,
        flags=header.processor_flag,
        abi_version=header.identity_abi_version,
        entry=header.entrypoint,
        segments=_segments(list(binary.segments), expected.segments),
        sections=_sections(list(binary.sections), expected.sections),
    )


def _segments(found: list[lief.ELF.Segment], expected: tuple[Segment, ...]) -> tuple[Segment, ...]:
    if len(found) < len(expected):
        return expected
    fields = attrgetter(
        "raw_flags", "file_offset", "virtual_address", "physical_size", "virtual_size", "alignment"
    )
    own = found[len(found) - len(expected) :]  # see `without_bulk`
    # LIEF forgets a processor's own types, unless it knows that processor.
    return tuple(
        Segment(known.type, *fields(segment)) for segment, known in zip(own, expected, strict=True)
    )


def _sections(found: list[lief.ELF.Section], expected: tuple[Section, ...]) -> tuple[Section, ...]:
    if len(found) < len(expected):
        return expected
    fields = attrgetter(
        "flags", "virtual_address", "offset", "size", "link", "information", "alignment"
    )
    return tuple(
        Section(_name(section), known.type, *fields(section))
        for section, known in zip(found, expected, strict=False)
    )


def _entries(binary: lief.ELF.Binary) -> list[tuple[int, int]]:
    """With the end mark."""
    return [(int(entry.tag) & _TAG_BITS, entry.value) for entry in binary.dynamic_entries]


def _versions(binary: lief.ELF.Binary, expected: Versions) -> Versions:
    needed = [
        Version(index=need.other, name=_name(need), library=_name(library), flags=need.flags)
        for library in binary.symbols_version_requirement
        for need in library.get_auxiliary_symbols()
    ]
    defined = [
        Version(index=definition.ndx, name=_name(definition.auxiliary_symbols[0]))
        for definition in binary.symbols_version_definition
        if len(definition.auxiliary_symbols)  # its own name, then those of its parents
    ]
    if (len(needed), len(defined)) != (len(expected.needed), len(expected.defined)):
        return expected
    return Versions(needed=needed, defined=defined)


def _name(row: Any) -> str:
    try:
        name: str | bytes = row.name
    except UnicodeDecodeError as error:  # LIEF insists that a versioned library's name is UTF-8
        name = error.object
    return name if isinstance(name, str) else decode(name)


class _LiefSymbols:
    def __init__(self, binary: lief.ELF.Binary, symbols: Any) -> None:
        self._binary = binary  # the symbols point into it, and do not keep it alive
        self._symbols = symbols

    def __len__(self) -> int:
        return len(self._symbols)

    def __getitem__(self, number: int) -> SymbolRow:
        row: SymbolRow = _SYMBOL_FIELDS(self._symbols[number])
        return row


class _Stream(io.RawIOBase):
    """Given a stream, LIEF asks for its size and fills a buffer of its own. Bytes it would copy."""

    def __init__(self, parts: Sequence[FileSlice]) -> None:
        self._parts = parts

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.tell() if whence == io.SEEK_END else offset

    def tell(self) -> int:
        return sum(part.size for part in self._parts)

    def readinto(self, buffer: Any) -> int:
        filled = 0
        for part in self._parts:
            for piece in part.pieces():
                buffer[filled : filled + len(piece)] = piece
                filled += len(piece)
        return filled
