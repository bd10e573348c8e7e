"""The DWARF sections of a file, expanded when they are asked for."""

from collections.abc import Iterator
from contextlib import ExitStack

from binaudit.elf.compressed import expanded_pieces, is_compressed, plain_name, temporary_file
from binaudit.elf.tables.headers import Headers, Section
from binaudit.io.file_slice import FileSlice


class DebugSections:
    """Those of the file itself, or of its debug file. Names are plain: `.debug_str`.

    Reading raises InputError for a section that cannot be expanded.
    """

    def __init__(
        self,
        headers: Headers,
        cleanup: ExitStack,
        *,
        origin: str = "",
        shared: "DebugSections | None" = None,
    ) -> None:
        self.headers = headers
        self.origin = origin  # the debug file's path; empty for the file itself
        self.shared = shared  # the file that dwz made to be shared, if it was given
        self._cleanup = cleanup
        self._expanded: dict[str, FileSlice] = {}

    def section(self, name: str) -> Section | None:
        for section in self.headers.sections:
            if section.in_file and section.size and plain_name(section) == name:
                return section
        return None

    def pieces(self, name: str) -> Iterator[bytes]:
        """From start to end, with no temporary file. Nothing if there is no such section."""
        if section := self.section(name):
            yield from expanded_pieces(self.headers, section)

    def contents(self, name: str) -> FileSlice | None:
        """For reading in any order. A compressed one is expanded once, into a temporary file."""
        section = self.section(name)
        if section is None:
            return None
        if not is_compressed(self.headers, section):
            return self.headers.contents(section)
        if name not in self._expanded:
            self._expanded[name] = self._cleanup.enter_context(temporary_file(self.pieces(name)))
        return self._expanded[name]
