"""Counts a tar archive's members from two fields of each header, far faster than listing them."""

from collections.abc import Iterator
from contextlib import suppress

from binaudit.errors import InputError

_BLOCK = 512
_SIZE_START = 124
_SIZE_END = 136
_TYPE_OFFSET = 156
_EXTENDED_HEADERS = b"xgLK"
_LARGEST_EXTENDED_HEADER = 1 << 16
_FILES = b"0\0"
# Among larger members, expanding the stream a second time would cost more than it can save.
_LARGEST_MEAN_SIZE = 4096


def count_small_members(pieces: Iterator[bytes], *, known: int, enough: int) -> int:
    """It has at least this many. `known` were listed already; counting stops past `enough`.

    It also stops at whatever is damaged or unusual, which is left to the real reader.
    """
    count = expanded = 0
    offset = 0  # of the next header, in `data`
    data = b""
    with suppress(InputError, ValueError):
        for piece in pieces:
            expanded += len(piece)
            offset, data = max(0, offset - len(data)), data[offset:] + piece
            while offset + _BLOCK <= len(data):
                size = int(data[offset + _SIZE_START : offset + _SIZE_END].rstrip(b"\0"), 8)
                kind = data[offset + _TYPE_OFFSET]
                end = offset + _BLOCK + size + -size % _BLOCK
                if kind not in _EXTENDED_HEADERS:
                    if size < 0 or (size and kind not in _FILES):
                        return count
                    count += 1
                elif not 0 <= size <= _LARGEST_EXTENDED_HEADER:
                    return count
                elif end > len(data):
                    break
                elif data.find(b"size=", offset + _BLOCK, end) >= 0:
                    return count  # it overrides the size in the next header
                offset = end
            if count > enough or expanded > max(count, known) * _LARGEST_MEAN_SIZE:
                break
    return count
