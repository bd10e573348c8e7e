"""What a file is, from its first bytes. A name never makes a file readable."""

import os
import re
from enum import Enum, auto

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats import FORMATS
from binaudit.inputs.formats.compressed import Compressed
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.image import ContainerImage
from binaudit.inputs.formats.tar import is_tar
from binaudit.inputs.formats.zip import PrefixedZip, may_have_a_prefix
from binaudit.inputs.identify.unread import refuse_appimage, refuse_unread
from binaudit.inputs.sources import Source, Spool
from binaudit.io import magic
from binaudit.io.file_slice import CHUNK

_BINARIES = (magic.ELF, magic.FAT_BINARY_HEADER, *magic.OFFLOAD_HEADERS)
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
    for format in (CONTAINER_IMAGE, *FORMATS):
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


def is_data(content: Content) -> bool:
    """Whether it is no binary and no archive, and not a broken one either. None is used up."""
    with Spool() as spool:
        if not content.known_source:
            if may_have_a_prefix(content):
                return False
            content = Content(content.name, iter([content.start(CHUNK)]), spool=spool)
        try:
            return identify(content) is Plain.OTHER
        except InputError:
            return False


# An image sorts its own files into data and the rest, so it is made here and is not in FORMATS.
CONTAINER_IMAGE = ContainerImage(is_data)


def may_be_an_input(path: str) -> bool:
    """Whether a file is a binary or an archive, or a broken one."""
    try:
        source = Source(file=path, stored_size=os.path.getsize(path))
        content = Content.at(source, os.path.basename(path), Spool())  # which stays unused
        return content.codec is not None or not is_data(content)
    except OSError:
        return False
