"""Everything that rules can ask about one file. Costly facts are read when first asked for."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, wraps
from typing import Any, Literal, TypeVar

from binaudit.elf.debug_files import DebugFiles
from binaudit.elf.debug_search import DebugSearch
from binaudit.elf.debug_sections import DebugSections
from binaudit.elf.go.function_table import read_function_table
from binaudit.elf.go.memory import Memory
from binaudit.elf.kinds import loaded_kind, read_interpreter, unloaded_kind
from binaudit.elf.loader_directories import built_in_directories, glibc_release
from binaudit.elf.mini_debug_info import read_mini_debug_info
from binaudit.elf.os_abi import foreign_to_glibc
from binaudit.elf.recovered import RecoveredNames
from binaudit.elf.stripping import has_unnamed_code, is_thinned
from binaudit.elf.tables.dynamic import Tag
from binaudit.elf.tables.notes import X86_ISA_NEEDED, Notes
from binaudit.elf.tables.relocations import THREAD_OFFSET, copy_type, dynamic_relocations
from binaudit.elf.tables.symbols import ABSOLUTE, Symbol, SymbolTable, static_table
from binaudit.elf.toolchain import Toolchain
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Evidence
from binaudit.model.summary import LOADED_KINDS, Kind, Summary
from binaudit.names.c_libraries import c_library_of, is_loader

Derived = TypeVar("Derived")

_BYTECODE_MARK = "__gnu_lto_slim"  # gcc defines it in an object that holds only bytecode
_ISA_LEVEL_BITS = 0b1111
_ARM_EABI_VERSION = 5  # the first whose header gives the float ABI
_ARM_SOFT_FLOAT = 0x200
_ARM_HARD_FLOAT = 0x400


class Facts:
    """Construction raises InputError for a damaged file, whatever the rules would have asked."""

    def __init__(self, window: FileSlice, debug_files: DebugFiles | None = None) -> None:
        from binaudit.elf.reader import read_tables  # importing LIEF takes half a second

        self._cleanup = ExitStack()
        self._debug_files = debug_files
        self.derived: dict[object, Any] = {}  # the results of `per_file` functions
        self.size = window.size
        self._tables = read_tables(window)
        self.headers = self._tables.dynamic.headers
        self.dynamic = self._tables.dynamic
        self.machine = self.headers.machine
        unloaded = unloaded_kind(self.headers)
        self.interpreter = None if unloaded else read_interpreter(self.headers)
        self.needed = self.dynamic.texts(Tag.NEEDED)
        self.soname = self.dynamic.text(Tag.SONAME)
        self.rpath = self.dynamic.text(Tag.RPATH)
        self.runpath = self.dynamic.text(Tag.RUNPATH)
        self.kind: Kind = unloaded or loaded_kind(self.dynamic, self.interpreter)
        self.version_needs = self.dynamic.versions.needed
        self.dynamic_symbols = self._tables.dynamic_symbols
        self.linked_symbols.validate()

    def close(self) -> None:
        """Frees the files that were opened or expanded for it."""
        self._cleanup.close()
        self.derived.clear()  # some refer back, which would keep the tables alive

    @cached_property
    def summary(self) -> Summary:
        is_a_loader = self.kind in LOADED_KINDS and is_loader(self.soname or "")
        return Summary(
            kind=self.kind,
            machine=self.machine,
            bits=self.headers.bits,
            soname=self.soname,
            needed=self.needed,
            filters=self.dynamic.texts(Tag.FILTER),
            auxiliaries=self.dynamic.texts(Tag.AUXILIARY),
            rpath=self.rpath,
            runpath=self.runpath,
            interpreter=self.interpreter,
            skips_default_paths="DF_1_NODEFLIB" in self.dynamic.flags,
            refuses_dlopen="DF_1_NOOPEN" in self.dynamic.flags,
            is_only_a_program=self.headers.type == "EXEC" or "DF_1_PIE" in self.dynamic.flags,
            foreign_header=foreign_to_glibc(self.headers),
            float_abi=self._float_abi(),
            libc=c_library_of(self.interpreter, self.needed),
            default_directories=built_in_directories(self.headers) if is_a_loader else (),
            glibc_release=glibc_release(self.headers, self.soname or ""),
        )

    def _float_abi(self) -> Literal["hard", "soft"] | None:
        flags = self.headers.flags
        if not self.machine.startswith("arm") or flags >> 24 != _ARM_EABI_VERSION:
            return None
        if flags & _ARM_HARD_FLOAT:
            return "hard"
        return "soft" if flags & _ARM_SOFT_FLOAT else None

    @cached_property
    def notes(self) -> Notes:
        return Notes(self.headers)

    @cached_property
    def toolchain(self) -> Toolchain:
        return Toolchain(self.headers, self.notes)

    @cached_property
    def debug_search(self) -> DebugSearch:
        files = self._debug_files if self.kind in LOADED_KINDS else None
        return DebugSearch(self.headers, self.notes, files or DebugFiles(), self._cleanup)

    @cached_property
    def own_static_symbols(self) -> SymbolTable:
        return static_table(self.headers, self._tables.static_rows)

    @cached_property
    def static_symbols(self) -> SymbolTable:
        """The file's `.symtab`, or its debug file's if its own is not whole."""
        if self.kind not in LOADED_KINDS or not self._lost_symbols:
            return self.own_static_symbols
        return (
            self.debug_search.symbols(at_least=len(self.dynamic_symbols)) or self.own_static_symbols
        )

    @cached_property
    def debug_sections(self) -> DebugSections:
        return self.debug_search.sections()

    @cached_property
    def recovered_names(self) -> list[RecoveredNames]:
        """What a stripped file still says of its functions."""
        if self.kind not in LOADED_KINDS or not self.is_stripped:
            return []
        found = []
        if mini := read_mini_debug_info(self.headers):
            found.append(mini)
        if self.toolchain.is_go:
            is_pure_go = self.toolchain.is_pure_go
            if names := read_function_table(Memory(self.dynamic), is_pure_go=is_pure_go):
                found.append(names)
        return found

    @property
    def linked_symbols(self) -> SymbolTable:
        """The table that other files link against."""
        return self.static_symbols if self.kind == "object" else self.dynamic_symbols

    @cached_property
    def linkage_gap(self) -> Evidence:
        """Why `imports` and `exports` may be incomplete."""
        if self.kind != "object":
            return ()
        table = self.static_symbols
        if any(symbol.name == _BYTECODE_MARK for symbol in table.holding({_BYTECODE_MARK})):
            return (
                "its symbols are in link-time bytecode",
                "build it with -ffat-lto-objects, or check the linked file",
            )
        has_content = any(section.allocated and section.size for section in self.headers.sections)
        if has_content and not len(table):
            return "the object file has no symbol table", "check it before it is stripped"
        return ()

    @cached_property
    def imports(self) -> list[Symbol]:
        imports = []
        for symbol in self.linked_symbols.undefined_or_at(self._copy_addresses()):
            if not symbol.name or symbol.binding == "local":
                continue
            is_undefined = not symbol.section
            is_variable = symbol.type == "object" and symbol.size > 0
            if is_undefined or is_variable:
                imports.append(symbol)
        return imports

    def _copy_addresses(self) -> set[int]:
        """Where the loader copies a library's variables into a program, which then defines them."""
        if self.kind != "executable":
            return set()
        copy = copy_type(self.machine)
        if copy is None:
            # On an unknown machine, find those that are defined here with another file's version.
            symbols = self.dynamic_symbols
            return {symbol.value for symbol in symbols if symbol.section and symbol.library}
        return {row.address for row in dynamic_relocations(self.dynamic) if row.type == copy}

    @cached_property
    def defined_versions(self) -> frozenset[str]:
        return frozenset(version.name for version in self.dynamic.version_definitions.values())

    def exports(self, fragments: set[str] | None = None) -> Iterator[Symbol]:
        """With `fragments`, symbols that hold none of them may be left out."""
        for symbol in self.linked_symbols.holding(fragments):
            if symbol.section == ABSOLUTE and symbol.name in self.defined_versions:
                continue  # the linker adds a symbol for each version
            if symbol.section and symbol.visible and symbol.name and symbol.binding != "local":
                yield symbol

    @cached_property
    def symbol_gap(self) -> Evidence:
        """Why the names of its symbols may be incomplete."""
        if self.linkage_gap:
            return self.linkage_gap
        if self.is_stripped:
            return "the file is stripped", self.stripped_advice
        return ()

    @property
    def stripped_advice(self) -> str:
        if self.kind in LOADED_KINDS:
            return "give its debug file with --debug, or check it before it is stripped"
        return "check it before it is stripped"

    @property
    def function_gap(self) -> Evidence:
        """Why the name of a function may be missing."""
        if any(names.has_every_function for names in self.recovered_names):
            return ()
        return self.symbol_gap

    @property
    def is_stripped(self) -> bool:
        """And no debug file makes up for it."""
        return self._lost_symbols and self.static_symbols is self.own_static_symbols

    @cached_property
    def _lost_symbols(self) -> bool:
        table = self.own_static_symbols
        if self.kind == "object":
            return len(table) > 0 and has_unnamed_code(table)
        # A whole table has the null symbol, and at least one more, and every dynamic one.
        if len(table) < max(2, len(self.dynamic_symbols)):
            return True
        return self.kind in LOADED_KINDS and is_thinned(table)

    def bytes_at(self, symbol: Symbol, size: int) -> bytes:
        """The first bytes of what a defined symbol names; none if the file does not hold them."""
        headers = self.headers
        if self.kind == "object":
            if symbol.section >= len(headers.sections):
                return b""
            return headers.contents(headers.sections[symbol.section]).peek(symbol.value, size)
        address = symbol.value
        if self.machine == "armv7l" and symbol.type == "func":
            address &= ~1  # the low bit marks Thumb code
        try:
            return headers.at(address, symbol.name).peek(0, size)
        except InputError:
            return b""

    @property
    def has_code(self) -> bool:
        if self.headers.sections:
            return any(section.executable and section.size for section in self.headers.sections)
        return any("X" in load.permissions for load in self.headers.loads)

    @property
    def isa_level(self) -> int:
        """The x86-64 level that the file says it needs: 1 to 4."""
        if self.machine != "x86_64":
            return 1
        levels = self.notes.properties.get(X86_ISA_NEEDED, 0) & _ISA_LEVEL_BITS
        return max(1, levels.bit_length())

    @property
    def static_tls_size(self) -> int:
        """How much of the loader's small reserve of thread-local storage a `dlopen` takes."""
        storage = self.headers.segment("TLS")
        if storage is None or not self._has_static_tls():
            return 0
        return storage.memory_size

    def _has_static_tls(self) -> bool:
        types = THREAD_OFFSET.get(self.machine)
        if types is None:
            # Only a last resort: the flag is also set for another library's variable, and
            # AArch64 linkers omit it.
            return "DF_STATIC_TLS" in self.dynamic.flags
        used = {row.symbol for row in dynamic_relocations(self.dynamic) if row.type in types}
        if 0 in used:  # a relocation with no symbol is for a variable of this file
            return True
        return any(symbol.section for symbol in self.dynamic_symbols.pick(sorted(used)))

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for piece in self.headers.window.pieces():
            digest.update(piece)
        return digest.digest()


def per_file(read: Callable[[Facts], Derived]) -> Callable[[Facts], Derived]:
    """For a costly function of a file's facts: it runs once for each file."""

    @wraps(read)
    def remembered(facts: Facts) -> Derived:
        if read not in facts.derived:
            facts.derived[read] = read(facts)
        result: Derived = facts.derived[read]
        return result

    return remembered
