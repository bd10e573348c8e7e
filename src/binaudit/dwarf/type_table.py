"""Builds the table of the types that some entries reach."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Literal

from binaudit.dwarf.cycles import cut_cycles
from binaudit.dwarf.entries import QUALIFIERS, DwarfEntry, NotUnderstoodError
from binaudit.dwarf.index import ENUMERATION
from binaudit.dwarf.members import with_contents
from binaudit.dwarf.named_types import NamedTypes
from binaudit.dwarf.passing import own_passing, stated_passing, whole_passing
from binaudit.dwarf.plain_types import array_counts, read_enumeration, read_scalar
from binaudit.dwarf.signatures import first_type, read_function
from binaudit.dwarf.skimming import Place, SkimmedUnits
from binaudit.dwarf.system_headers import is_system_header
from binaudit.model.data_types import (
    Array,
    DataType,
    Enumeration,
    MemberPointer,
    NotUnderstood,
    Pointer,
    Record,
    Typedef,
    TypeId,
    Void,
)

_KEYWORDS: dict[str, Literal["struct", "class", "union"]] = {
    "DW_TAG_structure_type": "struct",
    "DW_TAG_class_type": "class",
    "DW_TAG_union_type": "union",
}
_DEEPEST = 100  # of pointers, typedefs and the like. Records wait in a list, so they do not count


class TypeTable:
    """Equal types get one number."""

    def __init__(self, units: SkimmedUnits, names: NamedTypes) -> None:
        self._units = units
        self._names = names
        self._types: list[DataType] = []
        self._by_identity: dict[Hashable, TypeId] = {}
        self._by_place: dict[Place, TypeId] = {}
        self._unread: list[tuple[TypeId, Record, DwarfEntry]] = []
        self._passed_as_parts: dict[TypeId, DwarfEntry] = {}
        self.undefined: dict[TypeId, Place] = {}  # the records that are only declared
        self._being_read: set[Place] = set()

    def __getitem__(self, type_id: TypeId) -> DataType:
        return self._types[type_id]

    def add(self, one: DataType, identity: Hashable = None) -> TypeId:
        type_id = self._by_identity.setdefault(identity or one, len(self._types))
        if type_id == len(self._types):
            self._types.append(one)
        return type_id

    def of_root(self, chain: Sequence[DwarfEntry]) -> TypeId:
        """The type of a function or variable."""
        if chain[-1].unit.origin.language not in ("C", "C++"):
            return self.add(NotUnderstood(reason="it is written in neither C nor C++"))
        if chain[0].tag != "DW_TAG_subprogram":
            return self.at(first_type(chain))
        try:
            return self.add(read_function(chain, self.at))
        except NotUnderstoodError as error:
            return self.add(NotUnderstood(reason=str(error)))

    def of_headers(self, wanted_header: Callable[[str], bool]) -> dict[str, TypeId]:
        named: dict[str, TypeId] = {}
        for place in self._names.defined_in(wanted_header):
            tag = self._units.skim(place).shape.tag
            if name := self._names.name(place):
                keyword = _KEYWORDS.get(tag, "enum").replace("class", "struct")
                named.setdefault(f"{keyword} {name}", self.at(place))
            elif tag == ENUMERATION and isinstance(whole := self[self.at(place)], Enumeration):
                # Nothing but its enumerators tells which one it is in another release.
                for name, value in (whole.values or {}).items():
                    key = f"enumerator {self._names.scope(place)}{name}"
                    named[key] = self.add(replace(whole, values={name: value}), key)
        return named

    def finish(self) -> list[DataType]:
        while self._unread:
            type_id, record, entry = self._unread.pop()
            try:
                self._types[type_id] = self._read_record(type_id, record, entry)
            except NotUnderstoodError as error:
                reason = f"{record.keyword} {record.name or 'with no name'}: {error}"
                self._types[type_id] = NotUnderstood(reason=reason)
        for type_id in cut_cycles(self._types):
            whole = self._types[type_id]
            if isinstance(whole, Record) and type_id in self._passed_as_parts:
                origin = self._passed_as_parts[type_id].unit.origin
                omits_more = origin.is_clang or "-femit-struct-debug" in origin.producer
                passing = whole_passing(whole, self._types, omits_only_dynamic=not omits_more)
                self._types[type_id] = replace(whole, passing=passing)
        return self._types

    def at(self, place: Place | None) -> TypeId:
        if place is None:
            return self.add(Void())
        if place in self._by_place:
            return self._by_place[place]
        if place in self._being_read:
            raise ValueError("a type is defined by itself")
        if len(self._being_read) >= _DEEPEST:
            return self.add(NotUnderstood(reason="its types are nested too deeply"))
        self._being_read.add(place)
        try:
            type_id = self._read(DwarfEntry(self._units, place))
        except NotUnderstoodError as error:
            type_id = self.add(NotUnderstood(reason=str(error)))
        self._being_read.remove(place)
        self._by_place[place] = type_id
        return type_id

    def _read(self, entry: DwarfEntry) -> TypeId:
        if "DW_AT_signature" in entry:
            return self.at(entry.reference("DW_AT_signature"))
        if entry.tag in QUALIFIERS:
            return self.at(entry.reference())
        if entry.tag in _KEYWORDS or entry.tag == ENUMERATION:
            return self._named(entry)
        return self.add(self._derived(entry))

    def _derived(self, entry: DwarfEntry) -> DataType:
        word = entry.unit.format.address_size
        match entry.tag.removeprefix("DW_TAG_"):
            case "base_type":
                return read_scalar(entry)
            case "pointer_type" | "reference_type" | "rvalue_reference_type":
                size = entry.number("DW_AT_byte_size") or word
                return Pointer(
                    target=self.at(entry.reference()), size=size, is_to_const=entry.has_const_type()
                )
            case "typedef" | "template_alias":
                return Typedef(
                    name=self._names.name(entry.place),
                    target=self.at(entry.reference()),
                    alignment=entry.number("DW_AT_alignment"),
                )
            case "array_type":
                return self._array(entry)
            case "subroutine_type":
                return read_function([entry], self.at)
            case "ptr_to_member_type":
                member = entry.plain_type()
                is_method = member is not None and member.tag == "DW_TAG_subroutine_type"
                return MemberPointer(
                    owner=self.at(entry.reference("DW_AT_containing_type")),
                    target=self.at(entry.reference()),
                    size=2 * word if is_method else word,
                )
            case "unspecified_type" if "nullptr" in entry.name:
                return Pointer(target=self.at(None), size=word)
            case "unspecified_type":
                raise NotUnderstoodError(f"its type is only given as {entry.name or 'unknown'}")
        raise NotUnderstoodError(f"it uses {entry.tag}")

    def _array(self, entry: DwarfEntry) -> Array:
        outermost, *inner = array_counts(entry)
        if len(inner) > _DEEPEST:
            raise NotUnderstoodError("its types are nested too deeply")
        element = self.at(entry.reference())
        for count in reversed(inner):
            element = self.add(Array(element=element, count=count))
        return Array(element=element, count=outermost, is_vector="DW_AT_GNU_vector" in entry)

    def _named(self, entry: DwarfEntry) -> TypeId:
        place, names = entry.place, self._names
        name = names.name(place)
        is_declared = entry.value("DW_AT_declaration")
        if is_declared and (definition := names.definition(place)):
            return self.at(definition)
        identity = (entry.tag == ENUMERATION, name) if is_declared else names.identity(place)
        if identity in self._by_identity:
            return self._by_identity[identity]
        line = entry.number("DW_AT_decl_line") or 0
        file = names.file(place)
        is_system = is_system_header(file)
        if entry.tag == ENUMERATION:
            enumeration = read_enumeration(entry, name=name, file=file)
            return self.add(replace(enumeration, line=line, is_system=is_system), identity)

        record = Record(keyword=_KEYWORDS[entry.tag], name=name, size=None, passing=None)
        if is_declared:
            mentioned = map(names.called, names.mentioned(place)) if record.is_standard else ()
            arguments = tuple(map(self.at, filter(None, mentioned)))
            type_id = self.add(replace(record, arguments=arguments), identity)
            self.undefined[type_id] = place
            return type_id
        record = replace(record, file=file, line=line, is_system=is_system)
        type_id = self.add(record, identity)
        self._unread.append((type_id, record, entry))
        return type_id

    def _read_record(self, type_id: TypeId, record: Record, entry: DwarfEntry) -> Record:
        record = with_contents(record, entry, self.at, self.add)
        if stated := stated_passing(entry):
            return replace(record, passing=stated)
        if entry.unit.origin.language == "C":
            return replace(record, passing="value")
        self._passed_as_parts[type_id] = entry
        return replace(record, passing=own_passing(entry, record, self._names))
