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


class NameCopier:
    """Builds a small string table from the names that are wanted of a large one."""

    def __init__(self, strings: FileSlice) -> None:
        self._strings = strings
        self._copies = bytearray(1)

    def copy(self, offset: int, what: str) -> int:
        """Returns the name's offset in the small table."""
        new_offset = len(self._copies)
        self._copies += name_at(self._strings, offset, what) + b"\0"
        return new_offset

    def table(self) -> bytes:
        return bytes(self._copies)
