"""The contents of sections as their readers see them: expanded, if they are stored compressed."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import FileSlice
from binaudit.model.units import show_size

_CODECS: dict[int, Codec] = {1: "zlib", 2: "zstd"}  # by `ch_type`; pyelftools has no name for zstd
# GNU's older form has no flag. It renames the section, which starts with a mark and its size.
_OLD_PREFIX = ".zdebug_"
_OLD_MARK = b"ZLIB"
_OLD_HEADER_SIZE = 12
# A section is refused if it exceeds both. Debug information shrinks about five times.
_LARGE_SIZE = 256 << 20
_LARGE_RATIO = 200


@dataclass(frozen=True, kw_only=True)
class _Stream:
    codec: Codec
    data: FileSlice
    expanded_size: int


def plain_name(section: Section) -> str:
    """The name that it has when it is not compressed: `.debug_str` for `.zdebug_str`."""
    if section.name.startswith(_OLD_PREFIX):
        return ".debug_" + section.name.removeprefix(_OLD_PREFIX)
    return section.name


def is_compressed(headers: Headers, section: Section) -> bool:
    if not section.in_file or not section.size:
        return False
    if section.compressed:
        return True
    return section.name.startswith(_OLD_PREFIX) and headers.contents(section).starts_with(_OLD_MARK)


def expanded_pieces(headers: Headers, section: Section) -> Iterator[bytes]:
    """Any section's contents, in bounded memory. Raises InputError unless it can give them all."""
    if not is_compressed(headers, section):
        yield from headers.contents(section).pieces()
        return
    try:
        yield from _expand(_stream_of(headers, section))
    except InputError as error:
        raise InputError(f"section {section.name} cannot be expanded: {error}") from None


@contextmanager
def temporary_file(pieces: Iterable[bytes]) -> Iterator[FileSlice]:
    with tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        file.flush()
        yield FileSlice(file.fileno(), 0, file.tell())


def inflated_file(data: FileSlice, codec: Codec) -> AbstractContextManager[FileSlice]:
    """For a stream that does not declare its size."""
    return temporary_file(_within_limit(inflate(data.pieces(), codec), data.size))


def _within_limit(pieces: Iterable[bytes], stored_size: int) -> Iterator[bytes]:
    limit = max(_LARGE_SIZE, _LARGE_RATIO * stored_size)
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > limit:
            raise InputError(f"it expands to more than the limit of {show_size(limit)}")
        yield piece


def _stream_of(headers: Headers, section: Section) -> _Stream:
    contents = headers.contents(section)
    codec: Codec
    if section.compressed:
        layout = headers.records["Elf_Chdr"]
        header_size = layout.size
        header = layout.read(contents.read(0, header_size, "its header"))
        if header.ch_type not in _CODECS:
            raise InputError("it is compressed in an unknown way")
        codec = _CODECS[header.ch_type]
        expanded_size = header.ch_size
    else:
        header_size = _OLD_HEADER_SIZE
        size_field = contents.read(0, header_size, "its header").removeprefix(_OLD_MARK)
        codec = "zlib"
        expanded_size = int.from_bytes(size_field, "big")
    data = contents.part(header_size, contents.size - header_size, "its data")
    return _Stream(codec=codec, data=data, expanded_size=expanded_size)


def _expand(stream: _Stream) -> Iterator[bytes]:
    if stream.expanded_size > max(_LARGE_SIZE, _LARGE_RATIO * stream.data.size):
        raise InputError(
            f"its {show_size(stream.data.size)} would become {show_size(stream.expanded_size)}, "
            f"and the limit is {_LARGE_RATIO} times as much"
        )
    remaining = stream.expanded_size
    for piece in inflate(stream.data.pieces(), stream.codec):
        remaining -= len(piece)
        if remaining < 0:
            break
        yield piece
    if remaining:
        raise InputError(f"it does not hold the {stream.expanded_size} bytes that it declares")
