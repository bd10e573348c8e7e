"""Single entries, and those that they lead to."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from elftools.dwarf.die import DIE

from binaudit.dwarf.abbreviations import Abbreviation
from binaudit.dwarf.skimming import Place, SkimmedUnits
from binaudit.names.encoding import decode

QUALIFIERS = frozenset(
    f"DW_TAG_{name}_type" for name in ("const", "volatile", "restrict", "atomic")
)
_KEEP_CONSTNESS = QUALIFIERS | {"DW_TAG_typedef", "DW_TAG_array_type"}
_PACKS = ("DW_TAG_GNU_formal_parameter_pack", "DW_TAG_GNU_template_parameter_pack")
_LONGEST_CHAIN = 200


class NotUnderstoodError(Exception):
    """Its text is the reason for a `NotUnderstood`."""


class DwarfEntry:
    def __init__(self, units: SkimmedUnits, place: Place) -> None:
        self._units = units
        self.place = place
        self._stored = units.skim(place)
        self.unit = self._stored.unit
        self.tag = self._stored.shape.tag

    @cached_property
    def decoded(self) -> DIE:
        """By pyelftools, which is slow, and knows ranges and signed numbers."""
        return DIE(self.unit.decoder, self.unit.stream, self.place - self.unit.base)

    def __contains__(self, name: str) -> bool:
        return name in self._stored.fields

    def value(self, name: str) -> Any:
        if self._stored.shape.forms.get(name) == "DW_FORM_sdata":
            return self.decoded.attributes[name].value
        return self._stored.fields.get(name)

    def number(self, name: str) -> int | None:
        """None also if it is worked out at run time."""
        if self._stored.shape.forms.get(name, "").startswith("DW_FORM_ref"):
            return None
        return value if isinstance(value := self.value(name), int) else None

    def text(self, *names: str) -> str:
        return decode(next(filter(None, map(self._stored.text, names)), b""))

    @property
    def name(self) -> str:
        return self.text("DW_AT_name")

    def reference(self, name: str = "DW_AT_type") -> Place | None:
        return self._units.follow(self._stored, name)

    def follow(self, *names: str) -> "DwarfEntry | None":
        """The first of these references that it has."""
        for name in names:
            if (place := self.reference(name)) is not None:
                return DwarfEntry(self._units, place)
        return None

    def chain(self) -> list["DwarfEntry"]:
        """Itself, and the entries that it leaves the rest to: a declaration comes last."""
        chain = [self]
        while origin := chain[-1].follow("DW_AT_abstract_origin", "DW_AT_specification"):
            chain.append(origin)
            if len(chain) > _LONGEST_CHAIN:
                raise ValueError("an entry is its own origin")
        return chain

    def plain_type(self) -> "DwarfEntry | None":
        """Its type, behind any typedefs and qualifiers."""
        entry = self.follow("DW_AT_type")
        for _ in range(_LONGEST_CHAIN):
            if entry and "DW_AT_signature" in entry:
                entry = entry.follow("DW_AT_signature")
            elif entry and (entry.tag in QUALIFIERS or entry.tag == "DW_TAG_typedef"):
                entry = entry.follow("DW_AT_type")
            else:
                return entry
        raise NotUnderstoodError("its typedefs are nested too deeply")

    def has_const_type(self) -> bool:
        """Compilers differ on whether an array or its element carries the qualifier."""
        place = self.reference()
        for _ in range(_LONGEST_CHAIN):
            if place is None or (tag := self._units.skim(place).shape.tag) not in _KEEP_CONSTNESS:
                return False
            if tag == "DW_TAG_const_type":
                return True
            place = self._units.follow(self._units.skim(place), "DW_AT_type")
        return False  # reading the type itself reports this

    def children(self, *tags: str, having: str = "") -> Iterator["DwarfEntry"]:
        """Those in a parameter pack count as its own."""
        for place, shape in self._children:
            if shape.tag in _PACKS:
                yield from DwarfEntry(self._units, place).children(*tags, having=having)
            elif shape.tag in tags and (not having or having in shape.forms):
                yield DwarfEntry(self._units, place)

    def methods_named(self, *names: bytes) -> Iterator["DwarfEntry"]:
        for place, shape in self._children:
            if shape.tag == "DW_TAG_subprogram" and self._units.skim(place).text() in names:
                yield DwarfEntry(self._units, place)

    def child_tags(self) -> set[str]:
        return {shape.tag for _, shape in self._children}

    @cached_property
    def _children(self) -> list[tuple[Place, Abbreviation]]:
        return list(self.unit.children(self.place - self.unit.base))
