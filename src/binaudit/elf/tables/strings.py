"""String tables: names that end in a zero byte, each known by its offset."""

from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice


def name_at(strings: FileSlice, offset: int, what: str) -> bytes:
    """Reads the one name, since the table can be many megabytes."""
    size = 256
    while True:
        data = strings.peek(offset, size)
        name, end_mark, _ = data.partition(b"\0")
        if end_mark:
            return name
        if len(data) < size:
            raise InputError(f"damaged: {what} lies outside its string table")
        size *= 16
