"""Where in the source an instruction or a definition is. Call it inside `reading_dwarf`."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TypeVar

from elftools.dwarf.dwarfinfo import DWARFInfo

from binaudit.dwarf.compiled_units import code_of
from binaudit.dwarf.entries import DwarfEntry
from binaudit.dwarf.index import LINKAGE_NAMES, Address, EntryIndex
from binaudit.dwarf.skimming import SkimmedUnits
from binaudit.dwarf.source_files import MARK_OF_DWARF64, SourceFiles
from binaudit.model.findings import SourcePlace
from binaudit.names.mangling import brief

_BLOCK = "DW_TAG_lexical_block"
_WITH_CODE = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine", _BLOCK)

Owner = TypeVar("Owner")


class Places:
    """`definitions` are all that will be asked for, since a variable takes a whole pass."""

    def __init__(self, dwarf: DWARFInfo, definitions: set[Address]) -> None:
        self._units = units = SkimmedUnits(dwarf)
        self._files = SourceFiles(units)
        has_variables = any(address.space != "code" for address in definitions)
        self._variables = EntryIndex(units, definitions, set()).at_address if has_variables else {}
        tops = (DwarfEntry(units, unit.base + unit.first) for unit in units.own)
        self._code = [(code, top) for top in tops for code in code_of(top.decoded)]
        self._code_in = cache(lambda entry: list(_code_in(entry)))
        self._rows = cache(lambda top: list(self._read_rows(top)))

    def of_instruction(self, address: int) -> list[SourcePlace]:
        """Its own line, and then each call that it was inlined into."""
        top = _holding(self._code, address)
        row = _holding(self._rows(top), address) if top else None
        if top is None or row is None:
            return []
        functions = self._functions(top, address)
        lines = [row]
        for inlined in functions[:-1]:
            lines.append((inlined.value("DW_AT_call_file"), inlined.value("DW_AT_call_line")))
        names = [_name(function.chain()) for function in functions] or [None]
        return [
            SourcePlace(file=path, line=line, function=name)
            for (file, line), name in zip(lines, names, strict=True)
            if line and (path := self._files.path(top.unit, file))
        ]

    def of_unit(self, address: int) -> SourcePlace:
        """The file that was compiled. It takes no line table, and so little time."""
        top = _holding(self._code, address)
        parts = (top.text("DW_AT_comp_dir") or "", top.name or "") if top else ("",)
        return SourcePlace(file=posixpath.join(*parts))

    def of_definition(self, address: Address) -> list[SourcePlace]:
        if address.space != "code":
            found = self._variables.get(address)
            return self._declared(DwarfEntry(self._units, found[0])) if found else []
        top = _holding(self._code, address.value)
        functions = self._functions(top, address.value) if top else []
        declared = self._declared(functions[-1]) if functions else []
        return declared or self.of_instruction(address.value)  # assembly has only lines

    def _read_rows(self, top: DwarfEntry) -> Iterator[tuple[range, tuple[int, int]]]:
        """Each stretch of code, with the number of its file and its line."""
        self._files.path(top.unit, 1)  # this raises for a table that pyelftools would hang on
        dwarf, offset = top.decoded.dwarfinfo, top.value("DW_AT_stmt_list")
        # With -gdwarf64, the table may still be in the 32-bit format, which `dwarf.structs` has.
        is_wide = top.unit.lines.startswith(MARK_OF_DWARF64, offset)
        structs = top.unit.decoder.structs if is_wide else dwarf.structs
        steps = dwarf._parse_line_program_at_offset(offset, structs).get_entries()
        rows = [step.state for step in steps if step.state]
        dwarf._linetable_cache.clear()  # it would keep every step of every table
        is_discarded = False  # the linker leaves such code at address 0
        for row, following in pairwise(rows):
            is_discarded = not row.end_sequence and (is_discarded or not row.address)
            if not row.end_sequence and not is_discarded:
                yield range(row.address, following.address), (row.file, row.line)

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


def _holding(code: Sequence[tuple[range, Owner]], address: int) -> Owner | None:
    return next((owner for part, owner in code if address in part), None)


def _code_in(entry: DwarfEntry) -> Iterator[tuple[range, DwarfEntry]]:
    for having in ("DW_AT_low_pc", "DW_AT_ranges"):
        for child in entry.children(*_WITH_CODE, having=having):
            yield from ((code, child) for code in code_of(child.decoded))
    for namespace in entry.children("DW_TAG_namespace"):
        yield from _code_in(namespace)


def _name(chain: Sequence[DwarfEntry]) -> str | None:
    names = [entry.text(*LINKAGE_NAMES) for entry in chain] + [entry.name for entry in chain]
    return next(map(brief, filter(None, names)), None)
