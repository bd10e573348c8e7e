"""Forms, which say how a value is stored."""

from typing import Any, Literal, NamedTuple

from elftools.dwarf.enums import ENUM_DW_FORM

FORMS = {number: name for name, number in ENUM_DW_FORM.items()}
_LONGEST_NUMBER = 19

# In place of a size, for a form whose size varies. A block's is preceded by its length.
_LEB128, _STRING, _BLOCK, _BLOCK1, _BLOCK2, _BLOCK4 = range(-1, -7, -1)
_LENGTH_SIZES = {_BLOCK1: 1, _BLOCK2: 2, _BLOCK4: 4}
_SIZES = {
    f"DW_FORM_{form}": size
    for size, forms in {
        0: "flag_present implicit_const",
        1: "data1 ref1 flag strx1 addrx1",
        2: "data2 ref2 strx2 addrx2",
        3: "strx3 addrx3",
        4: "data4 ref4 ref_sup4 strx4 addrx4",
        8: "data8 ref8 ref_sup8 ref_sig8",
        16: "data16",
        _LEB128: "sdata udata ref_udata strx addrx loclistx rnglistx GNU_addr_index GNU_str_index",
        _STRING: "string",
        _BLOCK: "block exprloc",
        _BLOCK1: "block1",
        _BLOCK2: "block2",
        _BLOCK4: "block4",
    }.items()
    for form in forms.split()
}
IN_THE_UNIT = frozenset(f"DW_FORM_ref{size}" for size in ("1", "2", "4", "8", "_udata"))
_OFFSET_FORMS = ("strp", "line_strp", "strp_sup", "sec_offset", "GNU_ref_alt", "GNU_strp_alt")


class UnitFormat(NamedTuple):
    order: Literal["little", "big"]
    version: int
    address_size: int
    offset_size: int

    def size_of(self, form: str) -> int:
        if form in _SIZES:
            return _SIZES[form]
        if form == "DW_FORM_addr":
            return self.address_size
        if form == "DW_FORM_ref_addr":
            return self.address_size if self.version == 2 else self.offset_size
        if form.removeprefix("DW_FORM_") in _OFFSET_FORMS:
            return self.offset_size
        raise NotImplementedError(form)

    def read(self, data: bytes, position: int, size: int) -> tuple[Any, int]:
        """A number, or the bytes of a string or block, and where it ends."""
        if size >= 0:
            return int.from_bytes(data[position : position + size], self.order), position + size
        if size == _LEB128:
            return read_number(data, position)
        if size == _STRING:
            end = data.index(0, position)
            return data[position:end], end + 1
        if size == _BLOCK:
            length, start = read_number(data, position)
        else:
            length, start = self.read(data, position, _LENGTH_SIZES[size])
        return data[start : start + length], start + length


def read_number(data: bytes, position: int) -> tuple[int, int]:
    """An unsigned LEB128, and where it ends."""
    value = data[position]
    if value < 0x80:
        return value, position + 1
    value = 0
    for count, byte in enumerate(data[position : position + _LONGEST_NUMBER]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("a number has no end")
