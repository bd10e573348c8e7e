"""The names of the kernels in a cubin, PTX or an AMD code object, as the compiler mangled them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from binaudit.elf.facts import Facts, per_file
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.strings import name_at
from binaudit.errors import InputError
from binaudit.gpu.device import all_device_code
from binaudit.gpu.units import TargetCode, Unit
from binaudit.model.items import Evidence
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


class KernelSizes(NamedTuple):
    sizes: Counter[str]  # of each kernel's machine code, expanded, for all targets together
    gap: Evidence


@per_file
def all_kernels(facts: Facts) -> KernelSizes:
    """Targets may differ in their kernels, so this expands every entry, one at a time."""
    code = all_device_code(facts)
    sizes: Counter[str] = Counter()
    gap = code.gap
    for unit in code.units:
        try:
            for entry in readable_entries(unit):
                sizes.update(kernels_in(entry))
        except InputError as error:
            gap = gap or (f"the kernels of a fat binary cannot be read: {error}",)
    return KernelSizes(sizes, gap)


def readable_entries(unit: Unit) -> list[TargetCode]:
    """Smallest first. Raises InputError if there is none."""
    entries = [entry for entry in unit.entries if not entry.is_intermediate]
    if not entries:
        raise InputError(f"it holds only a compiler's intermediate code ({min(unit.targets)})")
    return sorted(entries, key=lambda entry: entry.expanded_size)


def kernels_in(entry: TargetCode) -> dict[str, int]:
    """Each with the size of its machine code. Raises InputError if the entry cannot be read."""
    if entry.target.startswith("compute_"):
        return dict.fromkeys(_in_ptx(entry.payload()), 0)
    if entry.target.startswith("sm_"):
        return dict(_defined_symbols(entry.headers(), flags=_CUDA_ENTRY))
    sizes = dict(_defined_symbols(entry.headers()))
    names = [name.removesuffix(_AMD_DESCRIPTOR) for name in sizes if name.endswith(_AMD_DESCRIPTOR)]
    return {name: sizes.get(name, 0) for name in names}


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


def _defined_symbols(headers: Headers, *, flags: int = 0) -> Iterator[tuple[str, int]]:
    """The name and size of the symbols that have these flags in their st_other."""
    tables = headers.sections_of("DYNSYM") or headers.sections_of("SYMTAB")
    if len(tables) != 1 or tables[0].link >= len(headers.sections):
        raise InputError("damaged: the device code has no symbol table")
    layout = headers.records["Elf_Sym"]
    if tables[0].size % layout.size:
        raise InputError("damaged: a symbol table ends in the middle of an entry")
    strings = headers.contents(headers.sections[tables[0].link])
    for symbol in layout.read_all(headers.contents(tables[0]).read_all()):
        if symbol.st_shndx and symbol.st_other[0] & flags == flags:
            yield decode(name_at(strings, symbol.st_name, "a symbol's name")), symbol.st_size
