"""References in x86-64 code.

Instructions vary in length, so every byte is tried as the start of an operand. A hit's site is
the address of that operand.
"""

import re
from collections.abc import Iterator, Mapping, Set

import numpy as np
from numpy.typing import NDArray

from binaudit.code.addresses import AddressMap
from binaudit.code.arrays import at_every_byte, positions_in
from binaudit.code.processors.hits import Confirmation, Hit
from binaudit.code.processors.instructions import LONGEST_INSTRUCTION, UNDECODED, X86_64
from binaudit.code.processors.x86.encodings import (
    OPERAND_SIZE,
    ends_in_referring_opcode,
    movabs_operands,
    short_jumps,
)
from binaudit.code.processors.x86.operands import MEMORY, displacement
from binaudit.code.regions import Region
from binaudit.elf.facts import Facts
from binaudit.elf.tables.tags import Tag
from binaudit.io.file_slice import CHUNK

_LOW_32_BITS = (1 << 32) - 1
_LOW_64_BITS = (1 << 64) - 1
# Decoding that starts inside an instruction finds the true boundaries within a few more.
_DECODED_BEFORE_SITE = 512
_NUMBER = re.compile(r"-?\b(?:0x[0-9a-f]+|\d)\b")
_TAKES_ADDRESS = ("mov", "movabs", "push", "cmp", "lea", "call", "jmp")


class X86References:
    def __init__(self, facts: Facts, symbols: AddressMap) -> None:
        self._symbols = symbols
        self._fixed_addresses = facts.headers.type == "EXEC"
        self._got = facts.dynamic.values.get(Tag.PLTGOT)

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        yield from self._long_operands(region, targets)
        for target in sorted(filter(region.holds, targets)):
            yield from short_jumps(region, target)

    def _long_operands(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        by_address = _by_distance_from(0, targets)
        by_got_distance = {}
        if self._got:
            by_got_distance = _by_distance_from(self._got, targets)
        longest_chunk = min(CHUNK, region.contents.size)
        operand_ends = np.arange(OPERAND_SIZE, longest_chunk + OPERAND_SIZE, dtype=np.uint32)
        for base, chunk in region.chunks(overlap=OPERAND_SIZE - 1):
            if len(chunk) < OPERAND_SIZE:
                continue
            operands = at_every_byte(chunk, "<u4")
            # A relative operand counts from its own end.
            reached = operands + operand_ends[: len(operands)] + np.uint32(base & _LOW_32_BITS)
            yield from _hits(base, reached, by_address)
            if self._fixed_addresses:
                yield from _hits(base, operands, by_address)
            elif by_got_distance:
                yield from _movabs_hits(base, chunk, by_got_distance)

    def confirm(self, region: Region, hit: Hit) -> Confirmation:
        """MAYBE if the code just before the site cannot be decoded."""
        start = max(region.address, hit.site - _DECODED_BEFORE_SITE)
        if function := self._symbols.extent(hit.site):
            start = max(start, function.start)
        code = region.read(start, hit.site + LONGEST_INSTRUCTION)
        last_undecoded = None
        for address, size, mnemonic, operands in X86_64.decode(code, start):
            if mnemonic == UNDECODED:
                last_undecoded = address
            end = address + size
            if end <= hit.site:
                continue
            without_prefixes = mnemonic.split()[-1]
            if hit.target in self._addresses_in(without_prefixes, operands, end):
                return Confirmation.YES
            break
        if last_undecoded is None or hit.site - last_undecoded >= 2 * LONGEST_INSTRUCTION:
            return Confirmation.NO
        # After bytes that it does not know, the disassembler may have misread a real reference.
        if ends_in_referring_opcode(code[: hit.site - start]):
            return Confirmation.MAYBE
        return Confirmation.NO

    def _addresses_in(self, mnemonic: str, operands: str, end: int) -> list[int]:
        """The addresses that an instruction names. `end` is where the next one starts."""
        addresses = []
        memory = MEMORY.search(operands)
        if memory and memory["base"] == "rip":
            addresses.append(end + displacement(memory))
            operands = operands.replace(memory[0], "[]")
        numbers = [int(number, 0) for number in _NUMBER.findall(operands)]
        is_direct_branch = mnemonic.startswith(("j", "call")) and "[" not in operands
        if is_direct_branch or (self._fixed_addresses and mnemonic in _TAKES_ADDRESS):
            addresses += numbers
        elif mnemonic == "movabs" and self._got:
            addresses += [(self._got + number) & _LOW_64_BITS for number in numbers]
        return addresses


def _by_distance_from(origin: int, targets: Set[int]) -> dict[int, int]:
    """Each target, by the low 32 bits of its distance from the origin."""
    return {(target - origin) & _LOW_32_BITS: target for target in targets}


def _hits(base: int, values: NDArray[np.integer], targets: Mapping[int, int]) -> Iterator[Hit]:
    for position in positions_in(values, targets):
        yield Hit(site=base + int(position), target=targets[int(values[position])])


def _movabs_hits(base: int, chunk: bytes, by_got_distance: Mapping[int, int]) -> Iterator[Hit]:
    """The large code model loads an address as its distance from the GOT."""
    operands = at_every_byte(chunk, "<u4")
    places = movabs_operands(chunk)
    for position in places[positions_in(operands[places], by_got_distance)]:
        yield Hit(site=base + int(position), target=by_got_distance[int(operands[position])])
