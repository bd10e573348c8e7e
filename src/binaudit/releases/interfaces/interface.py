"""What a library offers to the programs that link to it, in a form that can leave a worker."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.data_types import ExportTypes
from binaudit.model.items import Item
from binaudit.names.paths import is_source_file
from binaudit.releases.interfaces.incidental import incidental_names, is_plumbing, unused_instances

_FIRST_VERSION = 2  # the indices below it mean "local" and "no version"
STARTUP_CODE = ("_init", "_fini")
_LINKER_MARKS = re.compile(
    r"_*(?:edata|end|etext|bss_start|bss_end|data_start|fbss|fdata|ftext|gp|gp_disp)_*"
    r"|_DYNAMIC|_GLOBAL_OFFSET_TABLE_|_PROCEDURE_LINKAGE_TABLE_|__TMC_END__|__(?:start|stop)_.*"
)


class Export(NamedTuple):
    name: str
    version: str
    hidden: bool = False  # its version is not the default
    type: str = "func"  # as a symbol's; an indirect function is a `func`
    size: int = 0
    binding: str = "global"
    is_incidental: bool = False  # the compiler emits it wherever it is used, so it comes and goes
    is_unused: bool = False  # an incidental template instance that the library does not use
    is_protected_data: bool = False  # the library uses its own, even if a program has a copy
    declared_in: tuple[str, ...] = ()  # the shipped headers that may declare it
    is_extern_template: bool = False  # one of them tells programs not to make their own

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.version

    def as_item(self) -> Item:
        return Item(
            self.name,
            version=self.version,
            hidden=self.hidden,
            binding=self.binding,
            type=self.type,
        )


@dataclass(frozen=True, kw_only=True)
class Header:
    defines: tuple[str, ...]  # types and namespaces, without their scopes
    includes: tuple[str, ...]  # file names
    handles: tuple[str, ...] = ()  # classes that it names, and that no shipped header defines
    macros: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Interface:
    """`read_interface` gives what the file says, and `ShippedHeaders.describe` adds the rest."""

    digest: bytes
    machine: str
    pointer_size: int
    soname: str | None
    needed: Sequence[str]
    versions: frozenset[str]
    first_version: str
    exports: Sequence[Export]
    types: ExportTypes | None  # None without debug information, or if they were not asked for
    headers: Mapping[str, Header] = field(default_factory=dict)  # by their paths in the release
    has_own_headers: bool = False  # they are this library's, and not only another's beside it
    definitions: Mapping[str, str] = field(default_factory=dict)  # a digest of each class in them

    @cached_property
    def _by_name(self) -> dict[str, list[Export]]:
        found: dict[str, list[Export]] = {}
        for export in self.exports:
            found.setdefault(export.name, []).append(export)
        return found

    def named(self, name: str) -> Sequence[Export]:
        return self._by_name.get(name, ())

    def bind(self, name: str, version: str) -> Export | None:
        """The definition that glibc's loader gives a program that asks for this symbol."""
        by_version = {export.version: export for export in self.named(name)}
        if version:
            return by_version.get(version)
        # A program from before there were versions gets the oldest, even if that is hidden.
        oldest = by_version.get("") or by_version.get(self.first_version)
        return oldest or next((one for one in by_version.values() if not one.hidden), None)


def read_interface(facts: Facts, *, types: bool) -> Interface | None:
    """None unless the file is a library: a program's exports are no interface."""
    if facts.kind != "library":
        return None
    symbols = sorted(_own_exports(facts))  # as in a snapshot
    incidental = incidental_names(facts, symbols)
    unused = unused_instances(facts, symbols, incidental)
    versions = {one.index: one.name for one in facts.dynamic.version_definitions.values()}
    return Interface(
        digest=facts.digest,
        machine=facts.machine,
        pointer_size=facts.headers.bits // 8,
        soname=facts.soname,
        needed=facts.needed,
        versions=facts.defined_versions,
        first_version=versions.get(_FIRST_VERSION, ""),
        exports=[
            _export(facts, symbol, incidental=incidental, unused=unused) for symbol in symbols
        ],
        types=_read_types(facts, symbols) if types else None,
    )


def _own_exports(facts: Facts) -> Iterator[Symbol]:
    for symbol in facts.exports():
        is_mark = symbol.type == "notype" and _LINKER_MARKS.fullmatch(symbol.name)
        if not is_mark and symbol.name not in STARTUP_CODE:
            yield symbol


def _export(facts: Facts, symbol: Symbol, *, incidental: set[str], unused: set[str]) -> Export:
    return Export(
        name=symbol.name,
        version=symbol.version,
        hidden=symbol.hidden,
        type="func" if symbol.type == "ifunc" else symbol.type,
        size=symbol.size,
        binding=symbol.binding,
        is_incidental=symbol.name in incidental,
        is_unused=symbol.name in unused,
        is_protected_data=symbol.type == "object" and facts.dynamic_symbols.is_protected(symbol),
    )


def _read_types(facts: Facts, symbols: Sequence[Symbol]) -> ExportTypes | None:
    from binaudit.dwarf.export_types import read_export_types  # it brings pyelftools' DWARF

    own = [one for one in symbols if not is_plumbing(one)]
    # Which headers are public is decided only in a comparison.
    return read_export_types(facts, own, wanted_header=lambda path: not is_source_file(path))
