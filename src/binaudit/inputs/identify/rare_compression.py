"""Compressions and encodings that are not read. A file in one is refused if it may hold code."""

import re

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.tar import named_like_tar
from binaudit.io import magic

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
# A rare compression's own header comes first, so these may lie anywhere, or near the start.
_ANYWHERE = magic.any_of(magic.ELF, magic.AR, magic.ZIP, magic.TAR + b"\0", magic.TAR + b" ")
_EARLY = magic.any_of(*magic.COMPRESSED, magic.RPM, magic.SQUASHFS) + b"|%s[12]" % magic.CPIO
_NATIVE_START = re.compile(rb"%s|^.{0,128}?(?:%s)" % (_ANYWHERE, _EARLY), re.DOTALL)
# Manual pages, text and fonts, which old systems kept in this compression.
COMPRESSED_DOCUMENT = re.compile(
    r"(?:(?<![\d.])\.[1-9][a-z]*|\.(?:txt|log|csv|html?|e?ps|pdf|dvi|pcf|bdf))\.Z$"
)
_COMPRESS_START = re.compile(rb"..[\x09-\x10\x89-\x90](.)", re.DOTALL)  # a valid width, and a byte
# These have no magic number, so only the name tells.
_UNMARKED = re.compile(r"\.(?:so(?:\.\d+)*|ko|node|tar)\.(br|z|zz|zlib|b64|base64)$")
_UNMARKED_ENCODINGS = {"br": "Brotli", "b64": "base64", "base64": "base64"}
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
    if is_named or _may_hold_code(content, tool):
        raise InputError(
            f"compressed with {tool}, which binaudit does not read; "
            f"unpack it with '{tool} -d FILE' and check the result"
        )


def _may_hold_code(content: Content, tool: str) -> bool:
    if tool == "compress":  # it shows only the first byte of what it holds, so the name must tell
        start = _COMPRESS_START.match(content.head)
        if start is None:
            return False
        return magic.ELF.startswith(start[1]) or not COMPRESSED_DOCUMENT.search(content.name)
    # lz4 and lzo store what is new as it is.
    shown = _start_of_lzip(content.head) if tool == "lzip" else content.head
    return _NATIVE_START.search(shown) is not None


def _start_of_lzip(head: bytes) -> bytes:
    import lzma  # most runs need no such decompressor

    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1}])
    try:
        return decompressor.decompress(head[_LZIP_HEADER_SIZE:], 512)
    except lzma.LZMAError:
        return b""
