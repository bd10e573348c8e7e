"""An object file's DWARF is unfinished. This does the linker's part."""

from typing import Literal

from binaudit.elf.tables.headers import PAGE, Headers
from binaudit.elf.tables.relocations import section_relocations
from binaudit.elf.tables.symbols import static_table
from binaudit.errors import InputError

# The width of each relocation that stores a symbol plus an addend, by the start of a machine's
# name. The numbers are from each processor's ELF ABI. Other types give thread-local offsets, and
# on RISC-V and LoongArch the lengths of code, which therefore read as 0.
_WIDTHS = {
    "x86_64": {1: 8, 10: 4},
    "x32": {1: 8, 10: 4},
    "i686": {1: 4},
    "aarch64": {257: 8, 258: 4},
    "arm": {2: 4},
    "ppc": {1: 4, 38: 8},
    "s390": {4: 4, 22: 8},
    "riscv": {1: 4, 2: 8},
    "loongarch": {1: 4, 2: 8},
    "mips": {2: 4, 18: 8},
}


def section_addresses(headers: Headers) -> list[int]:
    """By section number. An object file has none yet, so its sections are laid end to end."""
    if headers.type != "REL":
        return [section.address for section in headers.sections]
    addresses = []
    free = PAGE  # address 0 marks code that was discarded
    for section in headers.sections:
        addresses.append(free if section.allocated else 0)
        if section.allocated:
            free += section.size
    return addresses


def relocate(headers: Headers, section_number: int, contents: memoryview) -> None:
    tables = [table for table in headers.sections_of("REL", "RELA") if table.info == section_number]
    if not tables:
        return
    widths = _widths_for(headers.machine)
    values = _symbol_values(headers)
    order: Literal["little", "big"] = "little" if headers.order == "<" else "big"
    for table in tables:
        for row in section_relocations(headers, table):
            if row.type not in widths:
                continue
            width = widths[row.type]
            place = slice(row.address, row.address + width)
            if place.stop > len(contents) or row.symbol >= len(values):
                raise InputError(f"damaged: a relocation in {table.name} is out of range")
            addend = row.addend if table.type == "RELA" else int.from_bytes(contents[place], order)
            value = (values[row.symbol] + addend) % (1 << 8 * width)
            contents[place] = value.to_bytes(width, order)


def _widths_for(machine: str) -> dict[int, int]:
    for prefix, widths in _WIDTHS.items():
        if machine.startswith(prefix):
            return widths
    raise InputError(f"the DWARF of object files for {machine} cannot be read")


def _symbol_values(headers: Headers) -> list[int]:
    addresses = dict(enumerate(section_addresses(headers)))
    return [addresses.get(symbol.section, 0) + symbol.value for symbol in static_table(headers)]
