"""The tables of needed and defined symbol versions.

Each is a chain of records with no stated size. LIEF trusts the counts in the records, while the
loader follows the links, so a count that is too low would hide a version. The links are followed
here to find where a table ends and how many versions LIEF must return.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from binaudit.elf.tables.decoding import Versions, VersionTable, decode_versions
from binaudit.elf.tables.records import Layout, Records
from binaudit.elf.tables.strings import NameCopier, name_at
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

INDEX_MASK = 0x7FFF  # the top bit of a version's index marks it as hidden
_WEAK = 0x2  # VER_FLG_WEAK
_MOST_VERSIONS = INDEX_MASK + 1


class _Link(NamedTuple):
    offset: int
    record: Any


def read_versions(
    records: Records,
    *,
    strings: FileSlice,
    needs: FileSlice | None,
    library_count: int | None,
    definitions: FileSlice | None,
) -> Versions:
    """`needs` and `definitions` start at their tables and may go on past them."""
    walk = _Walk(records, strings)
    need_table = definition_table = VersionTable()
    if needs is not None:
        need_table = walk.needs(needs, library_count)
    if definitions is not None:
        definition_table = walk.definitions(definitions)
    versions = decode_versions(
        records, needs=need_table, definitions=definition_table, strings=walk.names.table()
    )
    if not walk.weak:
        return versions
    needed = [replace(need, is_weak=need.index in walk.weak) for need in versions.needed]
    return replace(versions, needed=needed)


class _Walk:
    """Copies version tables, pointing their names into one small string table."""

    def __init__(self, records: Records, strings: FileSlice) -> None:
        self._records = records
        self._strings = strings
        self.names = NameCopier(strings)
        self.weak: set[int] = set()  # the indices of the weak needs

    def needs(self, table: FileSlice, library_count: int | None) -> VersionTable:
        library_layout = self._records["Elf_Verneed"]
        version_layout = self._records["Elf_Vernaux"]
        libraries = _chain(table, 0, library_layout, "vn_next")
        if library_count not in (None, len(libraries)):
            raise InputError(
                "damaged: the version-needs table is not as long as DT_VERNEEDNUM says"
            )
        copy = bytearray()
        count = 0
        for library in libraries:
            record = library.record
            file = self.names.copy(record.vn_file, "a versioned library's name")
            _put(copy, library.offset, library_layout.repack(record, vn_file=file))
            versions = _chain(table, library.offset + record.vn_aux, version_layout, "vna_next")
            if len(versions) != record.vn_cnt or count > _MOST_VERSIONS:
                source = decode(name_at(self._strings, record.vn_file, "a library's name"))
                raise InputError(
                    f"damaged: the versions needed from {source} are not as many as stated"
                )
            for version in versions:
                if version.record.vna_flags & _WEAK:
                    self.weak.add(version.record.vna_other)
                name = self.names.copy(version.record.vna_name, "a version")
                _put(copy, version.offset, version_layout.repack(version.record, vna_name=name))
            count += len(versions)
        return VersionTable(data=bytes(copy), length=len(libraries), versions=count)

    def definitions(self, table: FileSlice) -> VersionTable:
        definition_layout = self._records["Elf_Verdef"]
        name_layout = self._records["Elf_Verdaux"]
        definitions = _chain(table, 0, definition_layout, "vd_next")
        copy = bytearray()
        for definition in definitions:
            # Like the loader, take the first name and ignore the rest, which are its parents'.
            _put(copy, definition.offset, definition_layout.repack(definition.record, vd_cnt=1))
            offset = definition.offset + definition.record.vd_aux
            first = name_layout.read(table.read(offset, name_layout.size, "a version"))
            name = self.names.copy(first.vda_name, "a version")
            _put(copy, offset, name_layout.repack(first, vda_name=name))
        return VersionTable(data=bytes(copy), length=len(definitions), versions=len(definitions))


def _chain(table: FileSlice, offset: int, layout: Layout, distance_field: str) -> list[_Link]:
    """Records that each give the distance to the next, which is 0 in the last."""
    links: list[_Link] = []
    while len(links) < _MOST_VERSIONS:
        record = layout.read(table.read(offset, layout.size, "a version table"))
        links.append(_Link(offset, record))
        distance = getattr(record, distance_field)
        if not distance:
            return links
        offset += distance
    raise InputError("damaged: a version table does not end")


def _put(copy: bytearray, offset: int, record: bytes) -> None:
    copy += bytes(max(0, offset - len(copy)))
    copy[offset : offset + len(record)] = record
