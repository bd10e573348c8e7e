"""The archive that an ELF file carries: a PyInstaller program's, or an appended zip."""

from binaudit.errors import InputError
from binaudit.inputs import elf_outline
from binaudit.inputs.content import Content, codec_of
from binaudit.inputs.formats import pyinstaller
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.installers import LONGEST_SCRIPT, find_code
from binaudit.inputs.formats.tar import is_tar
from binaudit.inputs.formats.zip import LONGEST_END, Zip, ends_a_zip
from binaudit.inputs.identify.unread import container_at
from binaudit.io import magic
from binaudit.io.file_slice import FileSlice
from binaudit.names.libraries import named_like_library


def carried_by(content: Content) -> Format | None:
    """Raises InputError if it carries something that is not read."""
    head = content.head
    if not head.startswith(magic.ELF) or not elf_outline.is_linked(head):
        return None
    if content.source().zipped and not _may_be_a_program(content):
        return None  # to see its end, all of it would have to be inflated
    with content.plain_source().open() as host:
        if elf_outline.section_named(host, pyinstaller.SECTION):
            return pyinstaller.PyInstaller()
        return _appended(host, elf_outline.end_of_section_table(head))


def _may_be_a_program(content: Content) -> bool:
    if named_like_library(content.name):
        return False
    return "." not in content.name or elf_outline.is_surely_a_program(content.head)


def _appended(host: FileSlice, start: int) -> Format | None:
    if start >= host.size:
        return None
    tail = host.peek(max(start, host.size - LONGEST_END), LONGEST_END)
    if ends_a_zip(tail):
        return Zip()
    if pyinstaller.MARK in tail:
        return pyinstaller.PyInstaller()
    start = elf_outline.end_of_contents(host)
    if start >= host.size:
        return None
    first = host.peek(start, 512)
    if first.startswith(magic.ZIP):
        return Zip()  # which reports that it is cut short
    is_payload = codec_of(first) or is_tar(first) or container_at(first)
    # Padding or a marker line may come first.
    offset = 0 if is_payload else find_code(host.peek(start, LONGEST_SCRIPT))
    if offset is None:
        return None
    size = start + offset
    raise InputError(
        "a program with an appended archive or ELF file, which binaudit does not read; split it "
        f"with 'head -c {size} FILE' and 'tail -c +{size + 1} FILE', and check both parts"
    )
