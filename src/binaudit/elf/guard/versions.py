"""The tables of needed and defined symbol versions.

Each is a chain of records with no stated size. LIEF trusts the counts in the records, while the
loader follows the links, so a count that is too low would hide a version.
"""

from collections.abc import Iterator
from typing import Any

from binaudit.elf.tables.dynamic import INDEX_MASK, Dynamic, Tag, Version, Versions
from binaudit.elf.tables.records import Layout
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

_MOST_VERSIONS = INDEX_MASK + 1


def read_versions(dynamic: Dynamic) -> Versions:
    return Versions(
        needed=_needed(dynamic) if Tag.VERNEED in dynamic else [],
        defined=list(_defined(dynamic)) if Tag.VERDEF in dynamic else [],
    )


def _needed(dynamic: Dynamic) -> list[Version]:
    records = dynamic.headers.records
    table = dynamic.table(Tag.VERNEED)
    libraries = _chain(table, 0, records["Elf_Verneed"], "vn_next")
    if dynamic.values.get(Tag.VERNEEDNUM) not in (None, len(libraries)):
        raise InputError("damaged: the version-needs table is not as long as DT_VERNEEDNUM says")
    needed: list[Version] = []
    for offset, row in libraries.items():
        library = dynamic.string_at(row.vn_file, "a versioned library's name")
        versions = _chain(table, offset + row.vn_aux, records["Elf_Vernaux"], "vna_next")
        if len(versions) != row.vn_cnt or len(needed) > _MOST_VERSIONS:
            raise InputError(
                f"damaged: the versions needed from {library} are not as many as stated"
            )
        for version in versions.values():
            name = dynamic.string_at(version.vna_name, "a version")
            index, flags = version.vna_other, version.vna_flags
            needed.append(Version(index=index, name=name, library=library, flags=flags))
    return needed


def _defined(dynamic: Dynamic) -> Iterator[Version]:
    records = dynamic.headers.records
    table = dynamic.table(Tag.VERDEF)
    name_layout = records["Elf_Verdaux"]
    for offset, row in _chain(table, 0, records["Elf_Verdef"], "vd_next").items():
        # Like the loader, take the first name and ignore the rest, which are its parents'.
        first = name_layout.read(table.read(offset + row.vd_aux, name_layout.size, "a version"))
        yield Version(index=row.vd_ndx, name=dynamic.string_at(first.vda_name, "a version"))


def _chain(table: FileSlice, offset: int, layout: Layout, distance_field: str) -> dict[int, Any]:
    """Records by their offsets. Each gives the distance to the next, which is 0 in the last."""
    rows: dict[int, Any] = {}
    while len(rows) < _MOST_VERSIONS:
        rows[offset] = layout.read(table.read(offset, layout.size, "a version table"))
        distance = getattr(rows[offset], distance_field)
        if not distance:
            return rows
        offset += distance
    raise InputError("damaged: a version table does not end")
