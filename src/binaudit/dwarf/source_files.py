"""The paths of source files, from the header of each unit's line table."""

import posixpath
from typing import Any, NamedTuple

from binaudit.dwarf.compiled_units import text_of
from binaudit.dwarf.forms import FORMS, UnitFormat, read_number
from binaudit.dwarf.skimming import SkimmedUnit, SkimmedUnits
from binaudit.names.encoding import decode

MARK_OF_DWARF64 = b"\xff" * 4
_PATH, _DIRECTORY = 1, 2  # the DW_LNCT codes of two columns


class _LineTablePlace(NamedTuple):
    is_shared: bool
    offset: int


class SourceFiles:
    def __init__(self, units: SkimmedUnits) -> None:
        # A type unit shares the table of the unit that it came from, and has no directory.
        self._files: dict[_LineTablePlace, dict[int, str]] = {}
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
        if table not in self._files:
            self._files[table] = _read_files(unit, table.offset)
        file = self._files[table].get(number)
        if not file:
            return ""
        directory = self._directories.get(_table_of(unit.importer or unit), "")
        return posixpath.normpath(posixpath.join(directory, file))


def directories_of(unit: SkimmedUnit) -> set[str]:
    """The one that it was compiled in, and that of its source."""
    top = unit.decoder.get_top_DIE()
    directory = text_of(top, "DW_AT_comp_dir")
    source = posixpath.join(directory, text_of(top, "DW_AT_name"))
    return set(map(posixpath.normpath, (directory, posixpath.dirname(source))))


def _table_of(unit: SkimmedUnit) -> _LineTablePlace | None:
    table = unit.decoder.get_top_DIE().attributes.get("DW_AT_stmt_list")
    return _LineTablePlace(is_shared=unit.is_shared, offset=table.value) if table else None


def _read_files(unit: SkimmedUnit, offset: int) -> dict[int, str]:
    """By number, and relative to the unit's directory.

    pyelftools never returns from a damaged table that has no columns and a huge number of rows.
    """
    data = unit.lines
    if not data:
        return {}
    # With -gdwarf64, the assembler may still write this table in the 32-bit format.
    is_wide = data.startswith(MARK_OF_DWARF64, offset)
    format = unit.format._replace(offset_size=8 if is_wide else 4)
    version, position = format.read(data, offset + (12 if is_wide else 4), 2)
    position += format.offset_size + {2: 4, 3: 4, 4: 5, 5: 7}[version]  # to the first free opcode
    position += data[position]  # past the lengths of the opcodes below it
    if version < 5:
        return _listed_files(data, position, format)

    rows, position = _rows(unit, position, format)
    directories = [b"", *(row[_PATH] for row in rows[1:])]
    rows, _ = _rows(unit, position, format)
    return {
        number: decode(posixpath.join(directories[row.get(_DIRECTORY, 0)], row[_PATH]))
        for number, row in enumerate(rows)
    }


def _listed_files(data: bytes, position: int, format: UnitFormat) -> dict[int, str]:
    """Before DWARF 5: the directories and then the files, each list ending with a zero."""
    string = format.size_of("DW_FORM_string")
    directories = [b""]
    while data[position]:
        directory, position = format.read(data, position, string)
        directories.append(directory)
    position += 1
    files: dict[int, str] = {}
    while data[position]:
        name, position = format.read(data, position, string)
        index, position = read_number(data, position)
        _time, position = read_number(data, position)
        _size, position = read_number(data, position)
        files[len(files) + 1] = decode(posixpath.join(directories[index], name))
    return files


def _rows(unit: SkimmedUnit, position: int, format: UnitFormat) -> tuple[list[dict[int, Any]], int]:
    """A table of DWARF 5, which first describes its columns, and where it ends."""
    data = unit.lines
    columns = []
    count, position = format.read(data, position, 1)
    for _ in range(count):
        content, position = read_number(data, position)
        form, position = read_number(data, position)
        columns.append((content, FORMS[form], format.size_of(FORMS[form])))
    rows = []
    count, position = read_number(data, position)
    for _ in range(count):
        start, row = position, {}
        for content, name, size in columns:
            value, position = format.read(data, position, size)
            row[content] = unit.string(name, value) if content == _PATH else value
        if not start < position <= len(data):
            raise ValueError("a table of source files is cut short")
        rows.append(row)
    return rows, position
