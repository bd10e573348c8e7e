"""A file's code as the search for its level reads it: instructions, pointers and PLT stubs."""

from functools import cached_property

from binaudit.code.processors.dialect import Dialect, Step
from binaudit.code.processors.instructions import LONGEST_INSTRUCTION
from binaudit.code.regions import program_regions, region_at
from binaudit.code.unwind import Functions
from binaudit.elf.facts import Facts
from binaudit.elf.tables.relocations import INDIRECT, Relocation, dynamic_relocations
from binaudit.errors import InputError
from binaudit.names.mangling import demangle

_BYTES_AT_ONCE = 96
_POINTER_SIZE = 8


class Program:
    def __init__(self, facts: Facts, dialect: Dialect) -> None:
        self.facts = facts
        self.dialect = dialect
        self.functions = Functions(facts.headers)
        self.code = [region for region in program_regions(facts) if region.executable]
        self.steps: dict[int, Step] = {}  # all that were decoded, by address

    def is_code(self, address: int) -> bool:
        return region_at(self.code, address) is not None

    def step_at(self, address: int) -> Step | None:
        """None outside the code."""
        if address not in self.steps and (region := region_at(self.code, address)):
            code = region.read(address, address + _BYTES_AT_ONCE + LONGEST_INSTRUCTION)
            for start, size, mnemonic, operands in self.dialect.instructions.decode(code, address):
                offset = start - address
                if offset >= _BYTES_AT_ONCE:  # the last may be cut short
                    break
                step = Step(start, code[offset : offset + size], mnemonic, operands)
                self.steps.setdefault(start, step)
        return self.steps.get(address)

    def pointer_at(self, slot: int) -> int | None:
        """The function of this file that the loader leaves there."""
        try:
            data = self.facts.headers.at(slot, "a pointer").read(0, _POINTER_SIZE)
        except InputError:  # it is filled only at run time
            return None
        stored = int.from_bytes(data, "little")
        # GNU ld also stores what a relocation will write, which saves reading them all.
        return stored if self.is_code(stored) else self.relocated_at(slot)

    def relocated_at(self, slot: int) -> int | None:
        """None for an indirect function, whose resolver tests the processor."""
        row = self.relocations.get(slot)
        if row is None or row.type == INDIRECT[self.facts.machine]:
            return None
        target = row.addend
        if row.symbol:
            (symbol,) = self.facts.dynamic_symbols.pick([row.symbol])
            if not symbol.section or symbol.type == "ifunc":
                return None
            target += symbol.value
        return target if self.is_code(target) else None

    @cached_property
    def relocations(self) -> dict[int, Relocation]:
        """Those that may lead to code, by the address that they change."""
        low = min((region.address for region in self.code), default=0)
        high = max((region.address + region.contents.size for region in self.code), default=0)
        rows = dynamic_relocations(self.facts.dynamic)
        return {row.address: row for row in rows if row.symbol or low <= row.addend < high}

    @cached_property
    def relocated_symbols(self) -> set[int]:
        return {row.symbol for row in self.relocations.values()}

    def where(self, step: Step, function: int) -> str:
        return f"{step.mnemonic} at {step.address:#x}, in {demangle(self._name_of(function))}"

    def _name_of(self, function: int) -> str:
        for table in (self.facts.dynamic_symbols, self.facts.static_symbols):
            for symbol in table.undefined_or_at({function}):
                if symbol.section and symbol.type == "func":
                    return symbol.name
        return f"the function at {function:#x}"
