"""What the debug files of a run give to one file. None is opened until it is asked for."""

from contextlib import ExitStack
from functools import cached_property

from binaudit.elf.debug_files import DebugFiles, Match, has_dwarf, matches_among, shared_file_of
from binaudit.elf.debug_sections import DebugSections
from binaudit.elf.stripping import is_thinned
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.notes import Notes
from binaudit.elf.tables.symbols import SymbolTable, static_table


class DebugSearch:
    def __init__(
        self, headers: Headers, notes: Notes, files: DebugFiles, cleanup: ExitStack
    ) -> None:
        self._headers = headers
        self._notes = notes
        self._files = files
        self._cleanup = cleanup
        self.came_up_short = False  # whether something was asked for that no file gave

    @cached_property
    def _matches(self) -> list[Match]:
        if not self._files:
            return []
        return matches_among(self._files, self._headers, self._notes, self._cleanup)

    def matching_names(self) -> tuple[str, ...]:
        if not self._files:
            return ()
        names = [match.file.name for match in self._matches]
        for headers in (self._headers, *(match.headers for match in self._matches)):
            if shared := shared_file_of(headers, self._files):
                names.append(shared.name)
        return tuple(names)

    def symbols(self, *, at_least: int) -> SymbolTable | None:
        """Only a whole table."""
        for match in self._matches:
            table = static_table(match.headers, origin=f"the debug file {match.file.name}")
            if len(table) >= at_least and not is_thinned(table):
                return table
        self.came_up_short = True
        return None

    def sections(self) -> DebugSections:
        """The file's own, unless only a debug file has any."""
        own = self._headers
        if has_dwarf(own):
            return self._sections_of(own, origin="")
        for match in self._matches:
            if has_dwarf(match.headers):
                return self._sections_of(match.headers, origin=match.file.name)
        self.came_up_short = True
        return DebugSections(own, self._cleanup)

    def _sections_of(self, headers: Headers, *, origin: str) -> DebugSections:
        shared = None
        if file := shared_file_of(headers, self._files):
            shared = DebugSections(file.headers(self._cleanup), self._cleanup, origin=file.name)
        return DebugSections(headers, self._cleanup, origin=origin, shared=shared)
