"""The first bytes of each format that more than one reader has to recognise."""

import re
from itertools import product


def any_of(*marks: bytes) -> bytes:
    """A regular expression that matches each of them."""
    return b"|".join(map(re.escape, marks))


ELF = b"\x7fELF"

AR = b"!<arch>\n"
CPIO = b"07070"  # one more character gives its form
RPM = b"\xed\xab\xee\xdb"
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
SQUASHFS = b"hsqs"
TAR = b"ustar"
TAR_OFFSET = 257
ZIP = b"PK\3\4"  # before each member
ELF_OR_ARCHIVE = (ELF, AR, RPM, SEVEN_ZIP, ZIP)

GZIP = b"\x1f\x8b\x08"
XZ = b"\xfd7zXZ\0"
ZSTD = b"\x28\xb5\x2f\xfd"
BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))  # with the first block's mark
COMPRESSED = (GZIP, XZ, ZSTD, *BZIP2)

# CUDA
FAT_BINARY = b"\x50\xed\x55\xba"
FAT_BINARY_HEADER = FAT_BINARY + b"\x01\x00\x10\x00"  # version 1, whose header has 16 bytes

# HIP
OFFLOAD_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_BUNDLE = b"CCOB"
_BUNDLE_VERSIONS = (1, 2, 3)
_BUNDLE_METHODS = (0, 1)  # zlib and zstd
# Four letters could start any text file, so the two 16-bit fields after them must fit too.
COMPRESSED_BUNDLE_HEADERS = tuple(
    COMPRESSED_BUNDLE + bytes([version, 0, method, 0])
    for version, method in product(_BUNDLE_VERSIONS, _BUNDLE_METHODS)
)
OFFLOAD_HEADERS = (OFFLOAD_BUNDLE, *COMPRESSED_BUNDLE_HEADERS)

# PTX is text: perhaps comments, then these two directives. A pattern, compiled only when needed.
_PTX_SPACE = rb"(?:\s|//[^\n]*+|/\*(?s:.*?)\*/)*+"
PTX_START = (
    _PTX_SPACE
    + rb"\.version\s+(?P<major>\d{1,3})\.(?P<minor>\d{1,3})"
    + _PTX_SPACE
    + rb"\.target\s+(?P<targets>\w+(?:\s*,\s*\w+)*)"
)
LONGEST_PTX_START = 1 << 16
