"""Scalars, enumerations and the bounds of arrays."""

from binaudit.dwarf.entries import DwarfEntry, NotUnderstoodError
from binaudit.model.data_types import Encoding, Enumeration, Scalar

# By DW_ATE code. 0x10 is a Unicode character, which older compilers call unsigned.
_ENCODINGS: dict[int | None, Encoding] = {
    0x02: "boolean",
    0x03: "complex",
    0x04: "float",
    0x05: "signed",
    0x06: "signed",
    0x07: "unsigned",
    0x08: "unsigned",
    0x0F: "decimal",
    0x10: "unsigned",
}
_LARGEST_ENUMERATION = 16


def read_scalar(entry: DwarfEntry) -> Scalar:
    encoding = _ENCODINGS.get(entry.number("DW_AT_encoding"))
    size = entry.number("DW_AT_byte_size")
    if encoding is None or size is None:
        raise NotUnderstoodError(f"it uses the type {entry.name}")
    return Scalar(name=entry.name, size=size, encoding=encoding)


def read_enumeration(entry: DwarfEntry, *, name: str, file: str) -> Enumeration:
    size = entry.number("DW_AT_byte_size")
    if size is None and (underlying := entry.plain_type()):
        size = underlying.number("DW_AT_byte_size")
    if entry.value("DW_AT_declaration"):
        return Enumeration(name=name, size=size or 0, values=None, file="")
    if size is None or not 0 < size <= _LARGEST_ENUMERATION:
        raise NotUnderstoodError(f"the size of enum {name} is not given")
    values = {
        one.name: _value(one) % (1 << 8 * size) for one in entry.children("DW_TAG_enumerator")
    }
    return Enumeration(name=name, size=size, values=values, file=file)


def _value(enumerator: DwarfEntry) -> int:
    value = enumerator.value("DW_AT_const_value")
    if isinstance(value, int):
        return value
    return int.from_bytes(bytes(value), enumerator.unit.format.order)


def array_counts(entry: DwarfEntry) -> list[int | None]:
    """One for each dimension, the outermost first."""
    return [_count(bounds) for bounds in entry.children("DW_TAG_subrange_type")] or [None]


def _count(bounds: DwarfEntry) -> int | None:
    count, last = bounds.number("DW_AT_count"), bounds.number("DW_AT_upper_bound")
    if count is None and last is not None:  # with no elements, the last is -1 with no sign
        return (last + 1) % (1 << 8 * bounds.unit.format.address_size)
    return None if count is None or count < 0 else count
