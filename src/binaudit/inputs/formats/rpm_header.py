"""The two headers of an rpm package: tables of numbered tags. All numbers are big-endian."""

import struct
from enum import IntEnum

from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

_MAGIC = b"\x8e\xad\xe8\x01"
_INTRO = struct.Struct(">4s4xII")  # the magic number, the number of entries, the size of the data
_ENTRY = struct.Struct(">IIII")  # tag, type, offset and count
_MOST_ENTRIES = 0xFFFF  # these two limits are rpm's own
_MOST_DATA = 256 << 20
_NUMBER_TYPES = {2: "B", 3: "H", 4: "I", 5: "Q"}
_STRING_TYPES = (6, 8, 9)
_BINARY_TYPE = 7


class SignatureTag(IntEnum):
    HEADER_SHA1 = 269
    HEADER_SHA256 = 273
    HEADER_SHA3_256 = 279
    HEADER_AND_PAYLOAD_MD5 = 1004


class Tag(IntEnum):
    NAME = 1000
    RELEASE = 1002
    ARCHITECTURE = 1022
    WHOLE_PATHS = 1027
    FILE_SIZES = 1028
    FILE_MODES = 1030
    FILE_DIGESTS = 1035
    LINK_TARGETS = 1036
    FILE_FLAGS = 1037
    PROVIDES = 1047
    REQUIRE_FLAGS = 1048
    REQUIRES = 1049
    REQUIRE_VERSIONS = 1050
    FILE_DEVICES = 1095
    FILE_INODES = 1096
    IS_SOURCE = 1106
    DIRECTORY_INDEXES = 1116
    BASE_NAMES = 1117
    DIRECTORY_NAMES = 1118
    PAYLOAD_FORMAT = 1124
    PAYLOAD_COMPRESSOR = 1125
    LONG_FILE_SIZES = 5008
    FILE_DIGEST_ALGORITHM = 5011
    RECOMMENDS = 5046
    SUGGESTS = 5049
    PAYLOAD_SHA256 = 5092
    EXPANDED_PAYLOAD_SHA256 = 5097
    PAYLOAD_SHA512 = 5121
    EXPANDED_PAYLOAD_SHA512 = 5122
    PAYLOAD_SHA3_256 = 5123
    EXPANDED_PAYLOAD_SHA3_256 = 5124


class Header:
    """A tag that is absent has no values."""

    def __init__(self, package: FileSlice, offset: int) -> None:
        magic, count, size = _INTRO.unpack(package.read(offset, _INTRO.size, "an rpm header"))
        if magic != _MAGIC or count > _MOST_ENTRIES or size > _MOST_DATA:
            raise InputError(f"corrupt: there is no rpm header at byte {offset}")
        table_size = count * _ENTRY.size
        self.stored = package.part(offset, _INTRO.size + table_size + size, "an rpm header")
        self.end = offset + self.stored.size
        table = self.stored.read(_INTRO.size, table_size)
        self._entries = {entry[0]: entry[1:] for entry in _ENTRY.iter_unpack(table)}
        self._data = self.stored.read(_INTRO.size + table_size, size)

    def count(self, tag: IntEnum) -> int:
        return self._entries[tag][2] if tag in self._entries else 0

    def numbers(self, tag: IntEnum) -> tuple[int, ...]:
        if tag not in self._entries:
            return ()
        kind, offset, count = self._entries[tag]
        try:
            return struct.unpack_from(f">{count}{_NUMBER_TYPES[kind]}", self._data, offset)
        except (KeyError, struct.error):
            raise _damaged(tag) from None

    def strings(self, tag: IntEnum) -> list[str]:
        if tag not in self._entries:
            return []
        kind, offset, count = self._entries[tag]
        *strings, _ = self._data[offset:].split(b"\0", count)
        if kind not in _STRING_TYPES or len(strings) != count:
            raise _damaged(tag)
        return list(map(decode, strings))

    def string(self, tag: IntEnum) -> str:
        return next(iter(self.strings(tag)), "")

    def binary(self, tag: IntEnum) -> bytes:
        if tag not in self._entries:
            return b""
        kind, offset, count = self._entries[tag]
        if kind != _BINARY_TYPE or offset + count > len(self._data):
            raise _damaged(tag)
        return self._data[offset : offset + count]


def _damaged(tag: IntEnum) -> InputError:
    return InputError(f"corrupt: tag {tag.value} of the rpm header cannot be read")
