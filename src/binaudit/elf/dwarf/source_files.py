"""The paths of source files, from the header of each unit's line table."""

import posixpath
from typing import Any, NamedTuple

from elftools.common.utils import struct_parse
from elftools.dwarf.structs import DWARFStructs

from binaudit.elf.dwarf.skimming import SkimmedUnit, SkimmedUnits
from binaudit.elf.dwarf.units import text_of
from binaudit.names.encoding import decode

_MARK_OF_DWARF64 = b"\xff" * 4


class _Table(NamedTuple):
    is_shared: bool
    offset: int


class SourceFiles:
    def __init__(self, units: SkimmedUnits) -> None:
        # A type unit shares the table of the unit that it came from, and has no directory.
        self._paths: dict[_Table | None, dict[int, str]] = {}
        self._directories = {
            _table_of(unit): directory
            for unit in units.own
            if (directory := text_of(unit.decoder.get_top_DIE(), "DW_AT_comp_dir"))
        }

    def path(self, unit: SkimmedUnit, number: int | None) -> str:
        """Empty if it is not recorded."""
        table = _table_of(unit)
        if number is None or table is None:
            return ""
        if table not in self._paths:
            self._paths[table] = _read_paths(unit, table.offset)
        path = self._paths[table].get(number)
        if not path:
            return ""
        directory = self._directories.get(_table_of(unit.importer or unit), "")
        return posixpath.normpath(posixpath.join(directory, path))


def _table_of(unit: SkimmedUnit) -> _Table | None:
    table = unit.decoder.get_top_DIE().attributes.get("DW_AT_stmt_list")
    return _Table(is_shared=unit.is_shared, offset=table.value) if table else None


def _read_paths(unit: SkimmedUnit, offset: int) -> dict[int, str]:
    section = unit.decoder.dwarfinfo.debug_line_sec
    if section is None:
        return {}
    section.stream.seek(offset)
    # With -gdwarf64, the assembler may still write this table in the 32-bit format.
    structs = DWARFStructs(
        little_endian=unit.format.order == "little",
        dwarf_format=64 if section.stream.read(4) == _MARK_OF_DWARF64 else 32,
        address_size=unit.format.address_size,
        dwarf_version=unit.format.version,
    )
    header = struct_parse(structs.Dwarf_lineprog_header, section.stream, offset)
    if header.version < 5:
        directories = ["", *map(decode, header.include_directory)]
        return {
            number: posixpath.join(directories[file.dir_index], decode(file.name))
            for number, file in enumerate(header.file_entry, 1)
        }

    directories = _names(unit, header.directory_entry_format, header.directories)
    names = _names(unit, header.file_name_entry_format, header.file_names)
    directories[:1] = [""]  # it is the unit's own directory
    return {
        number: posixpath.join(directories[file.get("DW_LNCT_directory_index", 0)], names[number])
        for number, file in enumerate(header.file_names)
    }


def _names(unit: SkimmedUnit, columns: Any, rows: Any) -> list[str]:
    forms = {column.content_type: column.form for column in columns}
    return [decode(unit.string(forms["DW_LNCT_path"], row.DW_LNCT_path)) for row in rows]
