"""Abbreviations, which give the shape of each entry, prepared so that one is quick to step over."""

import re
from typing import Any, Literal, NamedTuple

from elftools.dwarf.abbrevtable import AbbrevDecl
from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_FORM, ENUM_DW_TAG

_NUMBER = rb"[\x80-\xff]{0,18}+[\x00-\x7f]"
_ATTRIBUTE = rb"(?!\0)(%b)(?:\x21(%b)|(%b))" % (_NUMBER, _NUMBER, _NUMBER)  # 0x21 has a value
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_DECLARATION = re.compile(rb"(%b)(%b[\0\1](?:%b)*)\0\0" % (_NUMBER, _NUMBER, _ATTRIBUTE))
_LONGEST_NUMBER = 19

_TAGS = {number: name for name, number in ENUM_DW_TAG.items()}
_NAMES = {number: name for name, number in ENUM_DW_AT.items()}
_FORMS = {number: name for name, number in ENUM_DW_FORM.items()}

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
_OFFSET_FORMS = ("strp", "line_strp", "strp_sup", "sec_offset", "GNU_ref_alt", "GNU_strp_alt")

# What the index needs of an entry. pyelftools decodes the rest.
_SKIMMED = frozenset(
    f"DW_AT_{name}"
    for name in (
        *("sibling", "name", "linkage_name", "MIPS_linkage_name", "declaration", "import"),
        *("type", "specification", "signature", "low_pc", "location"),
        *("byte_size", "decl_file", "decl_line"),
    )
)

Fields = dict[str, Any]  # as they are stored: a number, or the bytes of a string or block


class Format(NamedTuple):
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


class _Attribute(NamedTuple):
    name: str
    form: str
    value: int | None  # if the abbreviation holds it, and not each entry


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


def _attribute(name: bytes, constant: bytes, form: bytes) -> _Attribute:
    number = read_number(name, 0)[0]
    known_name = _NAMES.get(number) or hex(number)
    if form:
        return _Attribute(known_name, _FORMS[read_number(form, 0)[0]], None)
    value = read_number(constant, 0)[0]
    if constant[-1] & 0x40:
        value -= 1 << 7 * len(constant)
    return _Attribute(known_name, "DW_FORM_implicit_const", value)


class Abbreviation:
    def __init__(self, body: bytes, format: Format) -> None:
        tag, position = read_number(body, 0)
        self.tag: str = _TAGS.get(tag) or f"the tag {tag:#x}"
        self.has_children = bool(body[position])
        attributes = [_attribute(*parts) for parts in _ATTRIBUTES.findall(body, position + 1)]
        self.forms = {attribute.name: attribute.form for attribute in attributes}
        children = "DW_CHILDREN_yes" if self.has_children else "DW_CHILDREN_no"
        parsed: Any = {"tag": self.tag, "children_flag": children, "attr_spec": attributes}
        self.for_pyelftools = AbbrevDecl(0, parsed)

        self._order = format.order
        self._constants: Fields = {}
        self._steps: list[tuple[int, int, str]] = []  # bytes to pass, then a size and its name
        self._tail = 0
        sizes = [format.size_of(attribute.form) for attribute in attributes]
        for attribute, size in zip(attributes, sizes, strict=True):
            self._plan(attribute, size)
        self.size = sum(sizes) if min(sizes, default=0) >= 0 else None  # None if it varies

    def _plan(self, attribute: _Attribute, size: int) -> None:
        if size >= 0 and attribute.name not in _SKIMMED:
            self._tail += size
        elif size == 0:
            self._constants[attribute.name] = 1 if attribute.value is None else attribute.value
        else:
            self._steps.append((self._tail, size, attribute.name))
            self._tail = 0

    def skim(self, data: bytes, position: int) -> tuple[Fields, int]:
        """The fields that the index needs, and where the entry ends."""
        fields = self._constants.copy()
        for gap, size, name in self._steps:
            start = position + gap
            if size > 0:
                position = start + size
                fields[name] = int.from_bytes(data[start:position], self._order)
            elif size == _LEB128:
                fields[name], position = read_number(data, start)
            elif size == _STRING:
                position = data.index(0, start) + 1
                fields[name] = data[start : position - 1]
            else:
                length, start = self._block_length(data, start, size)
                position = start + length
                fields[name] = data[start:position]
        return fields, position + self._tail

    def _block_length(self, data: bytes, position: int, kind: int) -> tuple[int, int]:
        if kind == _BLOCK:
            return read_number(data, position)
        end = position + _LENGTH_SIZES[kind]
        return int.from_bytes(data[position:end], self._order), end


class AbbreviationTable(dict[int, Abbreviation]):
    """By code. It also stands in for pyelftools' table, which takes longer than the whole scan."""

    def get_abbrev(self, code: int) -> AbbrevDecl:
        return self[code].for_pyelftools


class Abbreviations:
    """One file's. Most units repeat the abbreviations of others, so each is prepared once."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._tables: dict[tuple[int, Format], AbbreviationTable] = {}
        self._prepared: dict[Format, dict[bytes, Abbreviation]] = {}

    def table(self, offset: int, format: Format) -> AbbreviationTable:
        if (offset, format) not in self._tables:
            self._tables[offset, format] = self._read(offset, format)
        return self._tables[offset, format]

    def _read(self, position: int, format: Format) -> AbbreviationTable:
        table = AbbreviationTable()
        prepared = self._prepared.setdefault(format, {})
        while self._data[position]:
            found = _DECLARATION.match(self._data, position)
            if found is None:
                raise ValueError("an abbreviation is cut short")
            body = found[2]
            if body not in prepared:
                prepared[body] = Abbreviation(body, format)
            table[read_number(self._data, position)[0]] = prepared[body]
            position = found.end()
        return table
