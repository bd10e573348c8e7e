"""Runs a unit's line program, which gives each instruction its file and line."""

from collections.abc import Iterator
from typing import NamedTuple

from elftools.dwarf.constants import DW_LNE, DW_LNS

from binaudit.dwarf.forms import read_number
from binaudit.dwarf.skimming import SkimmedUnit

_MARK_OF_DWARF64 = b"\xff" * 4
_EXTENDED = 0
_LAST_OPCODE = 255


class Row(NamedTuple):
    start: int
    stop: int
    file: int
    line: int  # 0 for code that the compiler made of several lines, or of none


class LineTable:
    def __init__(self, unit: SkimmedUnit, offset: int) -> None:
        self._data = data = unit.lines
        # With -gdwarf64, the assembler may still write this table in the 32-bit format.
        is_wide = data.startswith(_MARK_OF_DWARF64, offset)
        self.format = format = unit.format._replace(offset_size=8 if is_wide else 4)
        length, position = format.read(data, offset + 4 * is_wide, format.offset_size)
        self._end = position + length
        self.version, position = format.read(data, position, 2)
        position += 2 if self.version == 5 else 0
        header_length, position = format.read(data, position, format.offset_size)
        self._start = position + header_length
        self._instruction_size = data[position]
        position += {2: 2, 3: 2, 4: 3, 5: 3}[self.version]
        self._line_base = int.from_bytes(data[position : position + 1], signed=True)
        self._line_range = data[position + 1]
        self.files_at = position + 2 + data[position + 2]
        # By opcode. Those beyond it are special: each makes a row.
        self._operand_counts = data[position + 2 : self.files_at]

    def rows(self) -> Iterator[Row]:
        """Without the code that the linker discarded, which it leaves at address 0."""
        data, position = self._data, self._start
        first_special = len(self._operand_counts)
        address, file, line = 0, 1, 1
        is_kept, last = False, None
        while position < self._end:
            opcode = data[position]
            position += 1
            makes_row = ends_sequence = False
            if opcode >= first_special:
                steps, lines = divmod(opcode - first_special, self._line_range)
                address += steps * self._instruction_size
                line += self._line_base + lines
                makes_row = True
            elif opcode == _EXTENDED:
                size, start = read_number(data, position)
                position = start + size
                makes_row = ends_sequence = data[start] == DW_LNE.end_sequence
                if data[start] == DW_LNE.set_address:
                    address, _ = self.format.read(data, start + 1, size - 1)
                    is_kept = address > 0
            elif opcode == DW_LNS.copy:
                makes_row = True
            elif opcode == DW_LNS.advance_line:
                lines, end = read_number(data, position)
                is_negative = data[end - 1] & 0x40
                line += lines - (1 << 7 * (end - position)) if is_negative else lines
                position = end
            elif opcode == DW_LNS.set_file:
                file, position = read_number(data, position)
            elif opcode == DW_LNS.advance_pc:
                steps, position = read_number(data, position)
                address += steps * self._instruction_size
            elif opcode == DW_LNS.const_add_pc:
                steps = (_LAST_OPCODE - first_special) // self._line_range
                address += steps * self._instruction_size
            elif opcode == DW_LNS.fixed_advance_pc:
                distance, position = self.format.read(data, position, 2)
                address += distance
            else:
                for _ in range(self._operand_counts[opcode]):
                    _, position = read_number(data, position)
            if makes_row:
                if last and is_kept and last[0] < address:
                    yield Row(last[0], address, last[1], last[2])
                last = address, file, line
            if ends_sequence:
                address, file, line, last = 0, 1, 1, None
