"""What a file reveals of the compilers that made it: the language, and any recorded flags."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from binaudit.elf.compressed import expanded_pieces, plain_name
from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.notes import Notes
from binaudit.io.file_slice import FileSlice, strings_holding
from binaudit.names.encoding import decode

GO_BUILD_INFO_MAGIC = b"\xff Go buildinf:"
_GO_SECTIONS = (".go.buildinfo", ".gopclntab")
_FLAG_SECTIONS = (".GCC.command.line", ".debug_str")
_COMMAND_LINE = re.compile(r"GNU [A-Z]|.*clang|\S*(?:cc1|gcc)|-f\S+$")
_STACK_PROTECTOR = re.compile(r"(?<!\S)-f(?:no-)?stack-protector(?:-[a-z]+)?(?!\S)")
# The start-up code of libgcc, glibc and musl is in every program, and has no canary on purpose.
RUNTIME_UNIT = re.compile(
    r"-fbuilding-libgcc|-fgnu89-inline.*-frounding-math|-ffreestanding.*-frounding-math"
)
_RUST_MARK = re.compile(rb"rustc version \d|/rustc/[0-9a-f]{40}|/rustc-1\.\d+\.\d+/library")
_RUST_SECTIONS = (".comment", ".rodata")
_LONGEST_LINE = 1 << 16


class Toolchain:
    def __init__(self, headers: Headers, notes: Notes) -> None:
        self._headers = headers
        self._notes = notes

    @cached_property
    def is_go(self) -> bool:
        headers = self._headers
        if self._notes.has_owner(b"Go"):
            return True
        if headers.sections:
            return any(section.name in _GO_SECTIONS for section in headers.sections)
        writable = [load for load in headers.loads if "W" in load.permissions]
        parts = [headers.window.part(load.offset, load.file_size, "a segment") for load in writable]
        return any(part.holds(GO_BUILD_INFO_MAGIC) for part in parts)

    @property
    def is_pure_go(self) -> bool:
        """Go's own linker made it. Only the system's linker, which cgo needs, adds `.eh_frame`."""
        if self._headers.sections:
            return self.is_go and self._headers.section(".eh_frame") is None
        return self.is_go and self._headers.window.holds(b"\tCGO_ENABLED=0\n")

    @cached_property
    def is_rust(self) -> bool:
        headers = self._headers
        if not headers.sections:
            return _mentions_rustc(headers.window)
        sections = [section for section in headers.sections if section.name in _RUST_SECTIONS]
        return any(_mentions_rustc(headers.contents(section)) for section in sections)

    @cached_property
    def stack_protector_options(self) -> set[str]:
        """The deciding stack-protector option of each compilation unit that recorded one."""
        options = set()
        for section in self._headers.sections:
            if plain_name(section) in _FLAG_SECTIONS:
                options |= stack_protector_options(self._lines_holding(section, b"stack-protector"))
        return options

    def _lines_holding(self, section: Section, fragment: bytes) -> Iterator[str]:
        unfinished = b""
        for piece in expanded_pieces(self._headers, section):
            finished, _, unfinished = (unfinished[-_LONGEST_LINE:] + piece).rpartition(b"\0")
            for start, end in strings_holding(finished, {fragment}):
                yield decode(finished[start:end])


def stack_protector_options(lines: Iterable[str]) -> set[str]:
    """The last such option of each command line, other than those of the compiler's runtime."""
    options = set()
    for line in lines:
        found = _STACK_PROTECTOR.findall(line)
        if found and _COMMAND_LINE.match(line) and not RUNTIME_UNIT.search(line):
            options.add(found[-1])
    return options


def _mentions_rustc(place: FileSlice) -> bool:
    # The plain search goes first because it is much faster than the pattern.
    return any(
        b"rustc" in chunk and _RUST_MARK.search(chunk) for _, chunk in place.chunks(overlap=64)
    )
