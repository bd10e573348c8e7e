"""The bytes of x86-64 instructions.

Instructions vary in length, so a scan tries every byte, and some of what it finds is none.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from binaudit.code.arrays import Numbers, Positions, at_every_byte
from binaudit.code.processors.hits import Hit
from binaudit.code.processors.instructions import LONGEST_INSTRUCTION
from binaudit.code.regions import Region

OPERAND_SIZE = 4
# The relocations R_X86_64_PC32, PLT32, GOTPCREL, GOTPCRELX and REX_GOTPCRELX.
END_RELATIVE_SIZES = dict.fromkeys((2, 4, 9, 41, 42), OPERAND_SIZE)

_CALL = b"\xe8"
_JUMP = b"\xe9"
_LEA = b"\x8d"
_VECTOR_LOADS = b"\x6f\x28\x10"  # the last opcode byte of movdqa, movaps and movups
_STORE_IMMEDIATE = 0xC7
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


def branches(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The operand's site, and the destination, of each CALL and long JMP."""
    opcodes = np.frombuffer(code, np.uint8)[:-OPERAND_SIZE]
    places = np.flatnonzero((opcodes == _CALL[0]) | (opcodes == _JUMP[0])) + 1
    return _relative_operands(code, base, places)


def address_loads(code: bytes, base: int) -> tuple[Numbers, Numbers]:
    """The operand's site, and the result, of each LEA from the instruction pointer."""
    return _from_rip(code, base, _LEA)


def vector_loads(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    """The opcode's site, and the address that is read."""
    sites, vectors = _from_rip(code, base, _VECTOR_LOADS)
    return zip((sites - 2).tolist(), vectors.tolist(), strict=True)


def _from_rip(code: bytes, base: int, opcodes: Sequence[int]) -> tuple[Numbers, Numbers]:
    data = np.frombuffer(code, np.uint8)
    places = np.flatnonzero(data[1:-OPERAND_SIZE] & _ADDRESSING_BITS == _FROM_RIP)
    return _relative_operands(code, base, places[np.isin(data[places], list(opcodes))] + 2)


def _relative_operands(code: bytes, base: int, places: Positions) -> tuple[Numbers, Numbers]:
    """Such an operand counts from its own end."""
    return base + places, base + places + OPERAND_SIZE + at_every_byte(code, "<i4")[places]


def movabs_operands(code: bytes) -> Positions:
    opcodes = np.frombuffer(code, np.uint8)[:-OPERAND_SIZE]
    return np.flatnonzero(opcodes >> _REGISTER_BITS == _MOVABS >> _REGISTER_BITS) + 1


def text_immediates(code: bytes, base: int) -> Iterator[tuple[int, bytes]]:
    """A site in each MOV whose immediate starts like text, and that immediate."""
    data = np.frombuffer(code, np.uint8)
    is_text = (data >= ord(" ")) & (data <= ord("~"))
    starts_text = is_text[:-2] & is_text[1:-1] & is_text[2:]
    places = movabs_operands(code)
    places = places[starts_text[places] & (places >= 2)]
    for place in places[data[places - 2] & 0xFE == 0x48].tolist():  # the prefix for 64 bits
        yield base + place - 2, code[place : place + 8]
    # mov dword ptr [memory], whose operand takes 1, 2, 3, 5 or 6 bytes before the immediate.
    stores = np.flatnonzero(data[:-LONGEST_INSTRUCTION] == _STORE_IMMEDIATE)
    stores = stores[data[stores + 1] & 0x38 == 0]
    operand = data[stores + 1]
    places = stores + 2 + (operand & 7 == 4) + np.array([0, 1, 4, 0])[operand >> 6]
    for place in places[starts_text[places]].tolist():
        yield base + place, code[place : place + 4]


def short_jumps(region: Region, target: int) -> Iterator[Hit]:
    """Jumps with a one-byte distance, which must lie near their target."""
    start = max(region.address, target - _SHORT_JUMP_REACH - _SHORT_JUMP_SIZE)
    code = region.read(start, target + _SHORT_JUMP_REACH)
    for opcode in _SHORT_JUMP_OPCODE.finditer(code, 0, len(code) - 1):
        distance = int.from_bytes(code[opcode.end() : opcode.end() + 1], signed=True)
        if start + opcode.start() + _SHORT_JUMP_SIZE + distance == target:
            yield Hit(site=start + opcode.end(), target=target)


def ends_in_referring_opcode(code: bytes) -> bool:
    """Whether an operand after these bytes would belong to a CALL, a JMP or an LEA."""
    before_register_byte = code[:-1]
    return code.endswith((_CALL, _JUMP)) or before_register_byte.endswith(_LEA)


def stub_entry(region: Region, site: int) -> int | None:
    """A stub is a jump through the GOT, perhaps after a BND prefix and an ENDBR64."""
    entry = site - _INDIRECT_JUMP_OPCODE_SIZE
    for prefix in (_BND_PREFIX, _ENDBR64):
        if region.has_before(entry, prefix):
            entry -= len(prefix)
    return entry
