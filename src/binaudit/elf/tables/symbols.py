"""The two symbol tables: where they are, and their entries.

LIEF decodes a symbol only when it is wanted. To choose those, single fields of the whole table are
read with pyelftools' records, and so is each symbol's version index: LIEF gives that only after it
has decoded every symbol.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from elftools.elf.enums import (
    ENUM_ST_INFO_BIND,
    ENUM_ST_INFO_TYPE,
    ENUM_ST_SHNDX,
    ENUM_ST_VISIBILITY,
    ENUM_VERSYM,
)

from binaudit.elf.tables.decoding import Version, decode_symbols
from binaudit.elf.tables.dynamic import Dynamic
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.strings import NameCopier, name_at
from binaudit.elf.tables.symbol_count import count_dynamic_symbols
from binaudit.elf.tables.tags import Tag
from binaudit.elf.tables.versions import INDEX_MASK
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice, strings_holding
from binaudit.model.items import Item
from binaudit.names.encoding import decode, encode

ABSOLUTE = ENUM_ST_SHNDX["SHN_ABS"]
_BINDINGS = {
    ENUM_ST_INFO_BIND["STB_LOCAL"]: "local",
    ENUM_ST_INFO_BIND["STB_GLOBAL"]: "global",
    ENUM_ST_INFO_BIND["STB_WEAK"]: "weak",
    ENUM_ST_INFO_BIND["STB_LOOS"]: "unique",  # STB_GNU_UNIQUE
}
_TYPES = {
    ENUM_ST_INFO_TYPE["STT_OBJECT"]: "object",
    ENUM_ST_INFO_TYPE["STT_FUNC"]: "func",
    ENUM_ST_INFO_TYPE["STT_SECTION"]: "section",
    ENUM_ST_INFO_TYPE["STT_FILE"]: "file",
    ENUM_ST_INFO_TYPE["STT_COMMON"]: "object",
    ENUM_ST_INFO_TYPE["STT_TLS"]: "tls",
    ENUM_ST_INFO_TYPE["STT_LOOS"]: "ifunc",  # STT_GNU_IFUNC
}
_PROTECTED: int = ENUM_ST_VISIBILITY["STV_PROTECTED"]
_VISIBLE = (ENUM_ST_VISIBILITY["STV_DEFAULT"], _PROTECTED)
# What each value of a symbol's `info` and `other` bytes means.
_BINDING_BY_INFO = [_BINDINGS.get(info >> 4, "global") for info in range(256)]
_TYPE_BY_INFO = [_TYPES.get(info & 0xF, "notype") for info in range(256)]
_VISIBLE_BY_OTHER = [(other & 0x3) in _VISIBLE for other in range(256)]

_INFO_AT = {32: 12, 64: 4}  # where in an entry its `info` byte lies
_NO_VERSION = Version(index=0, name="")
_ROWS_AT_ONCE = 100_000  # LIEF stops at a million, and memory should not grow with the table
_MOST_KEPT = 150_000  # a larger table is decoded again each time
_MOST_NAME_OFFSETS = 1 << 20  # beyond this, choosing symbols saves nothing


class Symbol(NamedTuple):
    name: str
    version: str
    library: str  # the one that the version is needed from
    binding: str
    type: str
    visible: bool  # default or protected visibility
    section: int  # 0 if undefined
    value: int
    size: int
    number: int  # its place in the table
    hidden: bool = False  # it is defined at a version that is not the default
    origin: str = ""  # where the name came from, if not from the file's own symbol tables

    def as_item(self) -> Item:
        origin: tuple[str, ...] = (f"from {self.library}",) if self.library else ()
        if self.origin:
            origin += (f"named by {self.origin}",)
        identity = ""
        defined = self.section != 0
        # In the order of the fields, for the reason given in `SymbolTable._decode`.
        return Item(
            self.name,
            origin,
            identity,
            defined,
            self.version,
            self.hidden,
            self.binding,
            self.type,
            self.section,
        )


@dataclass(frozen=True, kw_only=True)
class _SymbolVersions:
    indices: Sequence[int]  # one for each symbol
    by_index: Mapping[int, Version]

    def of(self, symbol_numbers: Sequence[int]) -> list[Version]:
        return [self.by_index[self.indices[number]] for number in symbol_numbers]

    def hidden(self, symbol_numbers: Sequence[int]) -> list[bool]:
        return [self.indices[number] > INDEX_MASK for number in symbol_numbers]


class SymbolTable:
    """It knows only `headers`, the file that holds it, which need not be the file being checked."""

    def __init__(
        self,
        headers: Headers,
        *,
        entries: FileSlice,
        strings: FileSlice,
        versions: _SymbolVersions | None = None,
        origin: str = "",
    ) -> None:
        self._origin = origin
        self.headers = headers
        self.entries = entries
        self.strings = strings
        self._versions = versions
        self._layout = headers.records["Elf_Sym"]
        self._is_valid = False
        self.entry_size = self._layout.size
        if entries.size % self.entry_size:
            raise InputError("damaged: a symbol table ends in the middle of an entry")

    def __len__(self) -> int:
        return self.entries.size // self.entry_size

    def __iter__(self) -> Iterator[Symbol]:
        if len(self) <= _MOST_KEPT:
            return iter(self._kept)
        return self._stream()

    def validate(self) -> None:
        """Raises InputError unless every name lies in the string table. LIEF would not say."""
        if self._is_valid or not len(self):
            return
        # If the last name ends inside the table, all do. patchelf may leave padding after it.
        last = max(max(self._layout.column(data, "st_name")) for _, data in self._slices())
        name_at(self.strings, last, "a symbol's name")
        self._is_valid = True

    def undefined_or_at(self, addresses: Set[int]) -> Iterator[Symbol]:
        """The rest are never decoded: a large library imports few of its symbols."""
        self.validate()
        strings = self.strings.read_all()
        for symbol_numbers, data in self._slices():
            sections = self._layout.column(data, "st_shndx")
            values = self._layout.column(data, "st_value")
            rows = [
                row
                for row, section in enumerate(sections)
                if not section or values[row] in addresses
            ]
            yield from self._decode_rows(rows, data, strings, symbol_numbers)

    def versioned_from(self, libraries: Set[str]) -> Iterator[Symbol]:
        """Those that need a version of one of these libraries. The rest are never decoded."""
        if self._versions is None or not libraries:
            return
        self.validate()
        strings = self.strings.read_all()
        indices = self._versions.indices
        wanted = {at for at, one in self._versions.by_index.items() if one.library in libraries}
        for symbol_numbers, data in self._slices():
            rows = [row for row, number in enumerate(symbol_numbers) if indices[number] in wanted]
            yield from self._decode_rows(rows, data, strings, symbol_numbers)

    def _decode_rows(
        self, rows: Sequence[int], data: bytes, strings: bytes, symbol_numbers: range
    ) -> Iterator[Symbol]:
        size = self.entry_size
        table = b"".join([data[row * size : (row + 1) * size] for row in rows])
        return self._decode(table, strings, [symbol_numbers[row] for row in rows])

    def defined_of_type(self, type: str) -> list[Symbol]:
        """The rest are never decoded."""
        self.validate()
        wanted = []
        for symbol_numbers, data in self._slices():
            infos = data[_INFO_AT[self.headers.bits] :: self.entry_size]
            for number, info in zip(symbol_numbers, infos, strict=True):
                if _TYPE_BY_INFO[info] == type:
                    wanted.append(number)
        return [symbol for symbol in self.pick(wanted) if symbol.section]

    def is_protected(self, symbol: Symbol) -> bool:
        entry = self.entries.read(symbol.number * self.entry_size, self.entry_size, "a symbol")
        visibility: int = self._layout.read(entry).st_other[0] & 0x3
        return visibility == _PROTECTED

    def mentions(self, text: str) -> bool:
        return self.strings.holds(encode(text))

    def holding(self, fragments: set[str] | None) -> Iterable[Symbol]:
        """At least the symbols whose names hold a fragment. The rest may not be decoded."""
        if fragments is None:
            return self
        self.validate()
        wanted = self._name_offsets_near(set(map(encode, fragments)))
        if wanted is None:
            return self
        if not wanted:
            return []
        found = []
        for symbol_numbers, data in self._slices():
            offsets = self._layout.column(data, "st_name")
            if not wanted.isdisjoint(offsets):
                found += [symbol_numbers[row] for row, at in enumerate(offsets) if at in wanted]
        return self.pick(found)

    def pick(self, wanted: Sequence[int]) -> list[Symbol]:
        """The symbols with these numbers."""
        symbols: list[Symbol] = []
        for start in range(0, len(wanted), _ROWS_AT_ONCE):
            symbol_numbers = wanted[start : start + _ROWS_AT_ONCE]
            names = NameCopier(self.strings)
            table = b"".join([self._copy_entry(number, names) for number in symbol_numbers])
            symbols += self._decode(table, names.table(), symbol_numbers)
        return symbols

    def _copy_entry(self, number: int, names: NameCopier) -> bytes:
        entry = self.entries.read(number * self.entry_size, self.entry_size, "a symbol")
        row = self._layout.read(entry)
        return self._layout.repack(row, st_name=names.copy(row.st_name, "a symbol's name"))

    def _name_offsets_near(self, fragments: set[bytes]) -> set[int] | None:
        """Every offset inside a string that holds a fragment; None if they are too many."""
        offsets: set[int] = set()
        for base, chunk in self.strings.records():
            for start, end in strings_holding(chunk, fragments):
                offsets.update(range(base + start, base + end))  # a name may be another's tail
                if len(offsets) > _MOST_NAME_OFFSETS:
                    return None
        return offsets

    def _slices(self) -> Iterator[tuple[range, bytes]]:
        """The table in parts, each with the numbers of its symbols."""
        size = self.entry_size
        for offset, data in self.entries.chunks(size=_ROWS_AT_ONCE * size):
            yield range(offset // size, (offset + len(data)) // size), data

    @cached_property
    def _kept(self) -> list[Symbol]:
        return list(self._stream())

    def _stream(self) -> Iterator[Symbol]:
        self.validate()
        strings = self.strings.read_all()
        for symbol_numbers, data in self._slices():
            yield from self._decode(data, strings, symbol_numbers)

    def _decode(
        self, table: bytes, strings: bytes, symbol_numbers: Sequence[int]
    ) -> Iterator[Symbol]:
        rows = decode_symbols(self.headers.records, table, strings)
        versions: Iterable[Version] = repeat(_NO_VERSION, len(rows))
        hidden_bits: Iterable[bool] = repeat(False, len(rows))
        if self._versions is not None:
            hidden_bits = self._versions.hidden(symbol_numbers)
            versions = self._versions.of(symbol_numbers)
        columns = zip(symbol_numbers, rows, versions, hidden_bits, strict=True)
        for number, row, listed, hidden in columns:
            name, info, other, section, value, size = row
            if isinstance(name, bytes):
                name = decode(name)
            version = listed.name
            if "@" in name and not version:  # .symtab spells the version in the name
                hidden = section != 0 and "@@" not in name
                name, _, version = name.replace("@@", "@").partition("@")
            library = listed.library
            binding = _BINDING_BY_INFO[info]
            type = _TYPE_BY_INFO[info]
            visible = _VISIBLE_BY_OTHER[other]
            # In the order of the fields: keywords would add over a second for a million symbols.
            yield Symbol(
                name, version, library, binding, type, visible, section, value, size, number,
                hidden, self._origin,
            )  # fmt: skip


def static_table(headers: Headers, *, origin: str = "") -> SymbolTable:
    """The `.symtab` section; empty in a stripped file."""
    tables = headers.sections_of("SYMTAB")
    if not tables:
        return _empty_table(headers)
    link = tables[0].link
    if len(tables) > 1 or link >= len(headers.sections) or headers.sections[link].type != "STRTAB":
        raise InputError("damaged: the symbol table has no string table of its own")
    strings = headers.contents(headers.sections[link])
    return SymbolTable(headers, entries=headers.contents(tables[0]), strings=strings, origin=origin)


def dynamic_table(dynamic: Dynamic) -> SymbolTable:
    headers = dynamic.headers
    if Tag.SYMTAB not in dynamic:
        return _empty_table(headers)
    count = count_dynamic_symbols(dynamic)
    versions = _symbol_versions(dynamic, count)
    entries = dynamic.table(Tag.SYMTAB, count * headers.records["Elf_Sym"].size)
    return SymbolTable(headers, entries=entries, strings=dynamic.strings, versions=versions)


def _symbol_versions(dynamic: Dynamic, count: int) -> _SymbolVersions | None:
    if Tag.VERSYM not in dynamic:
        return None
    known = dict(dynamic.version_definitions)
    for version in dynamic.version_needs:
        known[version.index & INDEX_MASK] = version
    known[ENUM_VERSYM["VER_NDX_LOCAL"]] = known[ENUM_VERSYM["VER_NDX_GLOBAL"]] = _NO_VERSION

    layout = dynamic.headers.records["Elf_Versym"]
    indices = layout.column(dynamic.table(Tag.VERSYM, count * layout.size).read_all(), "ndx")
    by_index = {}
    for index in set(indices):
        if index & INDEX_MASK not in known:
            raise InputError("damaged: a symbol has a version that no version table lists")
        by_index[index] = known[index & INDEX_MASK]
    return _SymbolVersions(indices=indices, by_index=by_index)


def _empty_table(headers: Headers) -> SymbolTable:
    nothing = headers.window.part(0, 0, "")
    return SymbolTable(headers, entries=nothing, strings=nothing)
