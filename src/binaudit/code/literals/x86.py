"""x86-64 stores a literal from immediates of up to 8 bytes, and from vectors in read-only data."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache

import capstone
import numpy as np

from binaudit.code.literals.state import Pointer, State, constant_at, little_endian
from binaudit.code.regions import Region

_BEFORE = 256
_AFTER = 512
_LONGEST_INSTRUCTION = 15
_VECTOR_LOADS = (0x6F, 0x28, 0x10)  # the last opcode byte of movdqa, movaps and movups
_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32, "zmmword": 64}
_MEMORY = re.compile(r"(?:(\w+) ptr )?\[(\w+)(?: ([+-]) (0x[0-9a-f]+|\d+))?\]")
_NUMBER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
_PIECE = re.compile(rb"[ -~]{3,}\0*")
_MOVE = re.compile(r"mov|movabs|movzx|v?mov(q|d|[au]p[sd]|dq[au]\d*)")
_JOINS = ("punpcklqdq", "movlhps", "movhps", "pinsrq")
_READS_ONLY = ("cmp", "test", "push")
_CALLER_SAVED = (
    *("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"),
    *(f"xmm{number}" for number in range(32)),
)


class X86Reader:
    def __init__(self, regions: Sequence[Region], fragments: Set[bytes]) -> None:
        self._regions = regions
        self._fragments = fragments
        self._disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._disassembler.skipdata = True
        self._is_wanted_vector = lru_cache(maxsize=1 << 16)(self._vector_is_wanted)

    def sites(self, region: Region) -> Iterator[int]:
        """Addresses inside the instructions that may hold the start of a fragment."""
        for offset, chunk in region.contents.chunks(overlap=_LONGEST_INSTRUCTION):
            base = region.address + offset
            padded = chunk + bytes(_LONGEST_INSTRUCTION)
            found = [*self._immediates(padded), *self._vectors(padded, base)]
            yield from (base + place for place in sorted(found))

    def _immediates(self, chunk: bytes) -> Iterator[int]:
        code = np.frombuffer(chunk, np.uint8)
        is_text = (code >= ord(" ")) & (code <= ord("~"))
        starts_text = is_text[:-2] & is_text[1:-1] & is_text[2:]
        is_movabs = (code[:-4] & 0xFE == 0x48) & (code[1:-3] & 0xF8 == 0xB8)
        for place in np.flatnonzero(is_movabs & starts_text[2:]).tolist():
            if self._is_wanted(chunk[place + 2 : place + 10]):
                yield place
        # mov dword ptr [memory], whose operand takes 1, 2, 3, 5 or 6 bytes before the immediate.
        stores = np.flatnonzero(code[:-_LONGEST_INSTRUCTION] == 0xC7)
        stores = stores[code[stores + 1] & 0x38 == 0]
        operand = code[stores + 1]
        starts = stores + 2 + (operand & 7 == 4) + np.array([0, 1, 4, 0])[operand >> 6]
        for start in starts[starts_text[starts]].tolist():
            if self._is_wanted(chunk[start : start + 4]):
                yield start

    def _vectors(self, chunk: bytes, base: int) -> Iterator[int]:
        code = np.frombuffer(chunk, np.uint8)
        places = np.flatnonzero(code[1:-_LONGEST_INSTRUCTION] & 0xC7 == 0x05)  # relative to rip
        places = places[np.isin(code[places], _VECTOR_LOADS)]
        distances = code[places[:, None] + np.arange(2, 6)].view("<i4").ravel()
        for place, distance in zip(places.tolist(), distances.tolist(), strict=True):
            if self._is_wanted_vector(base + place + 6 + distance):
                yield place

    def _vector_is_wanted(self, address: int) -> bool:
        return self._is_wanted(constant_at(self._regions, address, 16) or b"")

    def _is_wanted(self, piece: bytes) -> bool:
        """Whether it is text in which a fragment starts, or which lies inside one."""
        if not _PIECE.fullmatch(piece):
            return False
        for fragment in self._fragments:
            if fragment in piece or piece.rstrip(b"\0") in fragment:
                return True
            if any(piece.endswith(fragment[:size]) for size in range(1, len(fragment))):
                return True
        return False

    def follow(self, region: Region, *, first: int, last: int) -> State:
        """Decoding may begin inside an instruction, but falls into step within a few."""
        start = max(region.address, first - _BEFORE)
        code = region.read(start, last + _AFTER)
        state = State(self._regions)
        for address, size, mnemonic, operands in self._disassembler.disasm_lite(code, start):
            _step(state, mnemonic, operands.split(", "), after=address + size)
        state.leave()
        return state


def _step(state: State, mnemonic: str, operands: list[str], *, after: int) -> None:
    if mnemonic.endswith(("call", "ret", "jmp")):
        state.leave(() if mnemonic.endswith("jmp") else _CALLER_SAVED)
        return
    target = operands[0]
    register, size = _registers().get(target, ("", 0))
    if _MOVE.fullmatch(mnemonic):
        _move(state, target, operands[-1], after=after)
    elif not register or mnemonic in _READS_ONLY:
        return
    elif mnemonic == "lea":
        state.set(register, _place(state, operands[1]))
    elif mnemonic in ("add", "sub") and _NUMBER.fullmatch(operands[1]):
        sign = 1 if mnemonic == "add" else -1
        state.set(register, state.pointer(register, sign * int(operands[1], 0)))
    elif "xor" in mnemonic and operands[-1] == operands[-2]:
        state.set(register, bytes(size))
    elif mnemonic.removeprefix("v") in _JOINS:
        halves = operands[:-1] if mnemonic.endswith("pinsrq") else operands
        low, high = (_read(state, half, 8, after=after) for half in halves[-2:])
        state.set(register, low + high if low and high else None)
    else:
        state.set(register, None)


def _move(state: State, target: str, source: str, *, after: int) -> None:
    registers = _registers()
    if target in registers:
        register, size = registers[target]
        if size == 8 and source in registers:
            state.copy(register, registers[source][0])
        else:
            state.set(register, _read(state, source, size, after=after))
        return
    size = _SIZES.get(target.partition(" ")[0], 0)
    data = _read(state, source, size, after=after)
    if data and (place := _place(state, target, after=after)):
        state.store(place, data)


def _read(state: State, operand: str, size: int, *, after: int) -> bytes | None:
    if _NUMBER.fullmatch(operand):
        return little_endian(int(operand, 0), size)
    data = None
    if operand in _registers():
        data = state.value(_registers()[operand][0])
    elif (memory := _MEMORY.fullmatch(operand)) and memory[2] == "rip":
        data = state.constant(after + _displacement(memory), _SIZES.get(memory[1], 0))
    return data[:size].ljust(size, b"\0") if data else None


def _place(state: State, operand: str, *, after: int | None = None) -> Pointer | None:
    memory = _MEMORY.fullmatch(operand)
    if memory is None:
        return None
    if memory[2] != "rip":
        return state.pointer(memory[2], _displacement(memory))
    if after is None:
        return None
    return state.pointer("rip", after + _displacement(memory))


def _displacement(memory: re.Match[str]) -> int:
    return int(memory[3] + memory[4], 0) if memory[3] else 0


@cache
def _registers() -> dict[str, tuple[str, int]]:
    """For each name, the register that it is part of, and its size."""
    families = [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"]
    families += [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp", "sp")]
    families += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)]
    names = {}
    for family in families:
        for name, size in zip(family, (8, 4, 2, 1), strict=True):
            names[name] = (family[0], size)
    for number in range(32):
        for letter, size in (("x", 16), ("y", 32), ("z", 64)):
            names[f"{letter}mm{number}"] = (f"xmm{number}", size)
    return names
