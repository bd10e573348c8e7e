"""Abbreviations, which give the shape of each entry, prepared so that one is quick to step over."""

import re
from functools import cached_property, lru_cache
from struct import Struct
from typing import Any, NamedTuple

from elftools.dwarf.abbrevtable import AbbrevDecl
from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_TAG

from binaudit.dwarf.forms import FORMS, IN_THE_UNIT, Format, read_number

_NUMBER = rb"[\x80-\xff]{0,18}+[\x00-\x7f]"
_ATTRIBUTE = rb"(?!\0)(%b)(?:\x21(%b)|(%b))" % (_NUMBER, _NUMBER, _NUMBER)  # 0x21 has a value
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_DECLARATION = re.compile(rb"(%b)(%b[\0\1](?:%b)*)\0\0" % (_NUMBER, _NUMBER, _ATTRIBUTE))

_TAGS = {number: name for name, number in ENUM_DW_TAG.items()}
_NAMES = {number: name for name, number in ENUM_DW_AT.items()}

# What the index needs of an entry. pyelftools decodes the rest.
_SKIMMED = frozenset(
    f"DW_AT_{name}"
    for name in (
        *("sibling", "name", "linkage_name", "MIPS_linkage_name", "declaration", "import"),
        *("type", "specification", "signature", "low_pc", "location"),
        *("byte_size", "decl_file", "decl_line"),
    )
)
# What pyelftools need not decode. These are half of the attributes of the entries that it reads.
_NOT_DECODED = frozenset(
    f"DW_AT_{name}"
    for name in (
        *("sibling", "decl_file", "decl_line", "decl_column"),
        *("location", "GNU_locviews", "frame_base", "call_all_calls"),
    )
)
_STRUCT_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}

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


def _padding(size: int) -> list[_Attribute]:
    widths = [8] * (size // 8) + [width for width in (4, 2, 1) if size & width]
    return [_Attribute("padding", f"DW_FORM_data{width}", None) for width in widths]


class Abbreviation:
    def __init__(self, body: bytes, format: Format) -> None:
        tag, position = read_number(body, 0)
        self.tag: str = _TAGS.get(tag) or f"the tag {tag:#x}"
        self.has_children = bool(body[position])
        attributes = [_attribute(*parts) for parts in _ATTRIBUTES.findall(body, position + 1)]
        self.forms = {attribute.name: attribute.form for attribute in attributes}
        self._attributes = attributes
        self._format = format
        self._sizes = sizes = [format.size_of(attribute.form) for attribute in attributes]
        self.size = sum(sizes) if min(sizes, default=0) >= 0 else None  # None if it varies

        self._constants: Fields = {}
        self._steps: list[tuple[Struct, list[str], int, str]] = []  # a run, then a size and name
        self._plan()
        self.sibling_reader = self._reader_of("DW_AT_sibling")
        self.type_reader = self._reader_of("DW_AT_type")

    @cached_property
    def for_pyelftools(self) -> AbbrevDecl:
        children = "DW_CHILDREN_yes" if self.has_children else "DW_CHILDREN_no"
        parsed: Any = {"tag": self.tag, "children_flag": children, "attr_spec": self._decoded()}
        return AbbrevDecl(0, parsed)

    def _decoded(self) -> list[_Attribute]:
        """What is not needed is left out at the end, and elsewhere joined into a few numbers."""
        decoded: list[_Attribute] = []
        passed: list[_Attribute] = []
        gap = 0
        for attribute, size in zip(self._attributes, self._sizes, strict=True):
            if attribute.name not in _NOT_DECODED:
                decoded += [*passed, *_padding(gap), attribute]
                passed, gap = [], 0
            elif size < 0:
                passed += [*_padding(gap), attribute]
                gap = 0
            else:
                gap += size
        return decoded

    def _plan(self) -> None:
        """One `Struct` reads each run of attributes whose sizes are fixed."""
        codes, names = "", []
        for (name, _, value), size in zip(self._attributes, self._sizes, strict=True):
            if size >= 0 and name not in _SKIMMED:
                codes += f"{size}x"
            elif size == 0:
                self._constants[name] = 1 if value is None else value
            elif size in _STRUCT_CODES:
                codes += _STRUCT_CODES[size]
                names.append(name)
            else:
                self._steps.append((self._format.struct(codes), names, size, name))
                codes, names = "", []
        self._last_run, self._last_names = self._format.struct(codes), names

    def _reader_of(self, name: str) -> Struct | None:
        """It reads only this reference, if that stays in the unit and always lies in one place."""
        if self.size is None or name not in self._last_names or self.forms[name] not in IN_THE_UNIT:
            return None
        number = [attribute.name for attribute in self._attributes].index(name)
        code = _STRUCT_CODES[self._sizes[number]]
        return self._format.struct(f"{sum(self._sizes[:number])}x{code}")

    def skim(self, data: bytes, position: int) -> tuple[Fields, int]:
        """The fields that the index needs, and where the entry ends."""
        fields = self._constants.copy()
        for run, names, size, name in self._steps:
            if names:
                fields.update(zip(names, run.unpack_from(data, position)))  # noqa: B905
            fields[name], position = self._format.read(data, position + run.size, size)
        run = self._last_run
        fields.update(zip(self._last_names, run.unpack_from(data, position)))  # noqa: B905
        return fields, position + run.size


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
