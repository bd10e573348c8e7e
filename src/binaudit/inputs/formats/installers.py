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
    magic.any_of(*magic.COMPRESSED, magic.ZIP, magic.SEVEN_ZIP, magic.RPM)
    + rb"|%s[\1\2][\1\2]\x01|%s(?:  )?\0" % (magic.ELF, magic.TAR)
)
_BASE64 = re.compile(rb"(?<![\w+/])[A-Za-z0-9+/]{60}[A-Za-z0-9+/\r\n]*")
_UUENCODED = re.compile(rb"\nbegin [0-7]{3,4} [^\n]+\n((?:M[ -`]{60}\n)+)")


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
        with suppress(InputError):
            payload = _expanded_start(data[start:])
            if payload.startswith(magic.ELF) or is_tar(payload[:HEAD]):
                return start
    return None


def _start_of(mark: re.Match[bytes]) -> int:
    if mark[0].startswith(magic.TAR):
        return max(0, mark.start() - magic.TAR_OFFSET)
    return mark.start()


def refuse_installer(script: bytes, name: str = "") -> None:
    if _MAKESELF.search(script, 0, HEAD):
        refuse("a makeself installer", "'sh FILE --noexec --target DIR'")
    is_shell = _SHELL.match(script) is not None
    if not is_script(script):
        is_shell = name.endswith(_SHELL_SUFFIXES)
    if b"\0" in script:
        if is_shell and b"conda" in script[: script.index(b"\0")] and b"@@END_HEADER@@" in script:
            refuse("a conda installer", "'sh FILE -b -p DIR', which installs it,")
        if payload := _RAW_PAYLOAD.search(script):
            start = _start_of(payload)
            refuse("a script with a payload", f"'tail -c +{start + 1} FILE > DIR/payload'")
        if is_shell and len(script) - script.index(b"\0") > HEAD and script.count(b"\0") > 3:
            refuse("a shell script with a binary payload", "its own option for that")
    if not is_shell:
        return
    for block in _UUENCODED.finditer(script):
        if _may_hold_code(b"".join(map(binascii.a2b_uu, block[1].splitlines()))):
            refuse("a shell archive", "'unshar -d DIR FILE' or 'uudecode FILE'")
    for block in _BASE64.finditer(script):
        text = block[0].translate(None, b"\r\n")
        if _may_hold_code(binascii.a2b_base64(text[: len(text) // 4 * 4])):
            command = f"'tail -c +{block.start() + 1} FILE | base64 -d > DIR/payload'"
            refuse("a script with a base64 payload", command)


def _expanded_start(payload: bytes) -> bytes:
    codec = codec_of(payload)
    return first_bytes(inflate([payload], codec, HEAD), 512) if codec else payload


def _may_hold_code(encoded: bytes) -> bool:
    try:
        payload = _expanded_start(encoded)
    except InputError:
        return True
    return bool(payload.startswith(magic.ELF_OR_ARCHIVE) or is_tar(payload) or codec_of(payload))


def refuse(what: str, command: str) -> None:
    raise InputError(
        f"{what}, which binaudit does not read; unpack it with {command} and check the directory"
    )
