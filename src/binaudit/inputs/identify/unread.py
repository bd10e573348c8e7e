"""Files that should have been checked and cannot be, and those that only look so."""

import re

from binaudit.errors import InputError
from binaudit.inputs.content import HEAD, Content, without_codec_suffix
from binaudit.inputs.formats.installers import (
    LONGEST_SCRIPT,
    is_script,
    is_script_without_shebang,
    refuse,
    refuse_installer,
)
from binaudit.inputs.formats.tar import BLOCK, named_like_tar
from binaudit.inputs.identify.rare_compression import (
    COMPRESSED_DOCUMENT,
    is_named_as_encoded,
    refuse_rare_compression,
)
from binaudit.inputs.model import BundlePath
from binaudit.io import magic
from binaudit.model.diagnostics import Diagnostic, passed_over
from binaudit.names.libraries import named_like_library

# It lists a Linux partition, and has something after it.
_BOOT_SECTOR_FOR_LINUX = rb"(?=.{510}\x55\xaa.).{446}(?:.{16}){0,3}[\0\x80].{3}[\x83\x8e]"
_BSDTAR = "'bsdtar -xf FILE -C DIR'"
_7Z = "'7z x -oDIR FILE'"
# What each is, and the command that unpacks it.
_CONTAINERS = {
    magic.any_of(magic.SEVEN_ZIP): ("a 7z archive", _7Z),
    rb"Rar!\x1a\x07": ("a RAR archive", "'unrar x FILE DIR/'"),
    rb"!<thin>\n": ("a thin archive, whose members lie elsewhere", "'ar t FILE | xargs cp -t DIR'"),
    magic.SQUASHFS + rb".{24}[\2-\4]\0|sqsh.{24}\0[\2\3]": (
        "a SquashFS image",
        "'unsquashfs -d DIR FILE'",
    ),
    rb"QFI\xfb\0\0\0[\2\3]|.{512}EFI PART\0\0\x01\0": ("a disk image", _7Z),
    _BOOT_SECTOR_FOR_LINUX: ("a partitioned disk image", _7Z),
    magic.CPIO + rb"[127][0-9A-Fa-f]{70}": ("a damaged cpio archive", _BSDTAR),
    rb"\xc7\x71.{18}[^\0]\0.{4}[ -~]+\0": ("a cpio archive in the old binary form", _BSDTAR),
}
_CONTAINER = re.compile(b"|".join(b"(%s)" % mark for mark in _CONTAINERS), re.DOTALL)
# These start with room for boot code. Each has its mark at an offset.
_FILE_SYSTEMS = (
    (32768, rb"[\0-\2]CD001\x01|\0BEA01\x01", "an ISO image", _BSDTAR),
    (1048, rb"[\0-\6]\0\0\0.{28}\x53\xef", "an ext disk image", _7Z),
    (1024, rb"\xe2\xe1\xf5\xe0", "an EROFS image", "'fsck.erofs --extract=DIR FILE'"),
)
_BOOT_SECTOR_MARK = b"\x55\xaa"
_LLVM_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_ELF_IDENTITIES = (b"\1\1\1", b"\1\2\1", b"\2\1\1", b"\2\2\1")  # class, byte order and version
_LFS_POINTER = b"version https://git-lfs"
_PACKAGE_SUFFIXES = (".whl", ".deb", ".udeb", ".ddeb", ".rpm", ".conda")
# `Dockerfile.deb` and `README.rpm` are about a package, and are not named like one.
_ABOUT_A_PACKAGE = re.compile(
    r"(?:(?:docker|container|make|jenkins)file|readme|install|news|todo|changelog|copyright|"
    r"macros|control|rules|env|environment|requirements)(?:\.[a-z_-]+)*\.\w+",
    re.IGNORECASE,
)
_PACKAGING_SCRIPT = re.compile(r"\D+\.(?:deb|rpm)")  # `postinst.rpm`, with no version
_NATIVE_SUFFIXES = (".a", ".o", ".ko", ".rlib", ".node", ".jmod")
_ARCHIVE_SUFFIXES = (".zip", ".jar", ".war", ".apk", ".aar", ".cpio", ".asar", ".run", ".AppImage")
_UNREAD_SUFFIXES = (".7z", ".rar", ".iso", ".squashfs", ".snap")


def refuse_appimage(head: bytes) -> None:
    if head.startswith(magic.ELF) and head[8:11] == b"AI\x02":
        refuse("an AppImage", "'./FILE --appimage-extract'")
    if head.startswith(magic.ELF) and head[8:11] == b"AI\x01":
        refuse("an AppImage", _BSDTAR)


def refuse_bitcode(head: bytes) -> None:
    if head.startswith(_LLVM_BITCODE):
        raise InputError(
            "LLVM bitcode, which binaudit does not read; build it with -ffat-lto-objects"
        )


def refuse_unread(content: Content) -> None:
    """For a file that no format recognised. Its name tells a broken one from other data."""
    head, name = content.head, content.name
    if container := container_at(head):
        refuse(*container)
    _refuse_file_system(content)
    refuse_rare_compression(content)
    if is_script(head) or (not content.codec and is_script_without_shebang(name, head)):
        refuse_installer(content.start(LONGEST_SCRIPT), name)
    is_library = named_like_library(name)
    if is_library and not content.codec:
        _refuse_broken_library(head)
    elif _named_like_package(name, head) or named_like_tar(name):
        _refuse_broken_package(head, name)
        _refuse_blank_start(content.expanded)
    elif head.startswith(_LFS_POINTER) and _promises_native_code(without_codec_suffix(name)):
        raise InputError("a Git LFS pointer instead of the file; run 'git lfs pull'")
    if head[4:7] in _ELF_IDENTITIES:
        agreeing = sum(own == right for own, right in zip(head, magic.ELF, strict=False))
        if agreeing >= (2 if is_library else 3):
            raise InputError("damaged: the ELF magic number is wrong")


def container_at(head: bytes) -> tuple[str, str] | None:
    match = _CONTAINER.match(head)
    if match and match.lastindex:
        return list(_CONTAINERS.values())[match.lastindex - 1]
    return None


def _refuse_file_system(content: Content) -> None:
    head = content.head
    is_boot_area = head.count(0) == HEAD or head[510:512] == _BOOT_SECTOR_MARK
    if not is_boot_area and not content.name.endswith((".iso", ".img")):
        return
    start = content.start(1 << 16)
    for offset, mark, what, command in _FILE_SYSTEMS:
        if re.match(mark, start[offset:], re.DOTALL):
            refuse(what, command)


def _named_like_package(name: str, head: bytes) -> bool:
    if not name.endswith(_PACKAGE_SUFFIXES):
        return False
    if b"\0" in head:
        return True
    if is_script(head) and _PACKAGING_SCRIPT.fullmatch(name):
        return False
    return not _ABOUT_A_PACKAGE.fullmatch(name)


def _promises_native_code(name: str) -> bool:
    suffixes = (*_NATIVE_SUFFIXES, *_ARCHIVE_SUFFIXES, *_UNREAD_SUFFIXES, *_PACKAGE_SUFFIXES)
    return named_like_library(name) or name.endswith(suffixes)


def asks_for_a_look(name: str) -> bool:
    """Whether data would get a closer look under this name, and hardly ever has it by chance."""
    if name.endswith(".ptx") or named_like_tar(name) or is_named_as_encoded(name):
        return True
    return _promises_native_code(without_codec_suffix(name))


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
    if name.endswith(_PACKAGE_SUFFIXES):
        raise InputError("damaged: it is named like a package, but does not start like one")


def _refuse_blank_start(archive: Content) -> None:
    if archive.head.startswith(bytes(BLOCK)) and archive.start(1 << 16).strip(b"\0"):
        raise InputError("corrupt: it is named like a tar archive, and its first header is blank")


def misnamed_notices(entry: BundlePath) -> list[Diagnostic]:
    why = misnamed(entry.name)
    return [passed_over(entry.location, why)] if why else []


def misnamed(name: str) -> str | None:
    """The notice for a file that was passed over although its name promised more."""
    if named_like_library(name):
        return "named like a library, but not an ELF file; passed over"
    if name.endswith(".o"):
        return "named like an object file, but not an ELF file (LLVM bitcode, perhaps); passed over"
    if named_like_tar(name) or name.endswith((".zip", ".jar", ".apk")):
        return "named like an archive, but is none; passed over"
    if COMPRESSED_DOCUMENT.search(name):
        return "named like a document in the .Z format, which binaudit does not read; passed over"
    return None
