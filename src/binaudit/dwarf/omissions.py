"""Whether a record that no unit defines is opaque, or the compiler left its definition out.

gcc defines a class that has a virtual table only beside that table. Clang also waits for one of
its constructors. What they write instead is just what they write for `struct handle;`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import capstone

from binaudit.dwarf.cycles import parts_by_value
from binaudit.dwarf.named_types import NamedTypes
from binaudit.dwarf.skimming import Place
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.data_types import Array, DataType, Function, Pointer, Record, Typedef, TypeId
from binaudit.names.mangling import owners

_CURE_FOR_REDUCED = "build without -femit-struct-debug-reduced or -baseonly"
_OF_THE_C_LIBRARY = re.compile(r"(?:_IO_|__)\w+")
_NAME_OF_A_HANDLE = re.compile(r"(?:Impl|Private|Opaque|Handle|Rep|\bimpl)(?![a-z])[^:<>]*\Z")

_PROCESSORS = {
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "aarch64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}
# On both processors. The stack and the addresses that the linker fills in do not count.
_INDIRECT_CALL = re.compile(r"(?:call|jmp) (?!0x|\d|.*rip)|bl?r ")
_READ = re.compile(r"(?!lea|nop|st|mov\w* \w+ ptr).*\[(?!r[sbi]p|sp|x29)")


class Omissions:
    def __init__(
        self,
        facts: Facts,
        names: NamedTypes,
        table: Sequence[DataType],
        exports: Mapping[Symbol, TypeId],
    ) -> None:
        self._facts = facts
        self._names = names
        self._table = table
        self._exports = exports

    def judged(self, type_id: TypeId, record: Record, place: Place) -> Record:
        """With how to get its definition, if the library may rely on one."""
        if _OF_THE_C_LIBRARY.fullmatch(record.name) or record.name in self._of_other_libraries:
            return record
        if record.is_standard and len(record.arguments) == len(self._names.mentioned(place)):
            return record
        origins = self._names.origins(place)
        cure = max(origin.cure_for_omissions for origin in origins)
        is_reduced = any("-femit-struct-debug" in origin.producer for origin in origins)
        if is_reduced or (type_id in self._held and not cure):
            return replace(record, omission=_CURE_FOR_REDUCED)
        if type_id in self._held or self._names.lists_members(place):
            return replace(record, omission=cure)
        if not cure or any(origin.language == "C" for origin in origins):
            return record
        is_clang = any(origin.is_clang for origin in origins)
        is_used = self._may_be_used(type_id, record, is_clang=is_clang)
        return replace(record, omission=cure, looks_opaque=not is_used)

    def _may_be_used(self, type_id: TypeId, record: Record, *, is_clang: bool) -> bool:
        """For a record that is only pointed to."""
        takers = self._takers[type_id]
        readers = [symbol for symbol in takers if self._would_read(symbol, type_id)]
        if not self._looks_like_a_handle(type_id, record):
            if is_clang or record.is_standard:
                return is_clang
            return self._calls_indirectly or self._any_has(_READ, readers)
        # A typedef's handle may be cast to the real type, and read as that.
        if is_clang and type_id not in self._renamed and self._any_has(_READ, readers):
            return True
        return self._any_has(_INDIRECT_CALL, takers)

    def _would_read(self, symbol: Symbol, type_id: TypeId) -> bool:
        """If it reads memory: it takes the record as const, or has no other pointer."""
        function = self._table[self._exports[symbol]]
        assert isinstance(function, Function)
        others = [function.this] if function.this is not None else []
        for parameter in function.parameters:
            one = self._table[self._behind(parameter, (Typedef,))]
            if isinstance(one, Pointer) and self._behind(one.target, (Typedef,)) == type_id:
                if one.is_to_const:
                    return True
            elif isinstance(one, Pointer | Record):
                others.append(parameter)
        return not others

    def _looks_like_a_handle(self, type_id: TypeId, record: Record) -> bool:
        if _NAME_OF_A_HANDLE.search(record.name):
            return True
        is_as_in_c = record.keyword != "class" and record.name.isidentifier()
        return is_as_in_c and (type_id in self._renamed or not record.name[0].isupper())

    @cached_property
    def _of_other_libraries(self) -> set[str]:
        return {owner for symbol in self._facts.imports for owner in owners(symbol.name)[-1:]}

    @cached_property
    def _held(self) -> set[TypeId]:
        """By value, which takes a definition."""
        records = [one for one in self._table if isinstance(one, Record)]
        parts = [part for record in records for part in parts_by_value(record)]
        for root in self._exports.values():
            one = self._table[root]
            parts += [one.result, *one.parameters] if isinstance(one, Function) else [root]
        return {self._behind(part, (Typedef, Array)) for part in parts}

    @cached_property
    def _renamed(self) -> set[TypeId]:
        typedefs = [one for one in self._table if isinstance(one, Typedef)]
        return {self._behind(one.target, (Pointer,)) for one in typedefs if "::" not in one.name}

    @cached_property
    def _takers(self) -> dict[TypeId, list[Symbol]]:
        """The functions that have a pointer to each type as a parameter."""
        takers = defaultdict(list)
        for symbol, root in self._exports.items():
            if isinstance(function := self._table[root], Function):
                for parameter in function.parameters:
                    takers[self._behind(parameter, (Typedef, Pointer))].append(symbol)
        return takers

    def _behind(
        self, type_id: TypeId, kinds: tuple[type[Typedef | Pointer | Array], ...]
    ) -> TypeId:
        while isinstance(one := self._table[type_id], kinds):
            type_id = one.element if isinstance(one, Array) else one.target
        return type_id

    @cached_property
    def _calls_indirectly(self) -> bool:
        """If it never does, it calls no virtual method."""
        functions = [*self._exports, *self._facts.static_symbols.defined_of_type("func")]
        own = (one for one in functions if one.type == "func" and "std" not in owners(one.name))
        return self._any_has(_INDIRECT_CALL, own)

    def _any_has(self, instruction: re.Pattern[str], functions: Iterable[Symbol]) -> bool:
        if self._facts.machine not in _PROCESSORS:
            return any(functions)
        disassembler = capstone.Cs(*_PROCESSORS[self._facts.machine])
        disassembler.skipdata = True
        return any(
            instruction.match(f"{mnemonic} {operands}")
            for function in functions
            if function.size
            for _, _, mnemonic, operands in disassembler.disasm_lite(
                self._facts.bytes_at(function, function.size), function.value
            )
        )
