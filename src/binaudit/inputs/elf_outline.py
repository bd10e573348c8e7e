"""The little that listing needs to know of an ELF file. Damage is left to the file's reader."""

from binaudit.elf.guard.headers import read_header, read_headers
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice, MemorySlice


def is_linked(head: bytes) -> bool:
    try:
        header, records = read_header(MemorySlice.of(head))
    except InputError:
        return False
    return records["Elf_Ehdr"].name_of("e_type", header.e_type) in ("EXEC", "DYN")


def is_surely_a_program(head: bytes) -> bool:
    """For a linked file. A static PIE looks like a library here."""
    header, records = read_header(MemorySlice.of(head))
    if records["Elf_Ehdr"].name_of("e_type", header.e_type) == "EXEC":
        return True
    layout = records["Elf_Phdr"]
    table = head[header.e_phoff :][: header.e_phnum * layout.size]
    return any(layout.name_of("p_type", row.p_type) == "INTERP" for row in layout.read_all(table))


def end_of_section_table(head: bytes) -> int:
    """Linkers write that table last, so what follows was most likely appended. 0 if it has none."""
    try:
        header, _ = read_header(MemorySlice.of(head))
    except InputError:
        return 0
    return int(header.e_shoff + header.e_shnum * header.e_shentsize)


def end_of_contents(file: FileSlice) -> int:
    """Go and patchelf write no table last."""
    try:
        return read_headers(file).end
    except InputError:
        return file.size


def section_named(file: FileSlice, name: str) -> FileSlice | None:
    try:
        headers = read_headers(file)
    except InputError:
        return None
    section = headers.section(name)
    return headers.contents(section) if section and section.in_file else None
