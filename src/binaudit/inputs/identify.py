"""What a file is, from its first bytes. A name never makes a file readable."""

import os
import re
from enum import Enum, auto

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats import FORMATS
from binaudit.inputs.formats.compressed import Compressed
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.tar import is_tar
from binaudit.inputs.formats.zip import PrefixedZip, may_have_a_prefix
from binaudit.inputs.package import Package
from binaudit.inputs.sources import Source, Spool
from binaudit.inputs.unread import refuse_appimage, refuse_unread
from binaudit.io import magic
from binaudit.io.compression import first_bytes

_BINARIES = (magic.ELF, magic.FAT_BINARY_HEADER, *magic.OFFLOAD_HEADERS)
_LARGEST_METADATA = 1 << 20
_SAMPLE = 1 << 16
_LINKER_SCRIPT = re.compile(
    rb"/\* GNU ld script"
    rb"|(?:\s|/\*.*?\*/|(?:OUTPUT_\w+|SEARCH_DIR)\s*\([^()]*\);?)*+(?:INPUT|GROUP)\s*\(",
    re.DOTALL,
)


class Plain(Enum):
    """The files that hold no other files."""

    BINARY = auto()  # ELF, or device code on its own
    LINKER_SCRIPT = auto()
    OTHER = auto()


def identify(content: Content) -> Format | Plain:
    """Raises InputError for a file that should have been checked and cannot be."""
    head = content.head
    if head.startswith(_BINARIES):
        refuse_appimage(head)
        return Plain.BINARY
    # Expanded first, so that a stream too damaged to show what it holds is an error.
    inner = content.expanded if content.codec and not is_tar(head) else None
    for format in FORMATS:
        if format.recognises(content):
            return format
    if inner and _is_worth_opening(inner):
        return Compressed()
    if not inner and PrefixedZip().recognises(content):
        return PrefixedZip()
    if not inner and is_ptx(content):
        return Plain.BINARY
    refuse_unread(content)
    if not inner and b"\0" not in head and _LINKER_SCRIPT.match(head):
        return Plain.LINKER_SCRIPT
    return Plain.OTHER


def is_ptx(content: Content) -> bool:
    """Only a file that is named so is searched beyond its head, past a long comment."""
    text = content.head
    if content.name.endswith(".ptx"):
        text = content.start(magic.LONGEST_PTX_START)[: magic.LONGEST_PTX_START]
    return b".version" in text and re.match(magic.PTX_START, text) is not None


def _is_worth_opening(expanded: Content) -> bool:
    """Decided on a sample, so that compressed text and data are not expanded to their ends."""
    if expanded.codec:
        return True
    sample = expanded.head
    if b"\0" in sample or may_have_a_prefix(expanded) or is_ptx(expanded):
        sample = expanded.start(_SAMPLE)[:_SAMPLE]
    if len(sample) == _SAMPLE and may_have_a_prefix(expanded):
        return True
    try:
        with Spool() as spool:
            kind = identify(Content(expanded.name, iter([sample]), spool=spool))
    except InputError:
        return True  # reading it in full will tell whether that is an error
    return kind not in (Plain.OTHER, Plain.LINKER_SCRIPT)


def directory_format(path: str) -> Format | None:
    return next((format for format in FORMATS if format.recognises_directory(path)), None)


def package_marked_by(path: str, content: Content) -> Package | None:
    """What this file, at this path in a directory or archive, says about that whole."""
    for format in FORMATS:
        if format.is_marker(path):
            return format.read_marker(_metadata(content))
    return None


def _metadata(content: Content) -> bytes:
    data = first_bytes(content.pieces(), _LARGEST_METADATA + 1)
    if len(data) > _LARGEST_METADATA:
        raise InputError("a package's metadata of more than 1 MiB, which binaudit does not read")
    return data


def may_be_an_input(path: str) -> bool:
    """Whether a file is a binary or an archive, or a broken one."""
    try:
        with Spool() as spool:
            source = Source(file=path, stored_size=os.path.getsize(path))
            content = Content.at(source, os.path.basename(path), spool)
            return content.codec is not None or identify(content) is not Plain.OTHER
    except InputError:
        return True
    except OSError:
        return False
