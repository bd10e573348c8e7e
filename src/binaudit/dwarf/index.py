"""One quick pass over the units, which finds functions, variables and the types that have names."""

from collections import defaultdict
from collections.abc import Set
from typing import Literal, NamedTuple

from binaudit.dwarf.abbreviations import Abbreviation
from binaudit.dwarf.forms import read_number
from binaudit.dwarf.skimming import Place, SkimmedEntry, SkimmedUnit, SkimmedUnits

RECORD_TAGS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
ENUMERATION = "DW_TAG_enumeration_type"
LINKAGE_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name")
# In place of the entry that a type or namespace is declared in.
GLOBAL, LOCAL = 0, -1

_FUNCTION, _VARIABLE, _TYPEDEF = "DW_TAG_subprogram", "DW_TAG_variable", "DW_TAG_typedef"
_SCOPES = frozenset((*RECORD_TAGS, "DW_TAG_namespace"))
_TYPES = frozenset((*RECORD_TAGS, ENUMERATION))
_NAMED_BY_OTHERS = frozenset((*RECORD_TAGS, "DW_TAG_array_type", "DW_TAG_subroutine_type"))
_INDEXED = _SCOPES | {ENUMERATION, _FUNCTION, _VARIABLE, _TYPEDEF, "DW_TAG_imported_unit"}

_OP_ADDR, _OP_ADDRX, _OP_CONSTX = 0x03, 0xA1, 0xA2
_OP_CONST4U, _OP_CONST8U = 0x0C, 0x0E
_OPS_OF_THREADS = (0x9B, 0xE0)

Site = tuple[bytes, int | None, Place]  # a name, a line and the entry


class Address(NamedTuple):
    space: Literal["code", "data", "thread"]
    value: int


class EntryIndex:
    """Of functions and variables, it keeps only those at these addresses or with these names."""

    def __init__(self, units: SkimmedUnits, addresses: Set[Address], names: Set[bytes]) -> None:
        self.at_address: dict[Address, list[Place]] = defaultdict(list)
        self.in_parts: list[Place] = []  # functions that have a list of ranges for an address
        self.with_name: dict[bytes, list[Place]] = defaultdict(list)
        self.completions: dict[Place, list[Place]] = defaultdict(list)  # of a declaration
        # Records and enumerations outside functions, by their own names, which may be empty.
        self.definitions: dict[bytes, list[Place]] = defaultdict(list)
        self.declarations: dict[bytes, list[Place]] = defaultdict(list)
        # The definitions and typedefs, by a unit's number for their file.
        self.by_file: dict[tuple[SkimmedUnit, int | None], list[Site]] = defaultdict(list)
        self.parents: dict[Place, Place] = {}  # of what is not global
        self.typedefs: dict[Place, Place] = {}  # the first that names each type

        self._units = units
        self._addresses = addresses
        self._names = names
        # C++ can export a function's static variables, and the methods of its local classes.
        self._wants_locals = any(name.startswith(b"_ZZ") for name in names)
        self._waiting: list[SkimmedUnit] = []
        self._scan_all()

    def _scan_all(self) -> None:
        """A partial unit counts only if it is imported: the shared file serves other files too."""
        for unit in self._units.own:
            if unit.is_partial or unit.origin.is_skeleton or unit.origin.language == "assembly":
                continue
            self._waiting.append(unit)
            while self._waiting:
                self._scan(self._waiting.pop())

    def _scan(self, unit: SkimmedUnit) -> None:
        data, abbreviations, end = unit.data, unit.abbreviations, unit.end
        is_c = unit.origin.language == "C"
        position = unit.skim(unit.first)[2]
        scope = GLOBAL
        outer: list[Place] = []
        while position < end:
            start = position
            code, position = read_number(data, start)
            if not code:
                scope = outer.pop() if outer else GLOBAL
                continue
            abbreviation = abbreviations[code]
            tag = abbreviation.tag
            if is_c and abbreviation.ends_in_sibling and _is_nameless(abbreviation):
                position = unit.skip(abbreviation, position)
                continue
            if tag not in _INDEXED and abbreviation.size is not None:
                position += abbreviation.size
                if abbreviation.has_children:
                    outer.append(scope)
                continue

            fields, position = abbreviation.skim(data, position)
            place = unit.base + start
            if tag in _INDEXED:
                self._note(SkimmedEntry(unit, place, abbreviation, fields), scope)
            if not abbreviation.has_children:
                continue
            is_wanted = not is_c and (tag in _SCOPES or self._wants_locals)
            if not is_wanted and (sibling := unit.sibling(abbreviation, fields, position)):
                position = sibling
                continue
            outer.append(scope)
            if tag == _FUNCTION:
                scope = LOCAL
            elif tag in _SCOPES and scope != LOCAL and not is_c:
                scope = place

    def _note(self, entry: SkimmedEntry, scope: Place) -> None:
        tag = entry.shape.tag
        if tag in (_FUNCTION, _VARIABLE):
            if tag == _FUNCTION or scope != LOCAL or self._wants_locals:
                self._note_address(entry)
                self._note_name(entry)
            return
        if tag == "DW_TAG_imported_unit":
            self._import(entry)
            return
        if scope != GLOBAL:
            self.parents[entry.place] = scope
        if tag == _TYPEDEF and (target := self._units.follow(entry, "DW_AT_type")):
            self.typedefs.setdefault(target, entry.place)
            if scope != LOCAL:
                self._note_site(entry, entry.text())
        elif tag in _TYPES and scope != LOCAL and entry.unit.origin.language != "other":
            self._note_type(entry)

    def _note_type(self, entry: SkimmedEntry) -> None:
        if "DW_AT_signature" in entry.fields:  # it only stands for the one in a type unit
            return
        name = entry.text() or self._units.declaration(entry).text()
        if entry.fields.get("DW_AT_declaration"):
            self.declarations[name].append(entry.place)
            return
        self.definitions[name].append(entry.place)
        self._note_site(entry, name)

    def _note_site(self, entry: SkimmedEntry, name: bytes) -> None:
        fields = entry.fields
        in_file = self.by_file[entry.unit, fields.get("DW_AT_decl_file")]
        in_file.append((name, fields.get("DW_AT_decl_line"), entry.place))

    def _import(self, entry: SkimmedEntry) -> None:
        place = self._units.follow(entry, "DW_AT_import")
        if place is None:
            raise ValueError("an import names no unit")
        imported = self._units.holding(place)
        if imported.is_partial and imported.importer is None:
            imported.importer = entry.unit.importer or entry.unit
            self._waiting.append(imported)

    def _note_address(self, entry: SkimmedEntry) -> None:
        if "DW_AT_ranges" in entry.fields:
            self.in_parts.append(entry.place)
        elif (address := address_of(entry)) and address in self._addresses:
            self.at_address[address].append(entry.place)

    def _note_name(self, entry: SkimmedEntry) -> None:
        if declaration := self._units.follow(entry, "DW_AT_specification"):
            self.completions[declaration].append(entry.place)
        name = entry.text(LINKAGE_NAMES[0]) or entry.text(LINKAGE_NAMES[1])
        if not name and "DW_AT_external" in entry.fields:
            name = entry.text()
        if name and name in self._names:
            self.with_name[name].append(entry.place)


def _is_nameless(shape: Abbreviation) -> bool:
    """A type that only another entry leads to. They are most of what libpython's units hold."""
    return shape.tag in _NAMED_BY_OTHERS and "DW_AT_name" not in shape.forms


def address_of(entry: SkimmedEntry) -> Address | None:
    """Of a function in one piece, or of a variable that lies in one place."""
    unit, _, shape, fields = entry
    if form := shape.forms.get("DW_AT_low_pc"):
        value = fields["DW_AT_low_pc"]
        return Address("code", value if form == "DW_FORM_addr" else unit.indexed_address(value))
    location = fields.get("DW_AT_location")
    if not location or not isinstance(location, bytes):
        return None
    if location[0] in (_OP_ADDRX, _OP_CONSTX):
        index, end = read_number(location, 1)
        value = unit.indexed_address(index)
    elif location[0] in (_OP_ADDR, _OP_CONST4U, _OP_CONST8U):
        end = 1 + {_OP_CONST4U: 4, _OP_CONST8U: 8}.get(location[0], unit.format.address_size)
        value = int.from_bytes(location[1:end], unit.format.order)
    else:
        return None
    if len(location) == end + 1 and location[end] in _OPS_OF_THREADS:
        return Address("thread", value)
    is_plain = len(location) == end and location[0] in (_OP_ADDR, _OP_ADDRX)
    return Address("data", value) if is_plain else None
