"""lz4, lzip, compress and lzo are not read. Their first bytes show enough of what they hold."""

import re
from contextlib import suppress

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.tar import named_like_tar
from binaudit.io.compression import inflate

_TOOLS = {
    b"\x04\x22\x4d\x18": "lz4",
    b"\x02\x21\x4c\x18": "lz4",  # the legacy form, which the kernel's build writes
    b"LZIP\1": "lzip",
    b"\x1f\x9d": "compress",
    b"\x89LZO\0": "lzop",
}
_MARKS = tuple(_TOOLS)
_NATIVE_NAME = re.compile(
    r"\.(?:so(?:\.\d+)*|ko|o|a|rlib|node|zip|jar|whl|deb|rpm|conda|apk|cpio|img|iso)"
    r"(?:\.(?:lz4|lz|Z|lzo))?$|\.(?:tlz4?|taz|tZ|tzo)$"
)
_NATIVE_START = re.compile(
    rb"\x7fELF|!<arch>\n|PK\x03\x04|ustar[\0 ]|^.{0,128}?(?:07070[12]|\xed\xab\xee\xdb"
    rb"|\x1f\x8b\x08|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh[1-9]1AY|hsqs)",
    re.DOTALL,
)
# These have no magic number, so only the name tells.
_UNMARKED = re.compile(r"\.(?:so(?:\.\d+)*|ko|node|tar)\.(br|z|zz|zlib|b64|base64)$")
_UNMARKED_ENCODINGS = {"br": "Brotli", "b64": "base64", "base64": "base64"}
_LZIP_AS_LZMA = b"\x5d\0\0\1\0" + b"\xff" * 8  # its settings, and an unknown size
_LZIP_HEADER_SIZE = 6


def is_named_as_encoded(name: str) -> bool:
    return _UNMARKED.search(name) is not None


def refuse_rare_compression(content: Content) -> None:
    head, name = content.head, content.name
    if not head.startswith(_MARKS):
        if not content.codec and (suffix := _UNMARKED.search(name)):
            encoding = _UNMARKED_ENCODINGS.get(suffix[1], "zlib")
            raise InputError(
                f"named like a library or archive in {encoding}, which binaudit does not read; "
                "decode it and check the result"
            )
        return
    tool = next(tool for mark, tool in _TOOLS.items() if head.startswith(mark))
    is_named = named_like_tar(name) or _NATIVE_NAME.search(name)
    if is_named or _NATIVE_START.search(_glimpse(head, tool)):
        raise InputError(
            f"compressed with {tool}, which binaudit does not read; "
            f"unpack it with '{tool} -d FILE' and check the result"
        )


def _glimpse(head: bytes, tool: str) -> bytes:
    """The start of the expanded data, in which repeats may be missing."""
    if tool == "compress":  # its first 256 codes have 9 bits, and those below 256 are bytes
        bits = int.from_bytes(head[3:], "little")
        codes = (bits >> 9 * index & 0x1FF for index in range(256))
        return bytes(code for code in codes if code < 256)
    if tool != "lzip":
        return head  # lz4 and lzo store what is new as it is
    start = b""
    with suppress(InputError):  # the head ends before the stream does
        start = next(inflate([_LZIP_AS_LZMA + head[_LZIP_HEADER_SIZE:]], "lzma", 512), b"")
    return start
