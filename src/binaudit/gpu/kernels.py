"""The names of the kernels in a cubin, PTX or an AMD code object, as the compiler mangled them."""

import re
from collections.abc import Iterator

from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.strings import name_at
from binaudit.errors import InputError
from binaudit.gpu.units import TargetCode, Unit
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
    if entry.target.startswith("sm_"):
        return list(_defined_names(entry.headers(), flags=_CUDA_ENTRY))
    names = _defined_names(entry.headers())
    return [name.removesuffix(_AMD_DESCRIPTOR) for name in names if name.endswith(_AMD_DESCRIPTOR)]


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


def _defined_names(headers: Headers, *, flags: int = 0) -> Iterator[str]:
    """Of the symbols that have these flags in their st_other."""
    tables = headers.sections_of("DYNSYM") or headers.sections_of("SYMTAB")
    if len(tables) != 1 or tables[0].link >= len(headers.sections):
        raise InputError("damaged: the device code has no symbol table")
    layout = headers.records["Elf_Sym"]
    if tables[0].size % layout.size:
        raise InputError("damaged: a symbol table ends in the middle of an entry")
    strings = headers.contents(headers.sections[tables[0].link])
    for symbol in layout.read_all(headers.contents(tables[0]).read_all()):
        if symbol.st_shndx and symbol.st_other[0] & flags == flags:
            yield decode(name_at(strings, symbol.st_name, "a symbol's name"))
