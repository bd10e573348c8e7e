"""The members, bases and virtual methods of a struct, class or union."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from binaudit.dwarf.entries import DwarfEntry, NotUnderstoodError
from binaudit.dwarf.forms import read_number
from binaudit.dwarf.index import LINKAGE_NAMES
from binaudit.dwarf.signatures import TypeAt, read_function
from binaudit.model.data_types import Base, Function, Member, Record, TypeId, VirtualMethod
from binaudit.names.mangling import demangle

_OP_CONSTU, _OP_PLUS_UCONST = 0x10, 0x23


def with_contents(
    record: Record, entry: DwarfEntry, type_at: TypeAt, add: Callable[[Function], TypeId]
) -> Record:
    size = entry.number("DW_AT_byte_size")
    if size is None or size < 0:
        raise NotUnderstoodError("its size is not a constant")
    if "DW_TAG_variant_part" in entry.child_tags():
        raise NotUnderstoodError("it uses DW_TAG_variant_part")
    members = [
        _member(member, type_at)
        for member in entry.children("DW_TAG_member")
        if not member.value("DW_AT_declaration") and not member.value("DW_AT_external")
    ]
    arguments = entry.children("DW_TAG_template_type_param")
    return replace(
        record,
        size=size,
        alignment=entry.number("DW_AT_alignment"),
        members=tuple(members),
        bases=tuple(_base(base, type_at) for base in entry.children("DW_TAG_inheritance")),
        virtuals=tuple(_virtuals(entry, type_at, add)),
        arguments=tuple(type_at(argument.reference()) for argument in arguments),
    )


def _constant(entry: DwarfEntry, name: str, operation: int) -> int:
    """A number, or an expression of one operation that holds it."""
    value = entry.value(name) or 0
    if isinstance(value, int):
        return value
    if value[0] == operation:
        number, end = read_number(bytes(value), 1)
        if end == len(value):
            return number
    raise NotUnderstoodError(f"its {name} is not a constant")


def _offset(entry: DwarfEntry) -> int:
    return _constant(entry, "DW_AT_data_member_location", _OP_PLUS_UCONST)


def _member(entry: DwarfEntry, type_at: TypeAt) -> Member:
    bit_offset = _offset(entry) * 8 + (entry.number("DW_AT_data_bit_offset") or 0)
    bit_size = entry.number("DW_AT_bit_size")
    if bit_size is not None:
        plain = entry.plain_type()
        width = 8 * (plain.number("DW_AT_byte_size") or 0) if plain else 0
        bit_offset += _bits_into_storage(entry, bit_size, width)
        if bit_size == width and bit_offset % 8 == 0:  # Clang does not call that a bit field
            bit_size = None
    return Member(
        name=entry.name,
        type=type_at(entry.reference()),
        bit_offset=bit_offset,
        bit_size=bit_size,
        alignment=entry.number("DW_AT_alignment"),
        is_table_pointer=bool(entry.value("DW_AT_artificial")) and entry.name.startswith("_vptr"),
    )


def _bits_into_storage(entry: DwarfEntry, bit_size: int, width: int) -> int:
    """The older DW_AT_bit_offset counts from the most significant bit of a word."""
    from_top = entry.number("DW_AT_bit_offset")
    if from_top is None:
        return 0
    if from_top >> 63 == 1:  # negative in a packed record, and Clang stores it with no sign
        from_top -= 1 << 64
    if entry.unit.format.order == "big":
        return from_top
    return (8 * (entry.number("DW_AT_byte_size") or 0) or width) - from_top - bit_size


def _base(entry: DwarfEntry, type_at: TypeAt) -> Base:
    offset = None if entry.value("DW_AT_virtuality") else _offset(entry)
    return Base(type=type_at(entry.reference()), offset=offset)


def _virtuals(
    entry: DwarfEntry, type_at: TypeAt, add: Callable[[Function], TypeId]
) -> Iterator[VirtualMethod]:
    for method in entry.children("DW_TAG_subprogram", having="DW_AT_virtuality"):
        # An implicit destructor is listed only by the units that use it.
        if not method.value("DW_AT_virtuality") or method.value("DW_AT_artificial"):
            continue
        signature = add(replace(read_function([method], type_at), this=None))
        if method.name.startswith("~"):
            yield VirtualMethod(name="~", slot=None, type=signature)
            continue
        if "DW_AT_vtable_elem_location" not in method:
            raise NotUnderstoodError(f"the slot of its virtual method {method.name} is not given")
        slot = _constant(method, "DW_AT_vtable_elem_location", _OP_CONSTU)
        overload = demangle(method.text(*LINKAGE_NAMES)).rpartition(f"::{method.name}")[2]
        yield VirtualMethod(name=method.name, slot=slot, type=signature, overload=overload)
