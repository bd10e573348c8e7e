"""The runs of printable characters in a file, with its compressed sections expanded."""

import re
from collections.abc import Iterator, Sequence

from binaudit.elf.compressed import expanded_pieces, is_compressed
from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Item
from binaudit.model.units import show_size

_STRING = re.compile(rb"[\t -~]{4,}")
_PRINTABLE = bytes([9, *range(32, 127)])
_UNPRINTABLE = bytes(byte for byte in range(256) if byte not in _PRINTABLE)
_LONGEST_EXPANDED_STRING = 32 << 20  # a string is held whole, so this bounds the memory


def strings_near(headers: Headers, needles: Sequence[bytes]) -> Iterator[Item]:
    """The strings of each part of the file that holds a needle."""
    compressed = [section for section in headers.sections if is_compressed(headers, section)]
    for part in _parts_outside(headers.window, compressed):
        for _, chunk in part.records(_UNPRINTABLE):
            for text in strings_in(chunk, needles):
                yield Item(text.decode("ascii"))
    for section in compressed:
        evidence = (f"in the compressed section {section.name}",)
        for chunk in _expanded_chunks(headers, section):
            for text in dict.fromkeys(strings_in(chunk, needles)):
                yield Item(text.decode("ascii"), evidence=evidence)


def strings_in(chunk: bytes, needles: Sequence[bytes]) -> list[bytes]:
    if any(needle in chunk for needle in needles):
        return _STRING.findall(chunk)
    return []


def _parts_outside(window: FileSlice, sections: Sequence[Section]) -> Iterator[FileSlice]:
    """Compressed bytes are as good as random, and would match a short pattern by chance."""
    start = 0
    for section in sorted(sections, key=lambda section: section.offset):
        if section.offset > start:
            yield window.part(start, section.offset - start, "the data")
        start = max(start, section.offset + section.size)
    yield window.part(start, window.size - start, "the data")


def _expanded_chunks(headers: Headers, section: Section) -> Iterator[bytes]:
    """No string is split between two of them."""
    unfinished = b""
    for piece in expanded_pieces(headers, section):
        finished = piece.rstrip(_PRINTABLE)
        if finished:
            yield unfinished + finished
            unfinished = b""
        unfinished += piece[len(finished) :]
        if len(unfinished) > _LONGEST_EXPANDED_STRING:
            limit = show_size(_LONGEST_EXPANDED_STRING)
            raise InputError(f"section {section.name} expands to a string of more than {limit}")
    yield unfinished
