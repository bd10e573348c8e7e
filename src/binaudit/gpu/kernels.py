"""The names of the kernels in a cubin, PTX or an AMD code object, as the compiler mangled them."""

import re
from collections.abc import Iterator
from typing import Any

from binaudit.elf.tables.headers import read_headers
from binaudit.elf.tables.strings import name_at
from binaudit.errors import InputError
from binaudit.gpu.units import TargetCode, Unit
from binaudit.io.file_slice import FileSlice, MemorySlice
from binaudit.names.encoding import decode

_CUDA_ENTRY = 0x10  # in a symbol's st_other
_AMD_DESCRIPTOR = ".kd"  # each kernel has a symbol with this ending

# Comments and strings are matched too, so that nothing in them is taken for a directive.
_PTX_TOKEN = re.compile(
    rb"""//[^\n]* | /\*.*?(?:\*/|\Z) | "[^"\n]*"?
       | (?P<version>\.version\b)
       | (?P<entry>\.entry\b) \s* (?P<name>[\w$%]*)""",
    re.VERBOSE | re.DOTALL,
)


def readable_entries(unit: Unit) -> list[TargetCode]:
    """Smallest first. Input for the optimiser has no documented form."""
    entries = [entry for entry in unit.entries if not entry.target.startswith("lto_")]
    return sorted(entries, key=lambda entry: entry.expanded_size)


def kernels_in(entry: TargetCode) -> list[str]:
    """Expands the entry. Raises InputError if it cannot be read."""
    if entry.target.startswith("compute_"):
        return _in_ptx(entry.payload())
    code = MemorySlice.of(entry.payload()) if entry.codec else entry.stored
    if entry.target.startswith("sm_"):
        return _in_cubin(code)
    return _in_code_object(code)


def _in_ptx(text: bytes) -> list[str]:
    names = []
    has_version = False
    for token in _PTX_TOKEN.finditer(text):
        if token["version"]:
            has_version = True
        elif token["name"]:
            names.append(decode(token["name"]))
        elif token["entry"]:
            raise InputError("damaged: a kernel in PTX has no name")
    if not has_version:
        raise InputError("damaged: PTX has no .version directive")
    return names


def _in_cubin(code: FileSlice) -> list[str]:
    names = []
    for symbol, strings in _defined_symbols(code):
        if symbol.st_other[0] & _CUDA_ENTRY:
            names.append(decode(name_at(strings, symbol.st_name, "a kernel's name")))
    return names


def _in_code_object(code: FileSlice) -> list[str]:
    names = []
    for symbol, strings in _defined_symbols(code):
        name = decode(name_at(strings, symbol.st_name, "a symbol's name"))
        if name.endswith(_AMD_DESCRIPTOR):
            names.append(name.removesuffix(_AMD_DESCRIPTOR))
    return names


def _defined_symbols(code: FileSlice) -> Iterator[tuple[Any, FileSlice]]:
    """Each symbol's record, and the table that holds its name."""
    headers = read_headers(code)
    tables = headers.sections_of("DYNSYM") or headers.sections_of("SYMTAB")
    if len(tables) != 1 or tables[0].link >= len(headers.sections):
        raise InputError("damaged: the device code has no symbol table")
    layout = headers.records["Elf_Sym"]
    if tables[0].size % layout.size:
        raise InputError("damaged: a symbol table ends in the middle of an entry")
    strings = headers.contents(headers.sections[tables[0].link])
    for symbol in layout.read_all(headers.contents(tables[0]).read_all()):
        if symbol.st_shndx:
            yield symbol, strings
