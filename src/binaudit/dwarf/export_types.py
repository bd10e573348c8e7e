"""The types of a file's exports, from its DWARF."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from binaudit.dwarf.abstract_classes import abstractness
from binaudit.dwarf.named_types import NamedTypes
from binaudit.dwarf.omissions import Omissions
from binaudit.dwarf.opener import open_dwarf, reading_dwarf
from binaudit.dwarf.roots import Roots, is_made_by_tools
from binaudit.dwarf.signatures import Descriptions, first_type
from binaudit.dwarf.skimming import SkimmedUnits
from binaudit.dwarf.source_files import directories_of
from binaudit.dwarf.type_table import TypeTable
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol, SymbolTable, static_table
from binaudit.model.data_types import (
    DataType,
    ExportTypes,
    Function,
    NotUnderstood,
    Pointer,
    Record,
    Typedef,
    TypeId,
    Void,
)

_LINKS_TO_A_SHARED_FILE = (".gnu_debugaltlink", ".debug_sup")
_NO_SHARED_FILE = "dwz moved its types to a shared file, which was not given; add it with --debug"
_SPLIT = "its types are in .dwo or .dwp files, which are not read; build without -gsplit-dwarf"


def read_export_types(
    facts: Facts, symbols: Iterable[Symbol], wanted_header: Callable[[str], bool] | None = None
) -> ExportTypes | None:
    """None if neither the file nor its debug file has DWARF. Damage raises InputError.

    `wanted_header` says of a path whether to read its types even if no export reaches them.
    """
    dwarf = open_dwarf(facts, with_lines=True)
    if dwarf is None:
        return None
    symbols = sorted(symbols)  # the first copy of a type to be reached is the one read
    written, untyped = [], set()
    for symbol in symbols:
        if is_made_by_tools(symbol):
            untyped.add(_key(symbol))
        else:
            written.append(symbol)
    sections = facts.debug_sections
    if not sections.shared and any(map(sections.section, _LINKS_TO_A_SHARED_FILE)):
        return ExportTypes(table=[], exports={}, gap=_NO_SHARED_FILE)

    with reading_dwarf():
        units = SkimmedUnits(dwarf)
        reader = _ExportReader(units, written, static_table(sections.headers))
        exports = {}
        for symbol in written:
            if (type_id := reader.type_of(symbol)) is not None:
                exports[symbol] = type_id
            elif reader.roots.is_untyped(symbol):
                untyped.add(_key(symbol))
        named = reader.table.of_headers(wanted_header) if wanted_header else {}
        return ExportTypes(
            table=reader.finish(facts, exports, abstractness(facts, symbols)),
            named=named,
            machine=facts.machine,
            directories=frozenset(one for unit in units.own for one in directories_of(unit)),
            gap=_SPLIT if any(unit.origin.is_skeleton for unit in units.own) else "",
            exports={_key(symbol): type_id for symbol, type_id in exports.items()},
            defined_in={
                _key(one): reader.file_of(one) for one in written if one.binding != "global"
            },
            constants=frozenset(map(_key, filter(reader.is_constant, written))),
            untyped=frozenset(untyped),
        )


def _key(symbol: Symbol) -> tuple[str, str]:
    return symbol.name, symbol.version


class _ExportReader:
    def __init__(
        self, units: SkimmedUnits, symbols: Sequence[Symbol], all_symbols: SymbolTable
    ) -> None:
        self.roots = Roots(units, symbols, all_symbols)
        self._named = NamedTypes(units, self.roots.index)
        self.table = TypeTable(units, self._named)
        self._descriptions = Descriptions()

    def finish(
        self, facts: Facts, exports: Mapping[Symbol, TypeId], is_abstract: Mapping[str, bool]
    ) -> list[DataType]:
        """The table, with what only the symbols and the code tell of its records."""
        table = self.table.finish()
        omissions = Omissions(facts, self._named, table, exports)
        for type_id, one in enumerate(table):
            if isinstance(one, Record) and one.name in is_abstract:
                table[type_id] = one = replace(one, is_abstract=is_abstract[one.name])
            if isinstance(one, Record) and (place := self.table.undefined.get(type_id)):
                table[type_id] = omissions.judged(type_id, one, place)
        return table

    def type_of(self, symbol: Symbol) -> TypeId | None:
        chains = self.roots.of(symbol)
        if not chains and symbol.type == "ifunc":
            return self._resolved_type(symbol)
        if not chains or not all(map(self._descriptions.is_described, chains)):
            return None
        found = [self.table.of_root(chain) for chain in chains]
        if not all(self._are_alike(found[0], other) for other in found[1:]):
            return self.table.add(NotUnderstood(reason="several types share its address"))
        return found[0]

    def _are_alike(self, first: TypeId, second: TypeId) -> bool:
        match self.table[first], self.table[second]:
            case Function() as one, Function() as other:
                return replace(one, parameter_names=other.parameter_names) == other
        return first == second

    def file_of(self, symbol: Symbol) -> str:
        """Empty if it is not recorded."""
        entries = (entry for chain in self.roots.of(symbol) for entry in chain)
        placed = (entry for entry in entries if "DW_AT_decl_file" in entry)
        return next((self._named.file(entry.place) for entry in placed), "")

    def is_constant(self, symbol: Symbol) -> bool:
        if symbol.type != "object":
            return False
        return any(entry.has_const_type() for chain in self.roots.of(symbol) for entry in chain)

    def _resolved_type(self, symbol: Symbol) -> TypeId | None:
        """A resolver returns a pointer to the function, unless it is `void *` or the like."""
        resolvers = self.roots.at_address(symbol)
        if len(resolvers) != 1:
            return None
        pointer = self._plain(self.table.at(first_type(resolvers[0])))
        if not isinstance(pointer, Pointer):
            return None
        function = self._plain(pointer.target)
        if not isinstance(function, Function):
            return None
        if not function.parameters and isinstance(self._plain(function.result), Void):
            return None
        return self.table.add(function)

    def _plain(self, type_id: TypeId) -> DataType:
        while isinstance(one := self.table[type_id], Typedef):
            type_id = one.target
        return one
