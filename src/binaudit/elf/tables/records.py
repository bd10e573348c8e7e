"""The layouts of ELF records, as pyelftools declares them.

pyelftools parses a record one field at a time, which would be most of the cost of a small file.
So each of its declarations is turned into one `struct.Struct`, which reads a whole table at once.
"""

import struct
import sys
from array import array
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal

from elftools.construct import FormatField, MappingAdapter, Value
from elftools.elf.structs import ELFStructs

ByteOrder = Literal["<", ">"]


class Layout:
    """The fixed-size fields of one kind of record, under pyelftools' names for them."""

    def __init__(self, declaration: Any, order: ByteOrder) -> None:
        self._order = order
        self._codes: dict[str, str] = {}
        self._offsets: dict[str, int] = {}
        self._constants: dict[str, Mapping[int, str]] = {}
        for field in declaration.subcons:
            if not self._add(field):
                break
        self._struct = struct.Struct(order + "".join(self._codes.values()))
        self._record: Any = namedtuple("Record", self._codes)  # type: ignore[misc]
        self.size = self._struct.size
        self._zeros: dict[str, int | bytes] = dict.fromkeys(self._codes, 0)
        self.name_of = cache(self._name_of)  # every file asks, many times over

    def _add(self, field: Any) -> bool:
        """False for a field whose size depends on the data."""
        name: str = field.name
        if isinstance(field, Value):  # computed from other fields, so it takes no room
            return True
        self._offsets[name] = struct.calcsize(self._order + "".join(self._codes.values()))
        if isinstance(field, MappingAdapter):
            self._constants[name] = field.decoding
            field = field.subcon
        if isinstance(field, FormatField):
            # `L` is 4 bytes to `struct` but 8 to `array`. `I` is 4 to both.
            self._codes[name] = field.packer.format[1:].replace("L", "I").replace("l", "i")
        elif name in ("e_ident", "st_info", "st_other"):  # groups of smaller fields
            self._codes[name] = f"{field.sizeof()}s"
        else:
            return False
        return True

    def read(self, data: bytes, offset: int = 0) -> Any:
        return self._record._make(self._struct.unpack_from(data, offset))

    def read_all(self, data: bytes) -> Iterator[Any]:
        """Every whole record in `data`."""
        whole = len(data) - len(data) % self.size
        return map(self._record._make, self._struct.iter_unpack(data[:whole]))

    def column(self, data: bytes, field: str) -> Sequence[int]:
        """One field of every record, without making the records."""
        values = numbers(data, self._codes[field].replace("1s", "B"), self._order)
        width = struct.calcsize(self._order + self._codes[field])
        return values[self._offsets[field] // width :: self.size // width]

    def pack(self, **fields: int | bytes) -> bytes:
        """A number that is left out is 0."""
        return self._struct.pack(*(self._zeros | fields).values())

    def constant(self, field: str, value: int) -> str | None:
        """pyelftools' name for a field's value, such as `PT_LOAD`."""
        return self._constants[field].get(value)

    def _name_of(self, field: str, value: int) -> str:
        """`LOAD` for the number of `PT_LOAD`. A number that has no name is given in hexadecimal."""
        name = self.constant(field, value)
        if name is None:
            return f"{value:#x}"
        return name.partition("_")[2]


class Records:
    """The layouts for one word size and byte order. The machine only adds names of constants."""

    def __init__(self, bits: int, order: ByteOrder, machine: str | None) -> None:
        self.bits = bits
        self.order = order
        self.word_size = bits // 8
        self._structs: Any = ELFStructs(little_endian=order == "<", elfclass=bits)
        self._structs.create_basic_structs()
        self._structs.create_advanced_structs(e_machine=machine)
        self._layouts: dict[str, Layout] = {}

    def __getitem__(self, name: str) -> Layout:
        """By pyelftools' name for the record, such as `Elf_Phdr`."""
        if name not in self._layouts:
            self._layouts[name] = Layout(getattr(self._structs, name), self.order)
        return self._layouts[name]

    def words(self, data: bytes) -> Sequence[int]:
        """Numbers as wide as an address."""
        return self["Elf_Relr"].column(data, "r_offset")


@cache
def records_for(bits: int, order: ByteOrder, machine: str | None = None) -> Records:
    return Records(bits, order, machine)


def numbers(data: bytes, code: str, order: str) -> Sequence[int]:
    values = array(code, data)
    if (order == "<") != (sys.byteorder == "little"):
        values.byteswap()
    return values


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
