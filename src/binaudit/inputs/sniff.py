"""What a file is, from its first bytes."""

import re
from enum import Enum, auto

from binaudit.errors import InputError
from binaudit.io import magic
from binaudit.io.compression import Codec
from binaudit.names.libraries import named_like_library

HEAD = 1024


class Format(Enum):
    BINARY = auto()  # ELF, or device code on its own
    ZIP = auto()
    TAR = auto()
    AR = auto()
    DEB = auto()
    COMPRESSED = auto()  # a tar archive, perhaps
    LINKER_SCRIPT = auto()
    OTHER = auto()


ARCHIVES = (Format.ZIP, Format.TAR, Format.AR, Format.DEB, Format.COMPRESSED)

_CODECS: dict[bytes, Codec] = {
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\0": "xz",
    b"BZh": "bzip2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd starts with a frame to skip
}
_UNREAD_PACKAGES = {
    b"\xed\xab\xee\xdb": "an rpm package",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!\x1a\x07": "a RAR archive",
    b"!<thin>\n": "a thin archive, whose members lie elsewhere",
}
_UNREAD_IMAGES = (
    (re.compile(rb"hsqs.{24}\x04\0", re.DOTALL), "a SquashFS image"),
    (re.compile(rb"07070[127][0-9A-Fa-f]{70}"), "a cpio archive"),
)
_UNREAD_CODECS = (b"\x04\x22\x4d\x18", b"LZIP", b"\x1f\x9d", b"\x5d\0\0", b"\x89LZO")
_BINARIES = (magic.ELF, magic.FAT_BINARY_HEADER, *magic.OFFLOAD_HEADERS)
_LINKER_SCRIPT = re.compile(
    rb"/\* GNU ld script|(?:\s|/\*.*?\*/|(?:OUTPUT_\w+|SEARCH_DIR)\s*\([^()]*\);?)*+(?:INPUT|GROUP)\s*\(",
    re.DOTALL,
)
_ELF_IDENTITIES = (b"\1\1\1", b"\1\2\1", b"\2\1\1", b"\2\2\1")  # class, byte order and version
_LFS_POINTER = b"version https://git-lfs"
_TAR_NAME = re.compile(r"\.(?:tar(?:\.\w+)?|t[gx]z|tbz2?|tzst)$")
_PACKAGE_NAME = re.compile(r"\.(?:whl|deb|conda)$")


def named_like_tar(name: str) -> bool:
    return _TAR_NAME.search(name) is not None


def misnamed(name: str) -> str | None:
    """The notice for a file that was passed over although its name promised more."""
    if named_like_library(name):
        return "named like a library, but not an ELF file; passed over"
    if name.endswith(".o"):
        return "named like an object file, but not an ELF file (LLVM bitcode, perhaps); passed over"
    if (
        named_like_tar(name)
        or _PACKAGE_NAME.search(name)
        or name.endswith((".zip", ".jar", ".apk"))
    ):
        return "named like an archive, but is none; passed over"
    return None


def codec_of(head: bytes) -> Codec | None:
    return next((codec for mark, codec in _CODECS.items() if head.startswith(mark)), None)


def is_tar(head: bytes) -> bool:
    if head[257:262] == b"ustar":
        return True
    checksum = head[148:156].strip(b"\0 ")  # the oldest form has no magic number
    return (
        len(head) >= 512
        and checksum.isdigit()
        and checksum.lstrip(b"0") == b"%o" % (sum(head[:148]) + 8 * 32 + sum(head[156:512]))
    )


def is_llvm_bitcode(head: bytes) -> bool:
    return head.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def sniff(head: bytes, name: str) -> Format:
    """Raises InputError for a file that should have been checked and cannot be.

    The name never makes a file readable. It only tells a broken library or package from other data.
    """
    if head.startswith(magic.ELF) and head[8:11] == b"AI\x02":
        raise InputError(
            "an AppImage, whose contents binaudit does not read; unpack it and check the directory"
        )
    if head.startswith(_BINARIES):
        return Format.BINARY
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
        return Format.ZIP
    has_launcher = head.startswith(b"#!") and (
        b"PK\x03\x04" in head or name.endswith((".jar", ".pyz", ".pex"))
    )
    if has_launcher:  # a script in front of a zip archive
        return Format.ZIP
    if head.startswith(b"!<arch>\n"):
        return Format.DEB if head.startswith(b"debian-binary", 8) else Format.AR
    if is_tar(head):
        return Format.TAR
    if codec_of(head):
        return Format.COMPRESSED
    _refuse_unread(head, name)
    return (
        Format.LINKER_SCRIPT if b"\0" not in head and _LINKER_SCRIPT.match(head) else Format.OTHER
    )


def _refuse_unread(head: bytes, name: str) -> None:
    unread = [what for mark, what in _UNREAD_PACKAGES.items() if head.startswith(mark)]
    unread += [what for mark, what in _UNREAD_IMAGES if mark.match(head)]
    if head.startswith(_UNREAD_CODECS) and named_like_tar(name):
        unread.append("a tar archive in a rare compression")
    if unread:
        raise InputError(
            f"{unread[0]}, which binaudit does not read; unpack it and check the directory"
        )
    library = named_like_library(name)
    if library or _PACKAGE_NAME.search(name) or named_like_tar(name):
        what = "library" if library else "package"
        if not head.strip(b"\0") and (library or not head):  # an empty tar archive is all zeros
            raise InputError(
                f"the file is {'blank' if head else 'empty'}, but is named like a {what}"
            )
        if head.startswith(_LFS_POINTER):
            raise InputError(f"a Git LFS pointer instead of the {what}; run 'git lfs pull'")
        if library and magic.ELF.startswith(head):
            raise InputError("cut short: the file ends inside the ELF header")
        if _PACKAGE_NAME.search(name) and b"\0" in head:
            raise InputError("damaged: it is named like a package, but does not start like one")
    if head[4:7] in _ELF_IDENTITIES and sum(map(int.__eq__, head, magic.ELF)) >= (
        2 if library else 3
    ):
        raise InputError("damaged: the ELF magic number is wrong")
