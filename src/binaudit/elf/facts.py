"""Everything that rules can ask about one file. Costly facts are read when first asked for."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property

from binaudit.elf.gpu.device import DeviceCode, read_device_code, standalone_headers
from binaudit.elf.stripping import has_unnamed_code, lost_its_locals
from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.headers import Headers, read_headers
from binaudit.elf.tables.notes import X86_ISA_NEEDED, Notes
from binaudit.elf.tables.relocations import THREAD_OFFSET, copy_type, dynamic_relocations
from binaudit.elf.tables.symbols import ABSOLUTE, Symbol, SymbolTable, dynamic_table, static_table
from binaudit.elf.toolchain import Toolchain
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Item, Listing
from binaudit.model.summary import LOADED_KINDS, Kind, Summary, is_loader
from binaudit.names.encoding import decode, encode
from binaudit.patterns import PatternSet

_DEVICES = ("cuda", "amdgpu", "bpf")
_PRINTABLE = re.compile(rb"[\t -~]{4,}")
_UNPRINTABLE = bytes(byte for byte in range(256) if not (byte == 9 or 32 <= byte < 127))


class Facts:
    """Construction raises InputError for a damaged file, whatever the rules would have asked."""

    def __init__(self, window: FileSlice) -> None:
        self.size = window.size
        self.headers = headers = standalone_headers(window) or read_headers(window)
        self.machine = headers.machine
        unloaded = _unloaded_kind(headers)
        self.dynamic = dynamic = Dynamic(headers, loaded=unloaded is None)
        self.interpreter = None if unloaded else _interpreter(headers)
        self.needed = dynamic.texts(Tag.NEEDED)
        self.soname = dynamic.text(Tag.SONAME)
        self.rpath = dynamic.text(Tag.RPATH)
        self.runpath = dynamic.text(Tag.RUNPATH)
        self.kind: Kind = unloaded or self._loaded_kind()
        self.version_needs = [version for _, version in dynamic.version_needs]
        self.dynamic_symbols = dynamic_table(dynamic)
        self.linked_symbols.validate()

    def _loaded_kind(self) -> Kind:
        headers, dynamic = self.headers, self.dynamic
        if not headers.loads:
            raise InputError("damaged: no segment is loaded")
        if not headers.sections and b"UPX!" in headers.window.peek(0, 1024):
            raise InputError(
                "packed with UPX, which hides its real contents; check it before it is packed"
            )
        is_program = (
            headers.type == "EXEC"
            or not headers.segment("DYNAMIC")
            or "DF_1_PIE" in dynamic.flags
            or (self.soname is None and (self.interpreter is not None or Tag.DEBUG in dynamic))
        )
        if not is_program:
            return "library"
        if self.interpreter and not headers.segment("DYNAMIC"):
            raise InputError("damaged: it names a dynamic loader but has no dynamic segment")
        return "executable" if self.interpreter or self.needed else "static-executable"

    @cached_property
    def summary(self) -> Summary:
        loader = (self.interpreter or "").rpartition("/")[2]
        names = [loader, *self.needed]
        musl = any(
            name == "libc.so" or name.startswith(("ld-musl-", "libc.musl-")) for name in names
        )
        glibc = any(name.startswith("libc.so.6") or is_loader(name) for name in names)
        return Summary(
            self.kind,
            self.machine,
            self.headers.bits,
            self.soname,
            self.needed,
            self.dynamic.texts(Tag.FILTER),
            self.rpath,
            self.runpath,
            self.interpreter,
            skips_default_paths="DF_1_NODEFLIB" in self.dynamic.flags,
            libc="musl" if musl else "glibc" if glibc else None,
        )

    @cached_property
    def notes(self) -> Notes:
        return Notes(self.headers)

    @cached_property
    def toolchain(self) -> Toolchain:
        return Toolchain(self.headers, self.notes)

    @cached_property
    def device_code(self) -> DeviceCode:
        return read_device_code(self.headers)

    @cached_property
    def static_symbols(self) -> SymbolTable:
        return static_table(self.headers)

    @property
    def linked_symbols(self) -> SymbolTable:
        """The table that other files link against."""
        return self.static_symbols if self.kind == "object" else self.dynamic_symbols

    @cached_property
    def linkage_gap(self) -> str:
        """Why `imports` and `exports` may be incomplete."""
        if self.kind != "object":
            return ""
        if any(
            symbol.name == "__gnu_lto_slim"
            for symbol in self.static_symbols.holding({"__gnu_lto_slim"})
        ):
            return "its symbols are in link-time bytecode; build it with -ffat-lto-objects, or check the linked file"
        has_content = any(section.allocated and section.size for section in self.headers.sections)
        if not len(self.static_symbols) and (has_content or not self.headers.sections):
            return "the object file has no symbol table; check it before it is stripped"
        return ""

    @cached_property
    def imports(self) -> list[Symbol]:
        symbols = self.linked_symbols.undefined_or_at(self._copy_addresses())
        return [
            s
            for s in symbols
            if s.name and s.binding != "local"
            if not s.section or (s.type == "object" and s.size)
        ]

    def _copy_addresses(self) -> set[int]:
        """Where the loader copies a library's variables into a program, which then defines them."""
        if self.kind != "executable":
            return set()
        if (copy := copy_type(self.machine)) is None:  # a needed version gives most of them away
            return {
                symbol.value for symbol in self.dynamic_symbols if symbol.section and symbol.library
            }
        return {row.address for row in dynamic_relocations(self.dynamic) if row.type == copy}

    @cached_property
    def defined_versions(self) -> frozenset[str]:
        return frozenset(version.name for version in self.dynamic.version_definitions.values())

    def exports(self, fragments: set[str] | None = None) -> Iterator[Symbol]:
        """With `fragments`, symbols that hold none of them may be left out."""
        return (
            s
            for s in self.linked_symbols.holding(fragments)
            if s.section and s.visible and s.name and s.binding != "local"
            if not (s.section == ABSOLUTE and s.name in self.defined_versions)
        )

    def named_symbols(self, fragments: set[str] | None = None) -> Iterator[Symbol]:
        """Both tables, without file and section names. With `fragments`, others may be left out."""
        for table in (self.dynamic_symbols, self.static_symbols):
            yield from (
                s for s in table.holding(fragments) if s.name and s.type not in ("file", "section")
            )

    @cached_property
    def symbol_gap(self) -> str:
        """Why `named_symbols` may be incomplete."""
        table = self.static_symbols
        if self.kind == "object":
            stripped = bool(len(table)) and has_unnamed_code(self.headers, table)
        else:
            stripped = len(table) < max(2, len(self.dynamic_symbols)) or (
                self.kind in LOADED_KINDS and lost_its_locals(self.headers, table)
            )
        return self.linkage_gap or (
            "the file is stripped; check it before it is stripped" if stripped else ""
        )

    def strings(self, wanted: PatternSet | None) -> Listing:
        fragments = wanted.fragments if wanted else None
        needles = [encode(fragment) for fragment in fragments or [""]]
        return Listing(
            certain=(
                Item(text.decode("ascii"))
                for _, chunk in self.headers.window.records(_UNPRINTABLE)
                if any(needle in chunk for needle in needles)
                for text in _PRINTABLE.findall(chunk)
            )
        )

    def bytes_at(self, symbol: Symbol, size: int) -> bytes:
        """The first bytes of what a defined symbol names; none if the file does not hold them."""
        headers = self.headers
        if self.kind == "object":
            known = symbol.section < len(headers.sections)
            return (
                headers.contents(headers.sections[symbol.section]).peek(symbol.value, size)
                if known
                else b""
            )
        thumb_bit = symbol.value & 1 if self.machine == "armv7l" and symbol.type == "func" else 0
        try:
            return headers.at(symbol.value - thumb_bit, symbol.name).peek(0, size)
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
        needed = self.notes.properties.get(X86_ISA_NEEDED, 0) if self.machine == "x86_64" else 0
        return max(1, (needed & 15).bit_length())

    @property
    def static_tls_size(self) -> int:
        """How much of the loader's small reserve of thread-local storage a `dlopen` of this file takes."""
        storage = self.headers.segment("TLS")
        if storage is None:
            return 0
        if types := THREAD_OFFSET.get(self.machine):
            # The flag is also set for another library's variable, and AArch64 linkers omit it.
            used = {row.symbol for row in dynamic_relocations(self.dynamic) if row.type in types}
            static = 0 in used or any(
                symbol.section for symbol in self.dynamic_symbols.pick(sorted(used))
            )
        else:
            static = "DF_STATIC_TLS" in self.dynamic.flags
        return storage.memory_size if static else 0

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for piece in self.headers.window.pieces():
            digest.update(piece)
        return digest.digest()


def _unloaded_kind(headers: Headers) -> Kind | None:
    if headers.type == "CORE":
        if headers.segment("DYNAMIC"):
            raise InputError("damaged: it claims to be a core file but has a dynamic segment")
        return "core"
    if headers.machine in _DEVICES:
        if headers.segment("DYNAMIC") and headers.window.peek(7, 1) in (b"\0", b"\3"):
            raise InputError(
                "damaged: it claims to be device code but has the OS ABI of a host file"
            )
        return "device"
    if headers.is_debug:
        return "debug"
    if headers.type == "REL" and (headers.segment("DYNAMIC") or not headers.sections):
        raise InputError(
            "damaged: it claims to be an object file but does not have the layout of one"
        )
    return "object" if headers.type == "REL" else None


def _interpreter(headers: Headers) -> str | None:
    segment = next(
        (s for s in headers.segments if s.type == "INTERP"), None
    )  # the kernel takes the first
    if segment is None:
        return None
    return decode(
        headers.window.peek(segment.offset, min(segment.file_size, 4096)).partition(b"\0")[0]
    )
