"""What types are called, which are copies of one, and which unit defines one that is declared."""

import posixpath
import re
from collections.abc import Callable, Hashable

from binaudit.dwarf.index import ENUMERATION, GLOBAL, LOCAL, RECORD_TAGS, EntryIndex
from binaudit.dwarf.origins import UnitOrigin
from binaudit.dwarf.skimming import Place, SkimmedUnit, SkimmedUnits
from binaudit.dwarf.source_files import SourceFiles
from binaudit.dwarf.system_headers import is_system_header
from binaudit.names.encoding import decode, encode

_ANONYMOUS = "(anonymous namespace)"
_SOURCE_ENDINGS = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".cu")
_NAME = re.compile(r"\b[A-Za-z_]\w*(?:::\w+)*")
_STANDARD_NAME = re.compile(r"(?:\bstd|\b__gnu_cxx|>)(?:::\w+)+")
_BUILT_IN_WORDS = frozenset(
    {"void", "bool", "char", "wchar_t", "char8_t", "char16_t", "char32_t", "short", "int", "long"}
    | {"signed", "unsigned", "float", "double", "const", "volatile", "true", "false"}
)
_PARTS = frozenset(
    f"DW_TAG_{name}" for name in ("member", "inheritance", "enumerator", "template_type_param")
)
_DEEPEST_SCOPE = 100
_LONGEST_SKETCH = 16


class NamedTypes:
    def __init__(self, units: SkimmedUnits, index: EntryIndex) -> None:
        self._units = units
        self._index = index
        self._files = SourceFiles(units)
        self._names: dict[Place, str] = {}
        self._sketches: dict[Place, Hashable] = {}
        self._definitions: dict[tuple[str, str], Place | None] = {}

    def name(self, place: Place, depth: int = 0) -> str:
        """With its namespaces; that of its typedef, or empty, if it has none."""
        if depth > _DEEPEST_SCOPE:
            raise ValueError("a type lies inside itself")
        if place not in self._names:
            self._names[place] = self._work_out_name(place, depth + 1)
        return self._names[place]

    def _work_out_name(self, place: Place, depth: int) -> str:
        entry = self._units.skim(place)
        own = decode(entry.text())
        if not own and entry.shape.tag in (*RECORD_TAGS, ENUMERATION):
            typedef = self._index.typedefs.get(place)
            if typedef is not None and self._index.parents.get(typedef) != place:
                return self.name(typedef, depth)
        other = self._units.follow(entry, "DW_AT_signature", "DW_AT_specification")
        if other is not None:
            return self.name(other, depth)
        if not own and entry.shape.tag == "DW_TAG_namespace":
            own = _ANONYMOUS
        parent = self._index.parents.get(place, GLOBAL)
        if not own or parent in (GLOBAL, LOCAL):
            return own
        scope = self.name(parent, depth)
        return f"{scope}::{own}" if scope else own

    def file(self, place: Place) -> str:
        entry = self._units.skim(place)
        if "DW_AT_decl_file" not in entry.fields:
            entry = self._units.declaration(entry)
        return self._files.path(entry.unit, entry.fields.get("DW_AT_decl_file"))

    def identity(self, place: Place) -> Hashable:
        """The same for each unit's copy of a definition. In C, a name alone does not tell."""
        name = self.name(place)
        if not name:
            return place
        unit = self._units.holding(place)
        parts = []
        for child, part in unit.children(place - unit.base):
            if part.tag not in _PARTS or "DW_AT_declaration" in part.forms:
                continue
            entry = self._units.skim(child)
            part_type = self._units.follow(entry, "DW_AT_type")
            parts.append((entry.text(), part_type and self._sketch(part_type)))
        return self._kind(place), name, self._rank(place), tuple(parts)

    def _sketch(self, start: Place) -> Hashable:
        """Enough of a member's type to tell apart what macros make of one header."""
        if start not in self._sketches:
            entry = self._units.skim(start)
            for _ in range(_LONGEST_SKETCH):
                inner = self._units.follow(entry, "DW_AT_signature", "DW_AT_type")
                if inner is None:
                    break
                entry = self._units.skim(inner)
            self._sketches[start] = entry.text()
        return self._sketches[start]

    def definition(self, declaration: Place) -> Place | None:
        name = self.name(declaration)
        if not name or _ANONYMOUS in name or self._index.parents.get(declaration) == LOCAL:
            return None  # another unit's type of that name is another type
        key = self._kind(declaration), name
        if key not in self._definitions:
            candidates = self._namesakes(declaration, self._index.definitions)
            self._definitions[key] = min(candidates, key=self._rank, default=None)
        return self._definitions[key]

    def defined_in(self, wanted_header: Callable[[str], bool]) -> list[Place]:
        """One copy of each record and enumeration, in an order that the link has no say in."""
        owners: dict[Hashable, SkimmedUnit] = {}  # one line may define several types with no name
        found = []
        for (unit, number), sites in self._index.by_file.items():
            shared = self._files.path(unit, number)
            for name, line, place in sites:
                file = shared or self.file(place)
                if owners.setdefault((file, line, name, self.scope(place)), unit) is unit:
                    found.append((file, place))
        wanted = [
            self._defined_at(place)
            for file, place in found
            if file and not is_system_header(file) and wanted_header(file)
        ]
        return sorted(filter(None, wanted), key=lambda place: (self._rank(place), self.name(place)))

    def _defined_at(self, site: Place) -> Place | None:
        """A typedef counts if it gives a record its only name."""
        entry = self._units.skim(site)
        if entry.shape.tag != "DW_TAG_typedef":
            return site
        target = self._units.skim(self._units.follow(entry, "DW_AT_type") or site)
        return target.place if target.shape.tag in RECORD_TAGS and not target.text() else None

    def scope(self, place: Place) -> str:
        """What comes before the names that are declared beside it, such as `geo::`."""
        parent = self._index.parents.get(place)
        return f"{self.name(parent)}::" if parent else ""

    def _namesakes(self, place: Place, by_name: dict[bytes, list[Place]]) -> list[Place]:
        name, kind = self.name(place), self._kind(place)
        return [
            other
            for other in by_name.get(self._units.skim(place).text(), ())
            if self.name(other) == name and self._kind(other) == kind
        ]

    def _kind(self, place: Place) -> str:
        """A class may be declared as a struct."""
        tag = self._units.skim(place).shape.tag
        return "DW_TAG_structure_type" if tag == "DW_TAG_class_type" else tag

    def _rank(self, place: Place) -> tuple[bool, str, str, int, int]:
        """A header's definition comes first. The order of the link must have no say."""
        file, fields = self.file(place), self._units.skim(place).fields
        line, size = fields.get("DW_AT_decl_line", 0), fields.get("DW_AT_byte_size", 0)
        return file.endswith(_SOURCE_ENDINGS), posixpath.basename(file), file, line, size

    def mentioned(self, template: Place) -> list[str]:
        """The names of the user's types among a standard template's arguments."""
        names = _NAME.findall(_STANDARD_NAME.sub("", self.name(template)))
        return sorted(set(names) - _BUILT_IN_WORDS)

    def called(self, name: str) -> Place | None:
        own = encode(name.rpartition("::")[2])
        places = [*self._index.definitions.get(own, ()), *self._index.declarations.get(own, ())]
        return next((place for place in places if self.name(place) == name), None)

    def origins(self, declaration: Place) -> set[UnitOrigin]:
        """Of the units that declare it. A type unit does not say which compiler wrote it."""
        units = map(self._units.holding, self._declarations(declaration))
        origins = {unit.origin for unit in units if unit.origin.producer}
        return origins or {unit.origin for unit in self._units.own}

    def lists_members(self, declaration: Place) -> bool:
        """A declaration holds the methods and types that its unit used."""
        return any(
            self._units.skim(place).shape.has_children for place in self._declarations(declaration)
        )

    def _declarations(self, place: Place) -> list[Place]:
        return [place, *self._namesakes(place, self._index.declarations)]
