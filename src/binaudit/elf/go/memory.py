"""A Go file's data as its runtime sees it, after relocation."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from binaudit.elf.tables.dynamic import Dynamic
from binaudit.elf.tables.headers import Segment
from binaudit.elf.tables.relocations import dynamic_relocations
from binaudit.io.file_slice import CHUNK

_LONGEST_MARK = 16


class Memory:
    def __init__(self, dynamic: Dynamic) -> None:
        self.headers = dynamic.headers
        self.word_size = self.headers.bits // 8
        self.byte_order: Literal["little", "big"] = "little" if self.headers.order == "<" else "big"
        self._dynamic = dynamic

    def read(self, address: int, size: int) -> bytes:
        return self.headers.at(address, "Go's data").read(0, size, "Go's data")

    def word(self, address: int) -> int:
        """Some linkers leave a pointer zero, and put its value only in the relocation."""
        stored = int.from_bytes(self.read(address, self.word_size), self.byte_order)
        return stored or self._addends.get(address, 0)

    def find(self, mark: bytes, loads: Sequence[Segment], *, align: int) -> Iterator[int]:
        """The address of each aligned copy of a few bytes."""
        for load in loads:
            contents = self.headers.window.part(load.offset, load.file_size, "a segment")
            for offset, chunk in contents.chunks(overlap=_LONGEST_MARK):
                for found in re.finditer(re.escape(mark), chunk):
                    address = load.address + offset + found.start()
                    if found.start() < CHUNK and address % align == 0:
                        yield address

    def pointers_to(self, target: int) -> Iterator[int]:
        if target >> self.headers.bits:
            return
        stored = target.to_bytes(self.word_size, self.byte_order)
        yield from self.find(stored, self.writable, align=self.word_size)
        yield from (address for address, addend in self._addends.items() if addend == target)

    @property
    def writable(self) -> list[Segment]:
        return [load for load in self.headers.loads if "W" in load.permissions]

    @cached_property
    def _addends(self) -> dict[int, int]:
        rows = dynamic_relocations(self._dynamic)
        return {row.address: row.addend for row in rows if not row.symbol}
