"""References in x86-64 code.

Instructions vary in length, so every byte is tried as the start of an operand. A hit's site is
the address of that operand.
"""

import re
from collections.abc import Iterator, Mapping, Set

import capstone
import numpy as np
from numpy.typing import NDArray

from binaudit.code.calls.addresses import AddressMap
from binaudit.code.calls.arrays import Numbers, at_every_byte, positions_in
from binaudit.code.calls.code import Confirmation, Hit
from binaudit.code.regions import Region
from binaudit.io.file_slice import CHUNK

_OPERAND_SIZE = 4
_LOW_32_BITS = (1 << 32) - 1
_LOW_64_BITS = (1 << 64) - 1
_LONGEST_INSTRUCTION = 15
# Decoding that starts inside an instruction finds the true boundaries within a few more.
_DECODED_BEFORE_SITE = 512

_CALL = b"\xe8"
_JUMP = b"\xe9"
_LEA = b"\x8d"
_ADDRESSING_BITS = 0xC7  # of the byte after the opcode
_FROM_RIP = 0x05
_MOVABS = 0xB8  # its low three bits choose the register
_REGISTER_BITS = 3
_BND_PREFIX = b"\xf2"
_ENDBR64 = b"\xf3\x0f\x1e\xfa"
_INDIRECT_JUMP_OPCODE_SIZE = 2
_SHORT_JUMP_OPCODE = re.compile(rb"[\xeb\x70-\x7f]")
_SHORT_JUMP_SIZE = 2
_SHORT_JUMP_REACH = 128

# How the disassembler writes what it finds.
_UNDECODED = ".byte"
_RIP_RELATIVE = re.compile(r"\[rip(?: ([+-]) (\w+))?\]")
_NUMBER = re.compile(r"-?\b(?:0x[0-9a-f]+|\d)\b")
_TAKES_ADDRESS = ("mov", "movabs", "push", "cmp", "lea", "call", "jmp")


class X86Reader:
    def __init__(self, symbols: AddressMap, *, fixed_addresses: bool, got: int | None) -> None:
        self._symbols = symbols
        self._fixed_addresses = fixed_addresses
        self._got = got
        self._disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._disassembler.skipdata = True

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        yield from self._long_operands(region, targets)
        for target in sorted(filter(region.holds, targets)):
            yield from _short_jumps(region, target)

    def _long_operands(self, region: Region, targets: Set[int]) -> Iterator[Hit]:
        by_address = _by_distance_from(0, targets)
        by_got_distance = {}
        if self._got:
            by_got_distance = _by_distance_from(self._got, targets)
        longest_chunk = min(CHUNK, region.contents.size)
        operand_ends = np.arange(_OPERAND_SIZE, longest_chunk + _OPERAND_SIZE, dtype=np.uint32)
        for offset, chunk in region.contents.chunks(overlap=_OPERAND_SIZE - 1):
            if len(chunk) < _OPERAND_SIZE:
                continue
            base = region.address + offset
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
        start = self._decoding_start(region, hit.site)
        code = region.read(start, hit.site + _LONGEST_INSTRUCTION)
        last_undecoded = None
        for address, size, mnemonic, operands in self._disassembler.disasm_lite(code, start):
            if mnemonic == _UNDECODED:
                last_undecoded = address
            end = address + size
            if end <= hit.site:
                continue
            without_prefixes = mnemonic.split()[-1]
            if hit.target in self._addresses_in(without_prefixes, operands, end):
                return Confirmation.YES
            break
        if last_undecoded is None or hit.site - last_undecoded >= 2 * _LONGEST_INSTRUCTION:
            return Confirmation.NO
        # After bytes that it does not know, the disassembler may have misread a real reference.
        if _ends_in_referring_opcode(code[: hit.site - start]):
            return Confirmation.MAYBE
        return Confirmation.NO

    def _decoding_start(self, region: Region, site: int) -> int:
        start = max(region.address, site - _DECODED_BEFORE_SITE)
        function = self._symbols.extent(site)
        if function:
            return max(start, function.start)
        return start

    def _addresses_in(self, mnemonic: str, operands: str, end: int) -> list[int]:
        """The addresses that an instruction names. `end` is where the next one starts."""
        addresses = []
        for sign, distance in _RIP_RELATIVE.findall(operands):
            addresses.append(end + int(sign + (distance or "0"), 0))
        other_operands = _RIP_RELATIVE.sub("[]", operands)
        numbers = [int(number, 0) for number in _NUMBER.findall(other_operands)]
        is_direct_branch = mnemonic.startswith(("j", "call")) and "[" not in operands
        if is_direct_branch or (self._fixed_addresses and mnemonic in _TAKES_ADDRESS):
            addresses += numbers
        elif mnemonic == "movabs" and self._got:
            addresses += [(self._got + number) & _LOW_64_BITS for number in numbers]
        return addresses

    def stub_entry(self, region: Region, site: int) -> int | None:
        """A stub is a jump through the GOT, perhaps after a BND prefix and an ENDBR64."""
        entry = site - _INDIRECT_JUMP_OPCODE_SIZE
        for prefix in (_BND_PREFIX, _ENDBR64):
            if region.has_before(entry, prefix):
                entry -= len(prefix)
        return entry


def _by_distance_from(origin: int, targets: Set[int]) -> dict[int, int]:
    """Each target, by the low 32 bits of its distance from the origin."""
    return {(target - origin) & _LOW_32_BITS: target for target in targets}


def _hits(base: int, values: NDArray[np.integer], targets: Mapping[int, int]) -> Iterator[Hit]:
    for position in positions_in(values, targets):
        yield Hit(site=base + int(position), target=targets[int(values[position])])


def _movabs_hits(base: int, chunk: bytes, by_got_distance: Mapping[int, int]) -> Iterator[Hit]:
    """The large code model loads an address as its distance from the GOT."""
    operands = at_every_byte(chunk, "<u4")
    opcodes = np.frombuffer(chunk, np.uint8)[: len(operands) - 1]
    after_movabs = np.flatnonzero(opcodes >> _REGISTER_BITS == _MOVABS >> _REGISTER_BITS) + 1
    for position in after_movabs[positions_in(operands[after_movabs], by_got_distance)]:
        yield Hit(site=base + int(position), target=by_got_distance[int(operands[position])])


def _short_jumps(region: Region, target: int) -> Iterator[Hit]:
    """Jumps with a one-byte distance, which must lie near their target."""
    start = max(region.address, target - _SHORT_JUMP_REACH - _SHORT_JUMP_SIZE)
    code = region.read(start, target + _SHORT_JUMP_REACH)
    for opcode in _SHORT_JUMP_OPCODE.finditer(code, 0, len(code) - 1):
        distance = int.from_bytes(code[opcode.end() : opcode.end() + 1], signed=True)
        if start + opcode.start() + _SHORT_JUMP_SIZE + distance == target:
            yield Hit(site=start + opcode.end(), target=target)


def _ends_in_referring_opcode(code: bytes) -> bool:
    """Whether an operand after these bytes would belong to a CALL, a JMP or an LEA."""
    before_register_byte = code[:-1]
    return code.endswith((_CALL, _JUMP)) or before_register_byte.endswith(_LEA)


def address_loads(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the result of what looks like an LEA from the instruction pointer."""
    operands = at_every_byte(code, "<i4")
    data = np.frombuffer(code, np.uint8)
    leas = np.flatnonzero(data[: max(0, len(operands) - 2)] == _LEA[0])
    sites = leas[data[leas + 1] & _ADDRESSING_BITS == _FROM_RIP] + 2
    return base + sites, base + sites + _OPERAND_SIZE + operands[sites]


def branches(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The site and the destination of what looks like a CALL or a long JMP."""
    operands = at_every_byte(code, "<i4")
    opcodes = np.frombuffer(code, np.uint8)[: max(0, len(operands) - 1)]
    sites = np.flatnonzero((opcodes == _CALL[0]) | (opcodes == _JUMP[0])) + 1
    return base + sites, base + sites + _OPERAND_SIZE + operands[sites]
