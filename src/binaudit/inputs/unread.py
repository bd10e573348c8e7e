"""Files that should have been checked and cannot be, and those that only look so."""

import re
from contextlib import suppress

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.tar import named_like_tar
from binaudit.io import magic
from binaudit.names.libraries import named_like_library

_UNPACK = "unpack it and check the directory"
_CONTAINERS = {
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive",
    rb"Rar!\x1a\x07": "a RAR archive",
    rb"!<thin>\n": "a thin archive, whose members lie elsewhere",
    rb"hsqs.{24}\x04\0": "a SquashFS image",
    rb"07070[127][0-9A-Fa-f]{70}": "a damaged cpio archive",
    rb"\xc7\x71.{18}[^\0]\0.{4}[ -~]+\0": "a cpio archive in the old binary form",
}
_CONTAINER = re.compile(b"|".join(b"(%s)" % mark for mark in _CONTAINERS), re.DOTALL)
_RARE_CODECS = (b"\x04\x22\x4d\x18", b"LZIP", b"\x1f\x9d", b"\x5d\0\0", b"\x89LZO")
_LLVM_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_ELF_IDENTITIES = (b"\1\1\1", b"\1\2\1", b"\2\1\1", b"\2\2\1")  # class, byte order and version
_LFS_POINTER = b"version https://git-lfs"
_PACKAGE_SUFFIXES = (".whl", ".deb", ".rpm", ".conda")


def refuse_appimage(head: bytes) -> None:
    if head.startswith(magic.ELF) and head[8:11] == b"AI\x02":
        raise InputError(f"an AppImage, whose contents binaudit does not read; {_UNPACK}")


def refuse_bitcode(head: bytes) -> None:
    if head.startswith(_LLVM_BITCODE):
        raise InputError(
            "LLVM bitcode, which binaudit does not read; build it with -ffat-lto-objects"
        )


def refuse_unread(content: Content) -> None:
    """For a file that no format recognised. Its name tells a broken one from other data."""
    head, name = content.head, content.name
    if container := _container(head, name):
        raise InputError(f"{container}, which binaudit does not read; {_UNPACK}")
    is_library = named_like_library(name)
    if is_library:
        _refuse_broken_library(head)
    elif name.endswith(_PACKAGE_SUFFIXES) or named_like_tar(name):
        _refuse_broken_package(head, name)
    if head[4:7] in _ELF_IDENTITIES:
        agreeing = sum(own == right for own, right in zip(head, magic.ELF, strict=False))
        if agreeing >= (2 if is_library else 3):
            raise InputError("damaged: the ELF magic number is wrong")


def _container(head: bytes, name: str) -> str | None:
    match = _CONTAINER.match(head)
    if match and match.lastindex:
        return list(_CONTAINERS.values())[match.lastindex - 1]
    if head.startswith(_RARE_CODECS) and named_like_tar(name):
        return "a tar archive in a rare compression"
    return None


def _refuse_broken_library(head: bytes) -> None:
    if not head:
        raise InputError("the file is empty, but is named like a library")
    if not head.strip(b"\0"):
        raise InputError("the file is blank, but is named like a library")
    if head.startswith(_LFS_POINTER):
        raise InputError("a Git LFS pointer instead of the library; run 'git lfs pull'")
    if magic.ELF.startswith(head):
        raise InputError("cut short: the file ends inside the ELF header")


def _refuse_broken_package(head: bytes, name: str) -> None:
    # A blank one is no error here, since an empty tar archive is all zeros.
    if not head:
        raise InputError("the file is empty, but is named like a package")
    if head.startswith(_LFS_POINTER):
        raise InputError("a Git LFS pointer instead of the package; run 'git lfs pull'")
    if name.endswith(_PACKAGE_SUFFIXES) and b"\0" in head:
        raise InputError("damaged: it is named like a package, but does not start like one")


def compressed_elf_notice(content: Content) -> str | None:
    if content.codec is None:
        return None
    with suppress(InputError):
        if content.expanded.head.startswith(magic.ELF):
            return "a compressed ELF file, which is not read; decompress it to have it checked"
    return None


def misnamed(name: str) -> str | None:
    """The notice for a file that was passed over although its name promised more."""
    if named_like_library(name):
        return "named like a library, but not an ELF file; passed over"
    if name.endswith(".o"):
        return "named like an object file, but not an ELF file (LLVM bitcode, perhaps); passed over"
    if named_like_tar(name) or name.endswith((*_PACKAGE_SUFFIXES, ".zip", ".jar", ".apk")):
        return "named like an archive, but is none; passed over"
    return None
