"""What a file reveals of the compilers that made it: the language, and any recorded flags."""

import re
from collections.abc import Iterator
from functools import cached_property

from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.notes import Notes
from binaudit.errors import InputError
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import strings_holding
from binaudit.names.encoding import decode

_FLAG_SECTIONS = (".GCC.command.line", ".debug_str")
_CODECS: dict[int, Codec] = {1: "zlib", 2: "zstd"}
_COMMAND_LINE = re.compile(r"GNU [A-Z]|.*clang|\S*(?:cc1|gcc)|-f\S+$")
# The start-up code of libgcc, glibc and musl is built without a canary on purpose, and is in every program.
_RUNTIME_UNIT = re.compile(
    r"-fbuilding-libgcc|-fgnu89-inline.*-frounding-math|-ffreestanding.*-frounding-math"
)
_LONGEST_LINE = 1 << 16


class Toolchain:
    def __init__(self, headers: Headers, notes: Notes) -> None:
        self._headers = headers
        self._notes = notes

    @cached_property
    def is_go(self) -> bool:
        return self._notes.has_owner(b"Go") or self._headers.section(".go.buildinfo") is not None

    @property
    def is_pure_go(self) -> bool:
        """Go's own linker made it. Only the system's linker, which cgo needs, adds `.eh_frame`."""
        if self._headers.sections:
            return self.is_go and self._headers.section(".eh_frame") is None
        return self.is_go and self._headers.window.holds(b"\tCGO_ENABLED=0\n")

    @cached_property
    def is_rust(self) -> bool:
        headers = self._headers
        places = [
            headers.contents(s) for s in headers.sections if s.name in (".comment", ".rodata")
        ]
        mark = re.compile(rb"rustc version \d|/rustc/[0-9a-f]{40}")
        return any(
            b"rustc" in chunk and mark.search(chunk)
            for place in (places if headers.sections else [headers.window])
            for _, chunk in place.chunks(overlap=64)
        )

    @cached_property
    def stack_protector_options(self) -> set[str]:
        """The deciding stack-protector option of each compilation unit that recorded one."""
        options = set()
        for section in self._headers.sections:
            if section.name in _FLAG_SECTIONS:
                for line in self._lines_holding(section, b"stack-protector"):
                    found = re.findall(r"(?<!\S)-f(?:no-)?stack-protector(?:-[a-z]+)?(?!\S)", line)
                    if found and _COMMAND_LINE.match(line) and not _RUNTIME_UNIT.search(line):
                        options.add(found[-1])
        return options

    def _lines_holding(self, section: Section, fragment: bytes) -> Iterator[str]:
        pending = b""
        for piece in self._expanded(section):
            whole, _, pending = (pending[-_LONGEST_LINE:] + piece).rpartition(b"\0")
            yield from (
                decode(whole[start:end]) for start, end in strings_holding(whole, {fragment})
            )

    def _expanded(self, section: Section) -> Iterator[bytes]:
        data = self._headers.contents(section)
        if not section.compressed:
            return data.pieces()
        size = 24 if self._headers.bits == 64 else 12
        header = data.read(0, size, f"section {section.name}")
        codec = _CODECS.get(
            int.from_bytes(header[:4], "little" if self._headers.order == "<" else "big")
        )
        if codec is None:
            raise InputError(f"damaged: section {section.name} is compressed in an unknown way")
        return inflate(data.part(size, data.size - size, section.name).pieces(), codec)
