"""The flags that each compilation unit recorded, and the code of which nothing is recorded."""

from dataclasses import dataclass
from functools import cache

from binaudit.dwarf.code_map import CodeMap
from binaudit.dwarf.origins import LINK_TIME_PRODUCER, CompiledUnit
from binaudit.elf.compressed import expanded_pieces
from binaudit.elf.facts import Facts, per_file
from binaudit.elf.tables.symbols import static_table
from binaudit.elf.toolchain import RUNTIME_UNIT
from binaudit.model.items import Evidence
from binaudit.model.units import listed
from binaudit.names.compiler_flags import flags_in_force, is_from_gcc
from binaudit.names.encoding import decode

_NAMELESS = "a unit in .GCC.command.line"
_START_UP_DATA = ("abi-note.c", "init.c", "crtstuff.c", "static-reloc.c", "elf-init.c")
_RECORD_THEM = "compile with -g, and for Clang -grecord-command-line, or give --debug"
_SPLIT = "flags in .dwo and .dwp files are not read; build without -gsplit-dwarf"


@dataclass(frozen=True, kw_only=True)
class Compilation:
    """The units that were compiled with one command line."""

    line: str
    flags: tuple[str, ...]  # those in force
    units: list[str]

    @property
    def by_gcc(self) -> bool:
        return is_from_gcc(self.line)


@dataclass(frozen=True, kw_only=True)
class RecordedFlags:
    compilations: list[Compilation]
    gap: Evidence  # why some code may have been compiled otherwise


@per_file
def recorded_flags(facts: Facts) -> RecordedFlags:
    from binaudit.dwarf.compiled_units import read_units  # it brings pyelftools' DWARF

    flags_of = cache(flags_in_force)
    units = read_units(facts)
    code_map = CodeMap(facts.headers, static_table(facts.debug_sections.headers))

    names_by_line: dict[str, list[str]] = {}
    for unit in units:
        if not _is_start_up(unit, code_map):
            names_by_line.setdefault(unit.producer, []).append(unit.name)
    described = {flags_of(unit.producer) for unit in units}
    for line in _command_lines(facts):
        if flags_of(line) not in described:
            names_by_line[line] = [_NAMELESS]

    # Each function keeps the flags of its source through link-time optimisation, so the flags of
    # the link are not judged.
    compilations = [
        Compilation(line=line, flags=flags_of(line), units=names)
        for line, names in names_by_line.items()
        if flags_of(line) and not line.startswith(LINK_TIME_PRODUCER)
    ]
    if not compilations:
        gap = _split_gap(units) or ("no unit recorded its flags", _RECORD_THEM)
        return RecordedFlags(compilations=[], gap=gap)
    if len(compilations) == 1 and _is_one_unit(facts):
        return RecordedFlags(compilations=compilations, gap=())
    recording = [unit for unit in units if flags_of(unit.producer)]
    silent = [unit for unit in units if not flags_of(unit.producer)]
    return RecordedFlags(compilations=compilations, gap=_gap(facts, code_map, recording, silent))


def _split_gap(units: list[CompiledUnit]) -> Evidence:
    names = [unit.name for unit in units if unit.name.endswith(".dwo")]
    return (f"it leaves its flags to {listed(names)}", _SPLIT) if names else ()


def _is_start_up(unit: CompiledUnit, code_map: CodeMap) -> bool:
    if not RUNTIME_UNIT.search(unit.producer):
        return False
    if not unit.code:
        return unit.name.rpartition("/")[2] in _START_UP_DATA
    return all(map(code_map.is_start_up, unit.code))


def _command_lines(facts: Facts) -> list[str]:
    """Before version 11, gcc wrote each flag apart. The linker mixes those, so they say nothing."""
    section = facts.headers.section(".GCC.command.line")
    if section is None:
        return []
    lines = map(decode, b"".join(expanded_pieces(facts.headers, section)).split(b"\0"))
    return [line for line in lines if not line.startswith("-")]


def _is_one_unit(facts: Facts) -> bool:
    """An object file with no DWARF, unless `ld -r` made it of several."""
    if facts.kind != "object" or facts.debug_sections.section(".debug_info"):
        return False
    return sum(symbol.type == "file" for symbol in facts.static_symbols) == 1


def _gap(
    facts: Facts, code_map: CodeMap, recording: list[CompiledUnit], silent: list[CompiledUnit]
) -> Evidence:
    if not recording:
        return ".GCC.command.line does not say which code its flags are for", _RECORD_THEM
    if not facts.headers.sections:
        return ("it has no section headers to say where its code is",)
    has_link_time_unit = any(unit.producer.startswith(LINK_TIME_PRODUCER) for unit in recording)
    unrecorded = []
    for unit in silent:
        # Under link-time optimisation, a source's code is listed in the unit of the link.
        may_have_code = has_link_time_unit and not unit.code and is_from_gcc(unit.producer)
        if may_have_code or not all(map(code_map.is_start_up, unit.code)):
            unrecorded.append(unit.name)
    if unrecorded:
        names = listed(list(dict.fromkeys(unrecorded)))
        return _split_gap(silent) or (f"no flags are recorded for {names}",)
    outside = code_map.outside(code for unit in recording for code in unit.code)
    if outside:
        return (f"no unit with recorded flags holds {listed(outside)}",)
    return ()
