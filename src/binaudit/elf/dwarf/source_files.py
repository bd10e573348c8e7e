"""The paths of source files, from the header of each unit's line table."""

import posixpath

from binaudit.elf.dwarf.skimming import SkimmedUnit
from binaudit.elf.dwarf.units import text_of
from binaudit.names.encoding import decode


def source_file(unit: SkimmedUnit, number: int | None) -> str:
    """Empty if it is not recorded."""
    dwarf = unit.decoder.dwarfinfo
    if number is None or dwarf.debug_line_sec is None:
        return ""
    table = dwarf.line_program_for_CU(unit.decoder)  # type: ignore[arg-type]
    if table is None:
        return ""
    first = 0 if table["version"] >= 5 else 1
    files, directories = table["file_entry"] or [], table["include_directory"] or []
    if not 0 <= number - first < len(files):
        return ""
    file = files[number - first]
    directory = directories[file.dir_index - first] if file.dir_index >= first else b""
    start = text_of(unit.decoder.get_top_DIE(), "DW_AT_comp_dir")
    if not first:  # the table has it too, which is all that a type unit has
        start = decode(directories[0])
        directory = directory if file.dir_index else b""
    return posixpath.normpath(posixpath.join(start, decode(directory), decode(file.name)))
