"""Moves among the entries of a file's units, and reads their fields as they are stored."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from io import BytesIO
from typing import Any, NamedTuple, cast

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DWARFInfo
from elftools.dwarf.typeunit import TypeUnit

from binaudit.dwarf.abbreviations import Abbreviation, Abbreviations, Fields
from binaudit.dwarf.compiled_units import origin_of
from binaudit.dwarf.forms import IN_THE_UNIT, UnitFormat, read_number
from binaudit.dwarf.origins import UnitOrigin

# Where an entry is: its offset, as if the sections that hold units lay far apart in one file.
Place = int
_INFO, _TYPES, _SHARED = 0, 1 << 40, 2 << 40

_IN_THE_SHARED_FILE = ("DW_FORM_GNU_ref_alt", "DW_FORM_ref_sup4", "DW_FORM_ref_sup8")


def _bytes_of(section: DebugSectionDescriptor | None) -> bytes:
    return cast(BytesIO, section.stream).getvalue() if section else b""  # this makes no copy


class _Sections:
    def __init__(self, dwarf: DWARFInfo) -> None:
        self.abbreviations = Abbreviations(_bytes_of(dwarf.debug_abbrev_sec))
        self.string_offsets = _bytes_of(dwarf.debug_str_offsets_sec)
        self.addresses = _bytes_of(dwarf.debug_addr_sec)
        shared = dwarf.supplementary_dwarfinfo
        shared_strings = _bytes_of(shared.debug_str_sec) if shared else b""
        self.strings = {
            "DW_FORM_strp": _bytes_of(dwarf.debug_str_sec),
            "DW_FORM_line_strp": _bytes_of(dwarf.debug_line_str_sec),
            "DW_FORM_GNU_strp_alt": shared_strings,
            "DW_FORM_strp_sup": shared_strings,
        }


class SkimmedUnit:
    """A position counts from the start of the unit's section. Adding `base` makes it a place."""

    def __init__(self, unit: CompileUnit | TypeUnit, file: _Sections, base: int) -> None:
        dwarf = unit.dwarfinfo
        section = dwarf.debug_types_sec if base == _TYPES else dwarf.debug_info_sec
        assert section is not None
        self.decoder = unit
        self.stream = section.stream
        self.data = _bytes_of(section)
        self.base = base
        self.first = unit.cu_die_offset
        self.end = unit.cu_offset + unit.size
        if not self.first <= self.end <= len(self.data):
            raise ValueError("a unit is cut short")
        self.format = UnitFormat(
            order="little" if dwarf.config.little_endian else "big",
            version=unit["version"],
            address_size=unit["address_size"],
            offset_size=unit.dwarf_format() // 8,
        )
        self._file = file
        self.lines = _bytes_of(dwarf.debug_line_sec)
        self.abbreviations = file.abbreviations.table(unit["debug_abbrev_offset"], self.format)
        cast(Any, unit).get_abbrev_table = lambda: self.abbreviations
        self.importer: SkimmedUnit | None = None  # the compiled unit that uses a partial one

    @property
    def is_shared(self) -> bool:
        return self.base == _SHARED

    @property
    def is_partial(self) -> bool:
        return self.decoder.get_top_DIE().tag == "DW_TAG_partial_unit"

    @cached_property
    def origin(self) -> UnitOrigin:
        return self.importer.origin if self.importer else origin_of(self.decoder.get_top_DIE())

    def skim(self, position: int) -> tuple[Abbreviation, Fields, int]:
        """The entry at this position, and where its children or the next entry start."""
        code, position = read_number(self.data, position)
        abbreviation = self.abbreviations[code]
        fields, position = abbreviation.skim(self.data, position)
        return abbreviation, fields, position

    def children(self, position: int) -> Iterator[tuple[Place, Abbreviation]]:
        data = self.data
        parent, _, position = self.skim(position)
        depth = int(parent.has_children)
        while depth and position < self.end:
            start = position
            code, position = read_number(data, start)
            if not code:
                depth -= 1
                continue
            abbreviation = self.abbreviations[code]
            if depth == 1:
                yield self.base + start, abbreviation
            if abbreviation.size is not None and not abbreviation.has_children:
                position += abbreviation.size
                continue
            fields, position = abbreviation.skim(data, position)
            if sibling := self.sibling(abbreviation, fields, position):
                position = sibling
            elif abbreviation.has_children:
                depth += 1

    def skip(self, abbreviation: Abbreviation, position: int) -> int:
        """Past the children of an entry that `ends_in_sibling`, from the start of its fields."""
        end = position + (abbreviation.size or 0)
        offset = int.from_bytes(self.data[end - 4 : end], self.format.order)
        return self.sibling(abbreviation, {"DW_AT_sibling": offset}, end) or end

    def sibling(self, abbreviation: Abbreviation, fields: Fields, end: int) -> int | None:
        """Where the entry's children end, if it says so."""
        if abbreviation.forms.get("DW_AT_sibling") not in IN_THE_UNIT:
            return None
        position: int = self.decoder.cu_offset + fields["DW_AT_sibling"]
        if not end <= position <= self.end:
            raise ValueError("an entry's sibling is out of range")
        return position

    def shapes(self) -> Iterator[Abbreviation]:
        """Of every entry."""
        position = self.first
        while position < self.end:
            if self.data[position]:
                abbreviation, _, position = self.skim(position)
                yield abbreviation
            else:
                position += 1

    def string(self, form: str, value: Any) -> bytes:
        if form == "DW_FORM_string":
            return bytes(value)
        if form.startswith("DW_FORM_strx"):
            size = self.format.offset_size
            value = self._row(self._file.string_offsets, "DW_AT_str_offsets_base", value, size)
            form = "DW_FORM_strp"
        strings = self._file.strings[form]
        return strings[value : strings.index(0, value)]

    def indexed_address(self, index: int) -> int:
        return self._row(self._file.addresses, "DW_AT_addr_base", index, self.format.address_size)

    def _row(self, table: bytes, base: str, index: int, size: int) -> int:
        start = self.decoder.get_top_DIE().attributes[base].value + index * size
        if start + size > len(table):
            raise IndexError("an index is out of range")
        return int.from_bytes(table[start : start + size], self.format.order)


class SkimmedEntry(NamedTuple):
    unit: SkimmedUnit
    place: Place
    shape: Abbreviation
    fields: Fields

    def text(self, name: str = "DW_AT_name") -> bytes:
        form = self.shape.forms.get(name)
        return self.unit.string(form, self.fields[name]) if form else b""


class SkimmedUnits:
    """Those of a file, and of the file that it shares with others through dwz."""

    def __init__(self, dwarf: DWARFInfo) -> None:
        file = _Sections(dwarf)
        self.own = [SkimmedUnit(unit, file, _INFO) for unit in dwarf.iter_CUs()]
        self.own += [SkimmedUnit(unit, file, _TYPES) for unit in dwarf.iter_TUs()]
        self._all = list(self.own)
        if (shared := dwarf.supplementary_dwarfinfo) and shared.has_debug_info:
            file = _Sections(shared)
            self._all += [SkimmedUnit(unit, file, _SHARED) for unit in shared.iter_CUs()]
        self._starts = [unit.base + unit.first for unit in self._all]
        self.skim = lru_cache(maxsize=256)(self._skim)  # one entry is asked about many times
        self._by_signature: dict[int, Place] = {}
        for unit in self.own:
            header = unit.decoder.header
            if "type_offset" in header:
                signature = header["signature" if unit.base == _TYPES else "type_signature"]
                start = unit.base + unit.decoder.cu_offset
                self._by_signature[signature] = start + header["type_offset"]

    def holding(self, place: Place) -> SkimmedUnit:
        unit = self._all[bisect_right(self._starts, place) - 1]
        if not unit.first <= place - unit.base < unit.end:
            raise ValueError("a reference leads to no unit")
        return unit

    def _skim(self, place: Place) -> SkimmedEntry:
        unit = self.holding(place)
        abbreviation, fields, _ = unit.skim(place - unit.base)
        return SkimmedEntry(unit, place, abbreviation, fields)

    def follow(self, entry: SkimmedEntry, *names: str) -> Place | None:
        """The first of these references that the entry has."""
        for name in names:
            if name in entry.fields:
                return self.target(entry.unit, entry.shape.forms[name], entry.fields[name])
        return None

    def declaration(self, entry: SkimmedEntry) -> SkimmedEntry:
        """The entry that this one completes, or else itself."""
        place = self.follow(entry, "DW_AT_specification")
        return self.skim(place) if place else entry

    def target(self, unit: SkimmedUnit, form: str, value: int) -> Place:
        """Of a reference that an entry of this unit holds."""
        if form in IN_THE_UNIT:
            return unit.base + unit.decoder.cu_offset + value
        if form == "DW_FORM_ref_addr":
            return (_SHARED if unit.is_shared else _INFO) + value
        if form in _IN_THE_SHARED_FILE:
            return _SHARED + value
        if form == "DW_FORM_ref_sig8":
            return self._by_signature[value]
        raise ValueError(f"{form} is no reference")
