"""The little that listing needs to know of an ELF file. Damage is left to the file's reader."""

import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from binaudit.io.file_slice import FileSlice

_HEADER_SIZE = 64
_EXECUTABLE = 2
_SHARED = 3
_PT_INTERP = 3
_SHT_NOBITS = 8
_LARGEST_NAMES = 1 << 20


class _Header(NamedTuple):
    type: int
    segments_offset: int
    sections_offset: int
    segment_size: int
    segments: int
    section_size: int
    sections: int
    names_index: int


def _order(head: bytes) -> Literal["<", ">"]:
    return ">" if head[5:6] == b"\2" else "<"


def _is_wide(head: bytes) -> bool:
    return head[4:5] == b"\2"


def _header(head: bytes) -> _Header:
    fields = "16xH14xQQ6x5H" if _is_wide(head) else "16xH10xII6x5H"
    return _Header(*struct.unpack_from(_order(head) + fields, head.ljust(_HEADER_SIZE, b"\0")))


def is_linked(head: bytes) -> bool:
    return _header(head).type in (_EXECUTABLE, _SHARED)


def is_surely_a_program(head: bytes) -> bool:
    """A static PIE looks like a library here."""
    header = _header(head)
    interpreter = struct.pack(_order(head) + "I", _PT_INTERP)
    starts = (header.segments_offset + n * header.segment_size for n in range(header.segments))
    return header.type == _EXECUTABLE or any(head[at : at + 4] == interpreter for at in starts)


def end_of_section_table(head: bytes) -> int:
    """Linkers write that table last, so what follows was most likely appended. 0 if it has none."""
    header = _header(head)
    return header.sections_offset + header.sections * header.section_size


def end_of_contents(file: FileSlice) -> int:
    """Where the last table, segment or section ends. Go and patchelf write no table last."""
    head = file.peek(0, _HEADER_SIZE)
    header = _header(head)
    ends = [end_of_section_table(head)]
    segment = struct.Struct(_order(head) + ("8xQ16xQ" if _is_wide(head) else "4xI8xI"))
    for index in range(header.segments):
        data = file.peek(header.segments_offset + index * header.segment_size, segment.size)
        if len(data) == segment.size:
            ends.append(sum(segment.unpack(data)))
    ends += [offset + size for _, offset, size in _sections(file, head, slice(None))]
    return max(ends)


def section_named(file: FileSlice, name: bytes) -> FileSlice | None:
    head = file.peek(0, _HEADER_SIZE)
    index = _header(head).names_index
    names = b""
    for _, offset, size in _sections(file, head, slice(index, index + 1)):
        names = file.peek(offset, min(size, _LARGEST_NAMES))
    if name + b"\0" not in names:
        return None
    for name_offset, offset, size in _sections(file, head, slice(None)):
        if names.startswith(name + b"\0", name_offset) and offset + size <= file.size:
            return file.part(offset, size, "a section")
    return None


def _sections(file: FileSlice, head: bytes, which: slice) -> Iterator[tuple[int, int, int]]:
    """The offset of each one's name, and its own offset and size in the file."""
    header = _header(head)
    record = struct.Struct(_order(head) + ("II16xQQ" if _is_wide(head) else "II8xII"))
    for index in range(header.sections)[which]:
        data = file.peek(header.sections_offset + index * header.section_size, record.size)
        if len(data) == record.size:
            name, kind, offset, size = record.unpack(data)
            if kind != _SHT_NOBITS:
                yield name, offset, size
