"""Which of a file's code lies outside some address ranges, and is no start-up code or padding."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from binaudit.dwarf.objects import section_addresses
from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.symbols import SymbolTable

_MADE_BY_THE_LINK = (".init", ".fini", ".plt", ".plt.got", ".plt.sec", ".iplt", ".glink")
# The crt files of glibc, musl, gcc and Clang, and the thunks that compilers add.
_START_UP = re.compile(
    r"_start(?:_c)?|__wrap_main|_dl_relocate_static_pie|call_weak_fn|__libc_csu_(?:init|fini)"
    r"|(?:de)?register_tm_clones|__do_global_[cd]tors_aux|frame_dummy|__do_(?:init|fini)"
    r"|__(?:x86|i686)\.get_pc_thunk\.\w+|__stack_chk_fail_local"
    r"|__aarch64_(?:cas|swp|ld[a-z]+)\d+_\w+|init_have_lse_atomics"
)
# libc_nonshared.a. These are hidden, unlike a function of the same name that a library offers.
_LIBC_STUBS = re.compile(
    r"atexit|at_quick_exit|(?:__)?pthread_atfork|(?:__)?(?:[fl]?stat|fstatat|mknod(?:at)?)(?:64)?"
)
_LARGEST_START_UP_FUNCTION = 512
_X86_PADDING = re.compile(
    rb"(?:[\x00\xcc]|[\x66\x2e]*+(?:\x90|\x0f\x1f(?:\x00|\x40\0|\x44\0\0|\x80\0{4}|\x84\0{5}))"
    rb"|\x2e?\x8d(?:\x76\0|\x74\x26\0|\xb6\0{4}|\xb4\x26\0{4}|\xbc\x27\0{4})|\x89\xf6"
    rb"|\xeb[\x00-\x7f](?=[\x90\x8d\x66\x2e]))*+"
)
# Zeros, or the no-op or trap of AArch64, s390, PowerPC, RISC-V, Arm and LoongArch.
_OTHER_PADDING = re.compile(
    rb"(?:\x1f\x20\x03\xd5|\xd4{4}|\x07\x07|\0\0\0\x60|\x60\0\0\0|\0\0\x42\x60|\x13\0\0\0|\x01\0"
    rb"|\0\xf0\x20\xe3|\0\xbf|\0\0\x40\x03|\0\0)*+"
)
_LONGEST_PADDING = 1 << 21


class CodeMap:
    """`symbols` may come from a debug file."""

    def __init__(self, headers: Headers, symbols: SymbolTable) -> None:
        self._headers = headers
        self._addresses = section_addresses(headers)
        self._names: dict[int, str] = {}
        self._start_up: list[range] = []
        self._read_functions(symbols)

    def _read_functions(self, symbols: SymbolTable) -> None:
        sizes = {}
        # musl's entry point is a label with no type.
        labels = [s for s in symbols.holding({"_start"}) if s.name == "_start" and s.section]
        for symbol in [*symbols.defined_of_type("func"), *labels]:
            address = symbol.value
            if self._headers.type == "REL" and symbol.section < len(self._addresses):
                address += self._addresses[symbol.section]
            if self._headers.machine.startswith("arm"):
                address &= ~1  # the low bit marks Thumb code
            self._names[address] = symbol.name
            is_hidden = symbol.binding == "local" or not symbol.visible
            if _START_UP.fullmatch(symbol.name) or (
                is_hidden and _LIBC_STUBS.fullmatch(symbol.name)
            ):
                sizes[address] = symbol.size
        self._starts = sorted(self._names)
        for address, size in sizes.items():
            self._start_up.append(range(address, address + (size or self._room_at(address))))
        self._start_up = [
            code for code in self._start_up if code.stop - code.start <= _LARGEST_START_UP_FUNCTION
        ]

    def _room_at(self, address: int) -> int:
        """For a function with no size: as far as the next one, or the end of its section."""
        ends = self._starts[bisect_right(self._starts, address) :][:1]
        for section, start in zip(self._headers.sections, self._addresses, strict=True):
            if section.executable and 0 <= address - start < section.size:
                ends.append(start + section.size)
        return min(ends, default=address) - address

    def is_start_up(self, code: range) -> bool:
        return not any(self._real_code(code, _merged(self._start_up)))

    def outside(self, covered: Iterable[range]) -> list[str]:
        """A name for each function, or nameless stretch of code, that the ranges leave out."""
        everything = range(1 << 64)
        names = []
        for code in self._real_code(everything, _merged([*covered, *self._start_up])):
            first = bisect_right(self._starts, code.start - 1)
            inside = self._starts[first : bisect_right(self._starts, code.stop - 1)]
            names += [self._names[address] for address in inside] or [f"code at {code.start:#x}"]
        return names

    def _real_code(self, within: range, covered: list[range]) -> Iterator[range]:
        headers = self._headers
        is_x86 = headers.machine in ("x86_64", "x32", "i686")
        padding = _X86_PADDING if is_x86 else _OTHER_PADDING
        for section, start in zip(headers.sections, self._addresses, strict=True):
            if not section.executable or section.name in _MADE_BY_THE_LINK:
                continue
            code = range(max(start, within.start), min(start + section.size, within.stop))
            for hole in _holes(code, covered):
                size = hole.stop - hole.start
                data = headers.contents(section).peek(
                    hole.start - start, min(size, _LONGEST_PADDING)
                )
                if len(data) < size or not padding.fullmatch(data):
                    yield hole


def _merged(ranges: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for code in sorted(filter(None, ranges), key=lambda code: code.start):
        if merged and code.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, code.stop))
        else:
            merged.append(code)
    return merged


def _holes(whole: range, covered: list[range]) -> Iterator[range]:
    position = whole.start
    for index in range(bisect_right(covered, position, key=lambda code: code.stop), len(covered)):
        code = covered[index]
        if code.start >= whole.stop:
            break
        if code.start > position:
            yield range(position, code.start)
        position = code.stop
    if position < whole.stop:
        yield range(position, whole.stop)
