"""Whether a record is passed by value or by a hidden reference, by the Itanium C++ ABI.

It is by reference if a copy or move constructor or the destructor is not trivial, or if every copy
and move constructor is deleted. Clang records the answer. For gcc it is worked out here.
"""

from collections.abc import Sequence

from binaudit.dwarf.cycles import parts_by_value
from binaudit.dwarf.entries import DwarfEntry
from binaudit.dwarf.named_types import NamedTypes
from binaudit.model.data_types import Array, DataType, NotUnderstood, Passing, Record, Typedef
from binaudit.names.encoding import encode

_STATED: dict[int | None, Passing] = {4: "reference", 5: "value"}
_DEFAULTED_IN_CLASS = 1
_MOVES = "DW_TAG_rvalue_reference_type"
_REFERENCES = ("DW_TAG_reference_type", _MOVES)


def stated_passing(entry: DwarfEntry) -> Passing | None:
    return _STATED.get(entry.number("DW_AT_calling_convention"))


def own_passing(entry: DwarfEntry, record: Record, names: NamedTypes) -> Passing | None:
    """Apart from its bases and members."""
    has_table = record.virtuals or any(member.is_table_pointer for member in record.members)
    if has_table or any(base.offset is None for base in record.bases):
        return "reference"
    name = next(filter(None, (one.name for one in entry.chain())), "").partition("<")[0]
    special, longer_constructors, has_move_assignment = [], [], False
    for method in entry.methods_named(encode(name), encode(f"~{name}"), b"operator="):
        if method.value("DW_AT_artificial"):
            continue
        parameters = [
            one
            for one in method.children("DW_TAG_formal_parameter")
            if "DW_AT_artificial" not in one
        ]
        reference = _reference_to(record, parameters, names)
        if method.name == "operator=":
            has_move_assignment |= reference == _MOVES
        elif method.name != name or (reference and len(parameters) == 1):
            special.append(method)
        elif reference:
            longer_constructors.append(method)

    if special and _hides_defaults(entry):
        return None
    if any(map(_is_user_provided, special)):
        return "reference"
    constructors = [method for method in special if method.name == name]
    if longer_constructors and not constructors:
        return None  # they copy if their other parameters have defaults, which is not recorded
    if constructors or has_move_assignment:  # then there is no implicit one
        is_usable = any(not method.value("DW_AT_deleted") for method in constructors)
        return "value" if is_usable else "reference"
    return "value"


def _reference_to(
    record: Record, parameters: Sequence[DwarfEntry], names: NamedTypes
) -> str | None:
    """The tag of the first parameter's type, if that is a reference to the record."""
    reference = parameters[0].plain_type() if parameters else None
    if reference is None or reference.tag not in _REFERENCES:
        return None
    target = reference.plain_type()
    return reference.tag if target and names.name(target.place) == record.name else None


def _is_user_provided(method: DwarfEntry) -> bool:
    is_default = method.number("DW_AT_defaulted") == _DEFAULTED_IN_CLASS
    return not is_default and not method.value("DW_AT_deleted")


def _hides_defaults(entry: DwarfEntry) -> bool:
    """`= default` and `= delete` came with DWARF 5, and only gcc records them in older ones."""
    origin = entry.unit.origin
    return origin.is_clang or (
        entry.unit.format.version < 5 and "-gstrict-dwarf" in origin.producer
    )


def whole_passing(
    record: Record, table: Sequence[DataType], *, omits_only_dynamic: bool
) -> Passing | None:
    """Once its bases and members have theirs. gcc leaves out only classes with a virtual table."""
    answers = {record.passing}
    for part in parts_by_value(record):
        inner = table[part]
        while isinstance(inner, Typedef | Array):
            inner = table[inner.target if isinstance(inner, Typedef) else inner.element]
        if isinstance(inner, NotUnderstood):
            answers.add(None)
        elif isinstance(inner, Record) and inner.size is None:
            answers.add("reference" if omits_only_dynamic else None)
        elif isinstance(inner, Record):
            answers.add(inner.passing)
    if "reference" in answers:
        return "reference"
    return None if None in answers else "value"
