"""Small ELF files, made in memory, that hold only the tables that LIEF is to decode.

LIEF copies all of its input, and guesses where a table's size is not stated. So it never sees the
audited file: it gets tables that were already located, each with its exact size.
"""

from collections.abc import Mapping, Sequence

from elftools.elf import enums

from binaudit.elf.tables.records import MAGIC, Records

# LIEF takes the byte order from the machine, and gives a relocation's type only on a machine that
# it knows. So an image claims one of these, whichever the file is for.
_MACHINES = {
    (64, "<"): "EM_X86_64",
    (32, "<"): "EM_386",
    (64, ">"): "EM_PPC64",
    (32, ">"): "EM_PPC",
}
_TABLES_START = 256  # after the headers
_ADDRESS_BLOCK = 1 << 16  # larger than any image of dynamic entries


def image_of_symbols(records: Records, table: bytes, strings: bytes) -> bytes:
    layout = records["Elf_Shdr"]
    symbol_section = layout.pack(
        sh_type=enums.ENUM_SH_TYPE_BASE["SHT_SYMTAB"],
        sh_offset=_TABLES_START,
        sh_size=len(table),
        sh_link=2,  # the next section
    )
    string_section = layout.pack(
        sh_type=enums.ENUM_SH_TYPE_BASE["SHT_STRTAB"],
        sh_offset=_TABLES_START + len(table),
        sh_size=len(strings),
    )
    headers = _headers(records, sections=[layout.pack(), symbol_section, string_section])
    return b"".join([headers, table, strings])


def image_of_entries(records: Records, entries: bytes) -> bytes:
    """Dynamic entries without the tables that they point to."""
    layout = records["Elf_Dyn"]
    # LIEF follows the addresses in the entries, so the image lies where none of them points.
    taken = {value // _ADDRESS_BLOCK for value in layout.column(entries, "d_val")}
    block = 1
    while block in taken:
        block += 1
    table = entries + layout.pack()
    segments = _segments(records, address=block * _ADDRESS_BLOCK, dynamic_size=len(table))
    # LIEF keeps a processor's own tags only on that processor. Of those, we use one of MIPS.
    return _headers(records, segments=segments, machine="EM_MIPS") + table


def image_of_tables(
    records: Records, *, tables: Mapping[int, bytes], values: Mapping[int, int]
) -> bytes:
    """A dynamic table that holds these values and points to these tables, which end the image."""
    layout = records["Elf_Dyn"]
    dynamic_size = (len(values) + len(tables) + 1) * layout.size
    entries = [layout.pack(d_tag=tag, d_val=value) for tag, value in values.items()]
    address = _TABLES_START + dynamic_size
    for tag, table in tables.items():
        entries.append(layout.pack(d_tag=tag, d_val=address))
        address += len(table)
    entries.append(layout.pack())
    tables_size = sum(map(len, tables.values()))
    segments = _segments(records, dynamic_size=dynamic_size, tables_size=tables_size)
    return b"".join([_headers(records, segments=segments), *entries, *tables.values()])


def _segments(
    records: Records, *, dynamic_size: int, tables_size: int = 0, address: int = 0
) -> list[bytes]:
    layout = records["Elf_Phdr"]
    size = _TABLES_START + dynamic_size + tables_size
    load = layout.pack(
        p_type=enums.ENUM_P_TYPE_BASE["PT_LOAD"], p_vaddr=address, p_filesz=size, p_memsz=size
    )
    dynamic = layout.pack(
        p_type=enums.ENUM_P_TYPE_BASE["PT_DYNAMIC"],
        p_offset=_TABLES_START,
        p_vaddr=address + _TABLES_START,
        p_filesz=dynamic_size,
        p_memsz=dynamic_size,
    )
    return [load, dynamic]


def _headers(
    records: Records,
    *,
    segments: Sequence[bytes] = (),
    sections: Sequence[bytes] = (),
    machine: str | None = None,
) -> bytes:
    """An image has segments or sections, never both."""
    layout = records["Elf_Ehdr"]
    word_size = enums.ENUM_EI_CLASS[f"ELFCLASS{records.bits}"]
    byte_order = enums.ENUM_EI_DATA["ELFDATA2LSB" if records.order == "<" else "ELFDATA2MSB"]
    version = enums.ENUM_E_VERSION["EV_CURRENT"]
    header = layout.pack(
        e_ident=MAGIC + bytes([word_size, byte_order, version]),
        e_type=enums.ENUM_E_TYPE["ET_DYN" if segments else "ET_REL"],
        e_machine=enums.ENUM_E_MACHINE[machine or _MACHINES[records.bits, records.order]],
        e_version=version,
        e_ehsize=layout.size,
        e_phoff=layout.size if segments else 0,
        e_phentsize=records["Elf_Phdr"].size,
        e_phnum=len(segments),
        e_shoff=layout.size if sections else 0,
        e_shentsize=records["Elf_Shdr"].size,
        e_shnum=len(sections),
    )
    return b"".join([header, *segments, *sections]).ljust(_TABLES_START, b"\0")
