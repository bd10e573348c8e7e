"""The two symbol tables: where they are, how long they are, and their entries."""

import struct
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from binaudit.elf.tables.dynamic import Dynamic, Tag, Version
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.lief_process import decoder
from binaudit.elf.tables.relocations import dynamic_relocations
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice, strings_holding
from binaudit.model.items import Item
from binaudit.names.encoding import encode

ABSOLUTE = 0xFFF1
_BINDINGS = {0: "local", 1: "global", 2: "weak", 10: "unique"}
_TYPES = {1: "object", 2: "func", 3: "section", 4: "file", 5: "object", 6: "tls", 10: "ifunc"}
_SLICE = 150_000  # symbols given to LIEF at a time
_NO_VERSION = Version("")
_ADDRESS_TAGS = (
    Tag.STRTAB,
    Tag.HASH,
    Tag.GNU_HASH,
    Tag.VERSYM,
    Tag.VERDEF,
    Tag.VERNEED,
    Tag.RELA,
    Tag.REL,
)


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

    def as_item(self) -> Item:
        origin = (f"from {self.library}",) if self.library else ()
        return Item(
            self.name,
            evidence=origin,
            defined=self.section != 0,
            version=self.version,
            binding=self.binding,
            type=self.type,
        )


def numbers(data: bytes, code: str, order: str) -> Sequence[int]:
    values = array(code, data)
    if (order == "<") != (sys.byteorder == "little"):
        values.byteswap()
    return values


class SymbolTable:
    def __init__(
        self,
        headers: Headers,
        entries: FileSlice,
        strings: FileSlice,
        versions: Sequence[Version] = (),
    ) -> None:
        self.headers = headers
        self.entries = entries
        self.strings = strings
        self.versions = versions
        self.entry_size = _entry_size(headers)
        if entries.size % self.entry_size:
            raise InputError("damaged: a symbol table ends in the middle of an entry")

    def __len__(self) -> int:
        return self.entries.size // self.entry_size

    def _name_offsets(self) -> Iterator[tuple[int, Sequence[int]]]:
        for offset, chunk in self.entries.chunks(size=self.entry_size << 16):
            yield (
                offset // self.entry_size,
                numbers(chunk, "I", self.headers.order)[:: self.entry_size // 4],
            )

    def validate(self) -> None:
        # If the last name ends inside the table, all do. patchelf may leave padding after it.
        if len(self):
            self._name_at(max(max(offsets) for _, offsets in self._name_offsets()))

    def __iter__(self) -> Iterator[Symbol]:
        """A table of ordinary size is decoded once. A huge one is streamed, so memory does not grow with it."""
        return iter(self._cached) if len(self) <= _SLICE else self._stream(lambda rows, _: rows)

    @cached_property
    def _cached(self) -> list[Symbol]:
        return list(self._stream(lambda rows, _: rows))

    def undefined_or_at(self, addresses: Set[int]) -> Iterator[Symbol]:
        """The rest are never decoded: a large library imports few of its symbols."""
        wide = self.headers.bits == 64

        def choose(rows: range, data: bytes) -> Sequence[int]:
            sections = numbers(data, "H", self.headers.order)[
                3 if wide else 7 :: self.entry_size // 2
            ]
            values = numbers(data, "Q" if wide else "I", self.headers.order)[1 :: 3 if wide else 4]
            return [
                n
                for n, section, at in zip(rows, sections, values, strict=True)
                if not section or at in addresses
            ]

        return self._stream(choose)

    def _stream(self, choose: Callable[[range, bytes], Sequence[int]]) -> Iterator[Symbol]:
        self.validate()
        size, strings = self.entry_size, self.strings.read_all()
        for offset, data in self.entries.chunks(size=_SLICE * size):
            rows = range(offset // size, (offset + len(data)) // size)
            if (chosen := choose(rows, data)) is not rows:
                data = b"".join(data[n * size - offset : (n + 1) * size - offset] for n in chosen)
            yield from self._decode(data, strings, chosen)

    def mentions(self, text: str) -> bool:
        return self.strings.holds(encode(text))

    def holding(self, fragments: set[str] | None) -> Iterable[Symbol]:
        """At least the symbols whose names hold a fragment. The rest of a large table is never decoded."""
        if fragments is None:
            return self
        self.validate()
        needles = set(map(encode, fragments))
        starts: set[int] = set()
        for base, chunk in self.strings.records():
            for start, end in strings_holding(chunk, needles):
                starts.update(range(base + start, base + end))  # a name may be the tail of another
                if len(starts) > 1 << 20:
                    return self
        found = [
            first + row
            for first, offsets in (self._name_offsets() if starts else ())
            if not starts.isdisjoint(offsets)
            for row, offset in enumerate(offsets)
            if offset in starts
        ]
        return self.pick(found)

    def pick(self, wanted: Sequence[int]) -> list[Symbol]:
        """The symbols with these numbers."""
        offset_field = struct.Struct(self.headers.order + "I")
        table, strings = bytearray(), bytearray(1)
        for number in wanted:
            entry = self.entries.read(number * self.entry_size, self.entry_size, "a symbol")
            table += offset_field.pack(len(strings)) + entry[4:]
            strings += self._name_at(offset_field.unpack_from(entry)[0]) + b"\0"
        return list(self._decode(bytes(table), bytes(strings), wanted))

    def _name_at(self, offset: int) -> bytes:
        size = 256
        while b"\0" not in (data := self.strings.peek(offset, size)):
            if len(data) < size:
                raise InputError("damaged: a symbol's name lies outside its string table")
            size *= 16
        return data.partition(b"\0")[0]

    def _decode(self, table: bytes, strings: bytes, positions: Iterable[int]) -> Iterator[Symbol]:
        rows = decoder.decode_symbols(table, strings, self.headers.bits, self.headers.order)
        return map(self._symbol, positions, rows)

    def _symbol(self, number: int, row: tuple[str, int, int, int, int, int]) -> Symbol:
        name, info, other, section, value, size = row
        version, library = self.versions[number] if self.versions else _NO_VERSION
        if "@" in name and not version:  # .symtab spells the version in the name
            name, _, version = name.replace("@@", "@").partition("@")
        binding, type = _BINDINGS.get(info >> 4, "global"), _TYPES.get(info & 15, "notype")
        return Symbol(
            name, version, library, binding, type, other & 3 in (0, 3), section, value, size, number
        )


def static_table(headers: Headers) -> SymbolTable:
    """The `.symtab` section; empty in a stripped file."""
    tables = headers.sections_of("SYMTAB")
    if not tables:
        return _empty(headers)
    link = tables[0].link
    if len(tables) > 1 or link >= len(headers.sections) or headers.sections[link].type != "STRTAB":
        raise InputError("damaged: the symbol table has no string table of its own")
    return SymbolTable(
        headers, headers.contents(tables[0]), headers.contents(headers.sections[link])
    )


def dynamic_table(dynamic: Dynamic) -> SymbolTable:
    headers = dynamic.headers
    if Tag.SYMTAB not in dynamic:
        return _empty(headers)
    count = _count_dynamic_symbols(dynamic)
    versions: list[Version] = []
    if Tag.VERSYM in dynamic:
        known = {
            **dynamic.version_definitions,
            **dict(dynamic.version_needs),
            0: _NO_VERSION,
            1: _NO_VERSION,
        }
        indices = numbers(dynamic.table(Tag.VERSYM, 2 * count).read_all(), "H", headers.order)
        try:
            versions = [known[index & 0x7FFF] for index in indices]
        except KeyError:
            raise InputError(
                "damaged: a symbol has a version that no version table lists"
            ) from None
    entries = dynamic.table(Tag.SYMTAB, count * _entry_size(headers))
    return SymbolTable(
        headers, entries, dynamic.table(Tag.STRTAB, dynamic.values.get(Tag.STRSZ, 0)), versions
    )


def _empty(headers: Headers) -> SymbolTable:
    nothing = headers.window.part(0, 0, "")
    return SymbolTable(headers, nothing, nothing)


def _entry_size(headers: Headers) -> int:
    return 24 if headers.bits == 64 else 16


def _count_dynamic_symbols(dynamic: Dynamic) -> int:
    """The dynamic segment does not state the count, so the largest of all witnesses is taken."""
    headers = dynamic.headers
    stated = [section.size // _entry_size(headers) for section in headers.sections_of("DYNSYM")]
    hashed = max(_count_by_hash(dynamic), _count_by_gnu_hash(dynamic))
    if headers.machine.startswith("mips"):
        hashed = max(hashed, dynamic.values.get(Tag.MIPS_SYMTABNO, 0))
    if stated == [hashed]:
        return hashed
    # A GNU hash table lists only exports, so in a file with none it counts nothing.
    relocated = max(
        (relocation.symbol + 1 for relocation in dynamic_relocations(dynamic)), default=0
    )
    count = max(1, hashed, relocated, *stated)
    return count if stated else count + _count_unreferenced_imports(dynamic, count)


def _count_by_hash(dynamic: Dynamic) -> int:
    if Tag.HASH not in dynamic:
        return 0
    word = "Q" if dynamic.headers.machine in ("s390x", "alpha") else "I"
    data = dynamic.table(Tag.HASH, 2 * struct.calcsize(word)).read_all()
    return numbers(data, word, dynamic.headers.order)[1]


def _count_by_gnu_hash(dynamic: Dynamic) -> int:
    if Tag.GNU_HASH not in dynamic:
        return 0
    table, order = dynamic.table(Tag.GNU_HASH), dynamic.headers.order
    what = "the GNU hash table"
    buckets, first, bloom_words, _ = numbers(table.read(0, 16, what), "I", order)
    buckets_at = 16 + bloom_words * dynamic.headers.bits // 8
    last = max(numbers(table.read(buckets_at, 4 * buckets, what), "I", order), default=0)
    if not last or last < first:
        return 0
    while (
        not numbers(table.read(buckets_at + 4 * (buckets + last - first), 4, what), "I", order)[0]
        & 1
    ):
        last += 1
    return last + 1


def _count_unreferenced_imports(dynamic: Dynamic, known: int) -> int:
    """Undefined symbols that follow the known ones, before the next table starts."""
    headers, start = dynamic.headers, dynamic.values[Tag.SYMTAB]
    later = [
        dynamic.values[tag] - start for tag in _ADDRESS_TAGS if dynamic.values.get(tag, 0) > start
    ]
    size = _entry_size(headers)
    layout = struct.Struct(headers.order + ("IBxH16x" if headers.bits == 64 else "I8xBxH"))
    gap = dynamic.table(Tag.SYMTAB).peek(known * size, min(later, default=0) - known * size)
    count = 0
    for name, info, section in layout.iter_unpack(gap[: len(gap) - len(gap) % size]):
        if section or info >> 4 not in (1, 2) or not 0 < name < len(dynamic.strings):
            break
        count += 1
    return count
