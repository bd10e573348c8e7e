"""The two symbol tables: where they are, and their entries.

A row becomes a `Symbol` only when it is wanted, since a rule seldom asks for more than a few. To
choose those, single fields of the whole table are read with pyelftools' records.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count
from typing import NamedTuple, Protocol

from elftools.elf.enums import (
    ENUM_ST_INFO_BIND,
    ENUM_ST_INFO_TYPE,
    ENUM_ST_SHNDX,
    ENUM_ST_VISIBILITY,
    ENUM_VERSYM,
)

from binaudit.elf.tables.dynamic import INDEX_MASK, Dynamic, Version
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.strings import name_at
from binaudit.elf.tables.tags import Tag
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

_NO_VERSION = Version(index=0, name="")
_ROWS_AT_ONCE = 100_000  # memory should not grow with the table
_MOST_KEPT = 150_000  # a larger table is decoded again each time
_MOST_NAME_OFFSETS = 1 << 20  # beyond this, choosing symbols saves nothing


SymbolRow = tuple[str | bytes, int, int, int, int, int]  # name, info, other, section, value, size


class SymbolRows(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, number: int) -> SymbolRow: ...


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
        # In the order of the fields, for the reason given in `SymbolTable._symbol`.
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


class SymbolTable:
    """It knows only `headers`, the file that holds it, which need not be the file being checked.

    `rows` are LIEF's. Those that it did not return are read with pyelftools' records.
    """

    def __init__(
        self,
        headers: Headers,
        *,
        entries: FileSlice,
        strings: FileSlice,
        rows: SymbolRows = (),
        versions: _SymbolVersions | None = None,
        origin: str = "",
    ) -> None:
        self._origin = origin
        self.headers = headers
        self.entries = entries
        self.strings = strings
        self._rows = rows
        self._versions = versions
        self._layout = headers.records["Elf_Sym"]
        self._is_valid = False
        self.entry_size = self._layout.size
        self._rows_returned = min(len(rows), len(self))
        if entries.size % self.entry_size:
            raise InputError("damaged: a symbol table ends in the middle of an entry")

    def __len__(self) -> int:
        return self.entries.size // self.entry_size

    def __iter__(self) -> Iterator[Symbol]:
        if len(self) <= _MOST_KEPT:
            return iter(self._kept)
        return self.each(range(len(self)))

    def validate(self) -> None:
        """Raises InputError unless every name lies in the string table. LIEF would not say."""
        if self._is_valid or not len(self):
            return
        # If the last name ends inside the table, all do. patchelf may leave padding after it.
        name_at(self.strings, max(self._column("st_name")), "a symbol's name")
        self._is_valid = True

    def undefined_or_at(self, addresses: Set[int]) -> Iterator[Symbol]:
        places = zip(self._column("st_shndx"), self._column("st_value"), strict=True)
        return self.each(
            number
            for number, (section, value) in enumerate(places)
            if not section or value in addresses
        )

    def versioned_from(self, libraries: Set[str]) -> Iterator[Symbol]:
        """Those that need a version of one of these libraries."""
        if self._versions is None or not libraries:
            return iter(())
        wanted = {at for at, one in self._versions.by_index.items() if one.library in libraries}
        return self.each(_places_of(wanted, self._versions.indices))

    def defined_of_type(self, type: str) -> list[Symbol]:
        wanted = {info for info, named in enumerate(_TYPE_BY_INFO) if named == type}
        symbols = self.each(_places_of(wanted, self._column("st_info")))
        return [symbol for symbol in symbols if symbol.section]

    def is_protected(self, symbol: Symbol) -> bool:
        _, _, other, *_ = self._row(symbol.number)
        return other & 0x3 == _PROTECTED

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
        return self.pick(_places_of(wanted, self._column("st_name")))

    def each(self, numbers: Iterable[int]) -> Iterator[Symbol]:
        """A row is decoded only when it is taken."""
        self.validate()
        return map(self._symbol, numbers)

    def pick(self, numbers: Iterable[int]) -> list[Symbol]:
        return list(self.each(numbers))

    def _name_offsets_near(self, fragments: set[bytes]) -> set[int] | None:
        """Every offset inside a string that holds a fragment; None if they are too many."""
        offsets: set[int] = set()
        for base, chunk in self.strings.records():
            for start, end in strings_holding(chunk, fragments):
                offsets.update(range(base + start, base + end))  # a name may be another's tail
                if len(offsets) > _MOST_NAME_OFFSETS:
                    return None
        return offsets

    def _column(self, field: str) -> Iterator[int]:
        pieces = self.entries.pieces(_ROWS_AT_ONCE * self.entry_size)
        return chain.from_iterable(self._layout.column(piece, field) for piece in pieces)

    @cached_property
    def _kept(self) -> list[Symbol]:
        return self.pick(range(len(self)))

    def _row(self, number: int) -> SymbolRow:
        if number < self._rows_returned:
            return self._rows[number]
        entry = self.entries.read(number * self.entry_size, self.entry_size, "a symbol")
        row = self._layout.read(entry)
        name = name_at(self.strings, row.st_name, "a symbol's name")
        return name, row.st_info[0], row.st_other[0], row.st_shndx, row.st_value, row.st_size

    def _symbol(self, number: int) -> Symbol:
        name, info, other, section, value, size = self._row(number)
        if isinstance(name, bytes):
            name = decode(name)
        listed, hidden = _NO_VERSION, False
        if self._versions is not None:
            index = self._versions.indices[number]
            listed, hidden = self._versions.by_index[index], index > INDEX_MASK
        version = listed.name
        if "@" in name and not version:  # .symtab spells the version in the name
            hidden = section != 0 and "@@" not in name
            name, _, version = name.replace("@@", "@").partition("@")
        binding = _BINDING_BY_INFO[info]
        type = _TYPE_BY_INFO[info]
        visible = _VISIBLE_BY_OTHER[other]
        # In the order of the fields: keywords would add over a second for a million symbols.
        return Symbol(
            name, version, listed.library, binding, type, visible, section, value, size, number,
            hidden, self._origin,
        )  # fmt: skip


def _places_of(wanted: Set[int], values: Iterable[int]) -> Iterator[int]:
    return compress(count(), map(wanted.__contains__, values))


def static_table(headers: Headers, rows: SymbolRows = (), *, origin: str = "") -> SymbolTable:
    """The `.symtab` section; empty in a stripped file."""
    tables = headers.sections_of("SYMTAB")
    if not tables:
        return _empty_table(headers)
    link = tables[0].link
    if len(tables) > 1 or link >= len(headers.sections) or headers.sections[link].type != "STRTAB":
        raise InputError("damaged: the symbol table has no string table of its own")
    strings = headers.contents(headers.sections[link])
    entries = headers.contents(tables[0])
    return SymbolTable(headers, entries=entries, strings=strings, rows=rows, origin=origin)


def dynamic_table(dynamic: Dynamic, length: int, rows: SymbolRows = ()) -> SymbolTable:
    headers = dynamic.headers
    if Tag.SYMTAB not in dynamic:
        return _empty_table(headers)
    versions = _symbol_versions(dynamic, length)
    entries = dynamic.table(Tag.SYMTAB, length * headers.records["Elf_Sym"].size)
    return SymbolTable(
        headers, entries=entries, strings=dynamic.strings, rows=rows, versions=versions
    )


def _symbol_versions(dynamic: Dynamic, length: int) -> _SymbolVersions | None:
    if Tag.VERSYM not in dynamic:
        return None
    known = dict(dynamic.version_definitions)
    for version in dynamic.versions.needed:
        known[version.index & INDEX_MASK] = version
    known[ENUM_VERSYM["VER_NDX_LOCAL"]] = known[ENUM_VERSYM["VER_NDX_GLOBAL"]] = _NO_VERSION

    layout = dynamic.headers.records["Elf_Versym"]
    indices = layout.column(dynamic.table(Tag.VERSYM, length * layout.size).read_all(), "ndx")
    by_index = {}
    for index in set(indices):
        if index & INDEX_MASK not in known:
            raise InputError("damaged: a symbol has a version that no version table lists")
        by_index[index] = known[index & INDEX_MASK]
    return _SymbolVersions(indices=indices, by_index=by_index)


def _empty_table(headers: Headers) -> SymbolTable:
    nothing = headers.window.part(0, 0, "")
    return SymbolTable(headers, entries=nothing, strings=nothing)
