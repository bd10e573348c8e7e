"""The table from which Go's runtime prints stack traces. It names each function, and no data."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from binaudit.elf.go.build_info import read_build_info
from binaudit.elf.go.memory import Memory
from binaudit.elf.recovered import RecoveredNames, function_at
from binaudit.elf.tables.symbols import Symbol
from binaudit.errors import InputError
from binaudit.names.encoding import decode

_WHAT = "Go's function table"
_SECTIONS = (".gopclntab", ".data.rel.ro.gopclntab")
_WORDS_AT = 8  # after the magic number, two zeros, the instruction size and the word size
_TEXT_IN_HEADER = 2  # these count words
_TEXT_IN_MODULE = 22
_FUNCTIONS_IN_MODULE = 17  # how many rows the table has, with the one that ends it
_LONGEST_NAME = 1 << 16


@dataclass(frozen=True, kw_only=True)
class _Format:
    # Which words of the header give these offsets. Go 1.2 has neither.
    names: int | None
    rows: int | None
    is_relative: bool  # addresses are 32-bit distances from the start of Go's code


_FORMATS = {
    0xFFFFFFF1: _Format(names=3, rows=7, is_relative=True),  # from Go 1.20
    0xFFFFFFF0: _Format(names=3, rows=7, is_relative=True),  # 1.18
    0xFFFFFFFA: _Format(names=2, rows=6, is_relative=False),  # 1.16
    0xFFFFFFFB: _Format(names=None, rows=None, is_relative=False),  # 1.2
}


def read_function_table(memory: Memory, *, is_pure_go: bool) -> RecoveredNames | None:
    """None if there is no table in a known format."""
    for address, form in _tables(memory):
        table = _FunctionTable(memory, address, form)
        functions = list(table.functions())
        names = {function.name for function in functions}
        is_whole = table.counts_every_row() and "runtime.main" in names and "" not in names
        # C code that cgo links in is not in the table.
        has_no_c = is_pure_go and "CGO_ENABLED=0" in read_build_info(memory).settings
        return RecoveredNames(
            origin=_WHAT, functions=functions, has_every_function=is_whole and has_no_c
        )
    return None


def _tables(memory: Memory) -> Iterator[tuple[int, _Format]]:
    headers = memory.headers
    for section in filter(None, map(headers.section, _SECTIONS)):
        magic = int.from_bytes(headers.contents(section).peek(0, 4), memory.byte_order)
        if magic in _FORMATS:
            yield section.address, _FORMATS[magic]
    for magic, form in _FORMATS.items():
        mark = magic.to_bytes(4, memory.byte_order) + bytes(2)
        for address in memory.find(mark, headers.loads, align=memory.word_size):
            header = headers.at(address, _WHAT).peek(0, _WORDS_AT)
            if header[6:7] not in (b"\1", b"\2", b"\4") or header[-1] != memory.word_size:
                continue
            # Nothing points to the table of another program that this one embeds.
            if any(memory.pointers_to(address)):
                yield address, form


class _FunctionTable:
    def __init__(self, memory: Memory, address: int, form: _Format) -> None:
        self._memory = memory
        self._address = address
        self._form = form
        self._data = memory.headers.at(address, _WHAT)
        self._count = self._header_word(0)
        self._field_size = 4 if form.is_relative else memory.word_size

    def functions(self) -> Iterator[Symbol]:
        form = self._form
        if not self._count:
            raise InputError(f"damaged: {_WHAT} is empty")
        names = 0 if form.names is None else self._header_word(form.names)
        records = 0 if form.rows is None else self._header_word(form.rows)
        rows = records or _WORDS_AT + self._memory.word_size
        row_size = 2 * self._field_size
        self._data.part(rows, self._count * row_size + self._field_size, _WHAT)  # it must fit
        text = self._text_start() if form.is_relative else 0
        for row, next_row in pairwise(range(rows, rows + (self._count + 1) * row_size, row_size)):
            start, end = self._code_address(row), self._code_address(next_row)
            if end < start:
                raise InputError(f"damaged: {_WHAT} is out of order")
            record = records + self._number(row + self._field_size, self._field_size)
            if self._code_address(record) != start:
                raise InputError(f"damaged: a row of {_WHAT} leads to another function")
            name = self._name(names + self._number(record + self._field_size, 4))
            yield function_at(
                self._memory.headers, name=name, address=text + start, size=end - start
            )

    def counts_every_row(self) -> bool:
        """From Go 1.16, the first function's record follows the last row."""
        if self._form.rows is None:
            return True
        rows = self._header_word(self._form.rows)
        first_record = self._number(rows + self._field_size, self._field_size)
        return first_record <= (2 * self._count + 2) * self._field_size

    def _text_start(self) -> int:
        """From Go 1.26, only the runtime's record of the module has it. Under cgo, it is not
        where `.text` starts."""
        if start := self._header_word(_TEXT_IN_HEADER):
            return start
        memory = self._memory
        for module in memory.pointers_to(self._address):
            if memory.word(module + _FUNCTIONS_IN_MODULE * memory.word_size) == self._count + 1:
                return memory.word(module + _TEXT_IN_MODULE * memory.word_size)
        raise InputError(f"damaged or unsupported: {_WHAT} does not say where the code starts")

    def _header_word(self, index: int) -> int:
        return self._memory.word(self._address + _WORDS_AT + index * self._memory.word_size)

    def _code_address(self, offset: int) -> int:
        if self._form.is_relative:
            return self._number(offset, 4)
        return self._memory.word(self._address + offset)

    def _number(self, offset: int, size: int) -> int:
        return int.from_bytes(self._data.read(offset, size, _WHAT), self._memory.byte_order)

    def _name(self, offset: int) -> str:
        for size in (256, _LONGEST_NAME):
            name, ended, _ = self._data.peek(offset, size).partition(b"\0")
            if ended:
                return decode(name)
        raise InputError(f"damaged: a name in {_WHAT} has no end")
