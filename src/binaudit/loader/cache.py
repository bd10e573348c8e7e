"""glibc's ld.so.cache, in its old, new and combined formats."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.names.encoding import decode

_LONGEST_PATH = 4096
# The flags of the entries that each loader takes, by machine and word size.
_ACCEPTED_FLAGS = {
    ("x86_64", 64): (0x303,),
    ("x86_64", 32): (0x803,),
    ("i686", 32): (0x001, 0x003),
    ("aarch64", 64): (0xA03,),
    ("ppc64", 64): (0x503,),
    ("ppc64le", 64): (0x503,),
    ("s390x", 64): (0x403,),
}


@dataclass(frozen=True, kw_only=True)
class _CacheFormat:
    magic: bytes
    count_at: int
    entries_at: int
    entry: str  # flags, name, path, and in the new format what the processor must have


_OLD = _CacheFormat(magic=b"ld.so-1.7.0", count_at=12, entries_at=16, entry="III")
_NEW = _CacheFormat(magic=b"glibc-ld.so.cache1.1", count_at=20, entries_at=48, entry="III4xQ")


class _Rows(NamedTuple):
    rows: Sequence[tuple[int, ...]]
    end: int


class _CachedLibrary(NamedTuple):
    flags: int
    name: str
    path: str


class Cache:
    def __init__(self, data: bytes) -> None:
        self._by_name: dict[str, list[_CachedLibrary]] = {}
        for entry in _read(data):
            self._by_name.setdefault(entry.name, []).append(entry)

    def paths(self, name: str, *, machine: str, bits: int) -> list[str]:
        """The loader tries only the first entry for its machine, even if that file is gone."""
        entries = self._by_name.get(name, [])
        accepted = _ACCEPTED_FLAGS.get((machine, bits))
        if accepted is None:  # the search passes over the files for other machines
            return [entry.path for entry in entries]
        return [entry.path for entry in entries if entry.flags in accepted][:1]


def _read(data: bytes) -> Iterator[_CachedLibrary]:
    """The loader goes on without a cache that is damaged."""
    table = _rows(data, _OLD)
    new_start = table.end + -table.end % 8 if table else 0
    if table and not data.startswith(_NEW.magic, new_start):
        strings = data[table.end :]
    else:
        strings = data[new_start:]
        table = _rows(strings, _NEW)
    if table is None:
        return
    for flags, name_at, path_at, *hwcaps in table.rows:
        if any(hwcaps):  # only some processors get this copy
            continue
        name = _string(strings, name_at)
        path = _string(strings, path_at)
        if name and path:
            yield _CachedLibrary(flags=flags, name=name, path=path)


def _rows(data: bytes, table: _CacheFormat) -> _Rows | None:
    """The byte order is the one in which the count fits the file: old caches do not record it."""
    if not data.startswith(table.magic) or len(data) < table.entries_at:
        return None
    for order in "<>":
        (count,) = struct.unpack_from(f"{order}I", data, table.count_at)
        entry = struct.Struct(order + table.entry)
        end = table.entries_at + count * entry.size
        if end <= len(data):
            return _Rows(rows=list(entry.iter_unpack(data[table.entries_at : end])), end=end)
    return None


def _string(strings: bytes, start: int) -> str:
    end = strings.find(b"\0", start, start + _LONGEST_PATH)
    if end < 0:
        return ""
    return decode(strings[start:end])
