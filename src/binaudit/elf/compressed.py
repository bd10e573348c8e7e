"""The contents of sections as their readers see them: expanded, if they are stored compressed."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from binaudit.elf.tables.headers import Headers, Section
from binaudit.errors import InputError
from binaudit.io.compression import Codec, inflate
from binaudit.io.file_slice import FileSlice
from binaudit.io.temporary import temporary_storage
from binaudit.model.units import show_size

_CODECS: dict[int, Codec] = {1: "zlib", 2: "zstd"}  # by `ch_type`; pyelftools has no name for zstd
# GNU's older form has no flag. It renames the section, which starts with a mark and its size.
_OLD_PREFIX = ".zdebug_"
_OLD_MARK = b"ZLIB"
_OLD_HEADER_SIZE = 12
# A section is refused if it exceeds both. Debug information shrinks about five times.
_LARGE_SIZE = 256 << 20
_LARGE_RATIO = 200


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
        yield from _expand(headers, section)
    except InputError as error:
        raise InputError(f"section {section.name} cannot be expanded: {error}") from None


@contextmanager
def temporary_file(pieces: Iterable[bytes]) -> Iterator[FileSlice]:
    with temporary_storage() as directory, tempfile.TemporaryFile(dir=directory) as file:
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


def _stated(headers: Headers, section: Section) -> tuple[Codec, int, int]:
    """The codec, the expanded size, and the size of the header that states them."""
    contents = headers.contents(section)
    if not section.compressed:
        size_field = contents.read(0, _OLD_HEADER_SIZE, "its header").removeprefix(_OLD_MARK)
        return "zlib", int.from_bytes(size_field, "big"), _OLD_HEADER_SIZE
    layout = headers.records["Elf_Chdr"]
    header = layout.read(contents.read(0, layout.size, "its header"))
    if header.ch_type not in _CODECS:
        raise InputError("it is compressed in an unknown way")
    return _CODECS[header.ch_type], header.ch_size, layout.size


def _expand(headers: Headers, section: Section) -> Iterator[bytes]:
    codec, expanded_size, header_size = _stated(headers, section)
    data = headers.contents(section).part(header_size, section.size - header_size, "its data")
    if expanded_size > max(_LARGE_SIZE, _LARGE_RATIO * data.size):
        raise InputError(
            f"its {show_size(data.size)} would become {show_size(expanded_size)}, "
            f"and the limit is {_LARGE_RATIO} times as much"
        )
    remaining = expanded_size
    for piece in inflate(data.pieces(), codec):
        remaining -= len(piece)
        if remaining < 0:
            break
        yield piece
    if remaining:
        raise InputError(f"it does not hold the {expanded_size} bytes that it declares")
