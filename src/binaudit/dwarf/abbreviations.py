"""Abbreviations, which give the shape of each entry, prepared so that one is quick to step over."""

import re
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from elftools.dwarf.abbrevtable import AbbrevDecl
from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_TAG

from binaudit.dwarf.forms import FORMS, UnitFormat, read_number

_NUMBER = rb"[\x80-\xff]{0,18}+[\x00-\x7f]"
_ATTRIBUTE = rb"(?!\0)(%b)(?:\x21(%b)|(%b))" % (_NUMBER, _NUMBER, _NUMBER)  # 0x21 has a value
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_DECLARATION = re.compile(rb"(%b)(%b[\0\1](?:%b)*)\0\0" % (_NUMBER, _NUMBER, _ATTRIBUTE))

_TAGS = {number: name for name, number in ENUM_DW_TAG.items()}
_NAMES = {number: name for name, number in ENUM_DW_AT.items()}

Fields = dict[str, Any]  # as they are stored: a number, or the bytes of a string or block


class _Attribute(NamedTuple):
    name: str
    form: str
    value: int | None  # if the abbreviation holds it, and not each entry


@lru_cache(maxsize=4096)
def _attribute(name: bytes, constant: bytes, form: bytes) -> _Attribute:
    number = read_number(name, 0)[0]
    known_name = _NAMES.get(number) or hex(number)
    if form:
        return _Attribute(known_name, FORMS[read_number(form, 0)[0]], None)
    value = read_number(constant, 0)[0]
    if constant[-1] & 0x40:
        value -= 1 << 7 * len(constant)
    return _Attribute(known_name, "DW_FORM_implicit_const", value)


class Abbreviation:
    def __init__(self, body: bytes, format: UnitFormat) -> None:
        tag, position = read_number(body, 0)
        self.tag: str = _TAGS.get(tag) or f"the tag {tag:#x}"
        self.has_children = bool(body[position])
        attributes = [_attribute(*parts) for parts in _ATTRIBUTES.findall(body, position + 1)]
        self.forms = {attribute.name: attribute.form for attribute in attributes}
        self._attributes = attributes
        self._format = format
        sizes = [format.size_of(attribute.form) for attribute in attributes]
        sized = list(zip(attributes, sizes, strict=True))
        self._stored = [(one.name, size) for one, size in sized if size]
        self._constants = {
            one.name: 1 if one.value is None else one.value for one, size in sized if not size
        }
        self.size = sum(sizes) if min(sizes, default=0) >= 0 else None  # None if it varies
        # gcc ends an entry that has children with the offset of the next one.
        last = [(one.name, one.form) for one in attributes[-1:]]
        self.ends_in_sibling = bool(self.size) and last == [("DW_AT_sibling", "DW_FORM_ref4")]

    @cached_property
    def for_pyelftools(self) -> AbbrevDecl:
        children = "DW_CHILDREN_yes" if self.has_children else "DW_CHILDREN_no"
        parsed: Any = {"tag": self.tag, "children_flag": children, "attr_spec": self._attributes}
        return AbbrevDecl(0, parsed)

    def skim(self, data: bytes, position: int) -> tuple[Fields, int]:
        """The entry's fields, and where it ends."""
        fields: Fields = dict(self._constants)
        read = self._format.read
        for name, size in self._stored:
            fields[name], position = read(data, position, size)
        return fields, position


class AbbreviationTable(dict[int, Abbreviation]):
    """By code. It also stands in for pyelftools' table, which takes longer than the whole scan."""

    def get_abbrev(self, code: int) -> AbbrevDecl:
        return self[code].for_pyelftools


class Abbreviations:
    """One file's. Most units repeat the abbreviations of others, so each is prepared once."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._prepare = cache(Abbreviation)
        self.table = cache(self._read_table)

    def _read_table(self, position: int, format: UnitFormat) -> AbbreviationTable:
        table = AbbreviationTable()
        while self._data[position]:
            found = _DECLARATION.match(self._data, position)
            if found is None:
                raise ValueError("an abbreviation is cut short")
            table[read_number(self._data, position)[0]] = self._prepare(found[2], format)
            position = found.end()
        return table
