"""Where in the source an instruction or a definition is. Call it inside `reading_dwarf`."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from elftools.dwarf.dwarfinfo import DWARFInfo

from binaudit.dwarf.compiled_units import code_of
from binaudit.dwarf.entries import DwarfEntry
from binaudit.dwarf.index import LINKAGE_NAMES, Address, EntryIndex
from binaudit.dwarf.line_table import LineTable, Row
from binaudit.dwarf.skimming import SkimmedUnits
from binaudit.dwarf.source_files import SourceFiles
from binaudit.model.findings import SourcePlace
from binaudit.names.mangling import brief

_BLOCK = "DW_TAG_lexical_block"
_WITH_CODE = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine", _BLOCK)

_Code = list[tuple[range, DwarfEntry]]


class Places:
    """`variables` are all that will be asked for, since finding any takes a pass over all units."""

    def __init__(self, dwarf: DWARFInfo, variables: set[Address]) -> None:
        self._units = units = SkimmedUnits(dwarf)
        self._files = SourceFiles(units)
        self._variables = variables
        tops = (DwarfEntry(units, unit.base + unit.first) for unit in units.own)
        self._code = [(code, top) for top in tops for code in code_of(top.decoded)]
        self._code_in = cache(lambda entry: list(_code_in(entry)))
        self._rows = cache(_rows)

    def of_instruction(self, address: int) -> list[SourcePlace]:
        """Its own line, and then each call that it was inlined into."""
        top = _holding(self._code, address)
        if top is None:
            return []
        row = next((row for row in self._rows(top) if row.start <= address < row.stop), None)
        if row is None:
            return []
        functions = self._functions(top, address)
        lines = [(row.file, row.line)]
        for inlined in functions[:-1]:
            lines.append((inlined.value("DW_AT_call_file"), inlined.value("DW_AT_call_line")))
        names = [_name(function.chain()) for function in functions] or [None]
        return [
            SourcePlace(file=path, line=line, function=name)
            for (file, line), name in zip(lines, names, strict=True)
            if line and (path := self._files.path(top.unit, file))
        ]

    def of_definition(self, address: Address) -> list[SourcePlace]:
        if address.space != "code":
            found = self._index.at_address.get(address, [])[:1]
            return [one for at in found for one in self._declared(DwarfEntry(self._units, at))]
        top = _holding(self._code, address.value)
        functions = self._functions(top, address.value) if top else []
        declared = self._declared(functions[-1]) if functions else []
        return declared or self.of_instruction(address.value)  # assembly has only lines

    @cached_property
    def _index(self) -> EntryIndex:
        return EntryIndex(self._units, self._variables, set())

    def _functions(self, top: DwarfEntry, address: int) -> list[DwarfEntry]:
        """Those that hold the address, the innermost first."""
        scopes = [top]
        while inner := _holding(self._code_in(scopes[-1]), address):
            scopes.append(inner)
        return [scope for scope in reversed(scopes[1:]) if scope.tag != _BLOCK]

    def _declared(self, entry: DwarfEntry) -> list[SourcePlace]:
        """A definition leaves out what it has in common with its declaration."""
        chain = entry.chain()
        with_file = next((one for one in chain if "DW_AT_decl_file" in one), entry)
        file = self._files.path(with_file.unit, with_file.number("DW_AT_decl_file"))
        line = next(filter(None, (one.number("DW_AT_decl_line") for one in chain)), None)
        function = _name(chain) if entry.tag in _WITH_CODE else None
        return [SourcePlace(file=file, line=line, function=function)] if file and line else []


def _rows(top: DwarfEntry) -> list[Row]:
    return list(LineTable(top.unit, top.value("DW_AT_stmt_list")).rows())


def _holding(code: _Code, address: int) -> DwarfEntry | None:
    return next((entry for part, entry in code if address in part), None)


def _code_in(entry: DwarfEntry) -> Iterator[tuple[range, DwarfEntry]]:
    for having in ("DW_AT_low_pc", "DW_AT_ranges"):
        for child in entry.children(*_WITH_CODE, having=having):
            yield from ((code, child) for code in code_of(child.decoded))
    for namespace in entry.children("DW_TAG_namespace"):
        yield from _code_in(namespace)


def _name(chain: Sequence[DwarfEntry]) -> str | None:
    names = [entry.text(*LINKAGE_NAMES) for entry in chain] + [entry.name for entry in chain]
    return next(map(brief, filter(None, names)), None)
