"""Scripts that carry a payload. Only running one would tell for sure where its files lie."""

import binascii
import re
from contextlib import suppress
from itertools import islice

from binaudit.errors import InputError
from binaudit.inputs.content import HEAD, codec_of
from binaudit.inputs.formats.tar import is_tar
from binaudit.io import magic
from binaudit.io.compression import first_bytes, inflate

LONGEST_SCRIPT = 1 << 20  # a payload that starts later is not seen

_STARTS = (b"#!", b"# This is a shell archive")
_SHELL_SUFFIXES = (".sh", ".bash", ".run", ".bsx", ".shar")
_MOST_MARKS = 256  # each may cost the expansion of a block
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|k|z|a)?sh\b|# This")
_MAKESELF = re.compile(rb"^# This script was generated using Makeself \d", re.MULTILINE)
_RAW_PAYLOAD = re.compile(
    rb"\x7fELF[\1\2][\1\2]\x01|\x1f\x8b\x08|\xfd7zXZ\0|BZh[1-9]1AY&SY|\x28\xb5\x2f\xfd"
    rb"|PK\x03\x04|7z\xbc\xaf|\xed\xab\xee\xdb|ustar(?:  )?\0"
)
_BASE64 = re.compile(rb"(?<![\w+/])[A-Za-z0-9+/]{60}[A-Za-z0-9+/\r\n]*")
_UUENCODED = re.compile(rb"\nbegin [0-7]{3,4} [^\n]+\n((?:M[ -`]{60}\n)+)")
_ARCHIVE_MARKS = (magic.ELF, b"PK\3\4", b"!<arch>\n", b"\xed\xab\xee\xdb", b"7z\xbc\xaf")


def is_script(head: bytes) -> bool:
    return head.startswith(_STARTS)


def is_script_without_shebang(name: str, head: bytes) -> bool:
    """`sh FILE` and `php FILE` need no `#!` line."""
    if name.endswith(".bin"):
        return head.startswith(b"# ")
    return name.endswith((*_SHELL_SUFFIXES, ".phar")) and b"\0" not in head[:16]


def find_code(data: bytes) -> int | None:
    """Where an ELF file or an archive starts among other data. A mark alone may be chance."""
    for mark in islice(_RAW_PAYLOAD.finditer(data), _MOST_MARKS):
        start = _start_of(mark)
        payload = data[start:]
        with suppress(InputError):
            if codec := codec_of(payload):
                payload = first_bytes(inflate([payload], codec, HEAD), 512)
            if payload.startswith(magic.ELF) or is_tar(payload[:HEAD]):
                return start
    return None


def _start_of(mark: re.Match[bytes]) -> int:
    if mark[0].startswith(b"ustar"):
        return max(0, mark.start() - 257)
    return mark.start()


def refuse_installer(script: bytes, name: str = "") -> None:
    if _MAKESELF.search(script, 0, HEAD):
        _refuse("a makeself installer", "'sh FILE --noexec --target DIR'")
    is_shell = _SHELL.match(script) is not None
    if not is_script(script):
        is_shell = name.endswith(_SHELL_SUFFIXES)
    if b"\0" in script:
        if is_shell and b"conda" in script[: script.index(b"\0")] and b"@@END_HEADER@@" in script:
            _refuse("a conda installer", "'sh FILE -b -p DIR', which installs it,")
        if payload := _RAW_PAYLOAD.search(script):
            start = _start_of(payload)
            _refuse("a script with a payload", f"'tail -c +{start + 1} FILE > DIR/payload'")
        if is_shell and len(script) - script.index(b"\0") > HEAD and script.count(b"\0") > 3:
            _refuse("a shell script with a binary payload", "its own option for that")
    if not is_shell:
        return
    for block in _UUENCODED.finditer(script):
        if _may_hold_code(b"".join(map(binascii.a2b_uu, block[1].splitlines()))):
            _refuse("a shell archive", "'unshar -d DIR FILE' or 'uudecode FILE'")
    for block in _BASE64.finditer(script):
        text = block[0].translate(None, b"\r\n")
        if _may_hold_code(binascii.a2b_base64(text[: len(text) // 4 * 4])):
            command = f"'tail -c +{block.start() + 1} FILE | base64 -d > DIR/payload'"
            _refuse("a script with a base64 payload", command)


def _may_hold_code(payload: bytes) -> bool:
    if codec := codec_of(payload):
        try:
            payload = first_bytes(inflate([payload], codec, HEAD), 512)
        except InputError:
            return True
    return payload.startswith(_ARCHIVE_MARKS) or is_tar(payload) or codec_of(payload) is not None


def _refuse(what: str, command: str) -> None:
    raise InputError(
        f"{what}, which binaudit does not read; unpack it with {command} and check the directory"
    )
