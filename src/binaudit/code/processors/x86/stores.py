"""x86-64 stores a literal from immediates of up to 8 bytes, and from vectors in read-only data."""

import re
from collections.abc import Iterator

from binaudit.code.processors.instructions import LONGEST_INSTRUCTION, X86_64
from binaudit.code.processors.pieces import WantedPieces
from binaudit.code.processors.state import MemoryPlace, State, little_endian
from binaudit.code.processors.x86.encodings import text_immediates, vector_loads
from binaudit.code.processors.x86.operands import MEMORY, REGISTERS, displacement
from binaudit.code.regions import Region

_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32, "zmmword": 64}
_NUMBER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
_MOVE = re.compile(r"mov|movabs|movzx|v?mov(q|d|[au]p[sd]|dq[au]\d*)")
_JOINS = ("punpcklqdq", "movlhps", "movhps", "pinsrq")
_READS_ONLY = ("cmp", "test", "push")
_CALLER_SAVED = (
    *("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"),
    *(f"xmm{number}" for number in range(32)),
)


def literal_sites(region: Region, wanted: WantedPieces) -> Iterator[int]:
    """Addresses inside the instructions that may hold the start of a fragment."""
    for base, chunk in region.chunks(overlap=LONGEST_INSTRUCTION):
        code = chunk + bytes(LONGEST_INSTRUCTION)
        sites = [site for site, piece in text_immediates(code, base) if wanted.has(piece)]
        sites += [site for site, vector in vector_loads(code, base) if wanted.has_vector_at(vector)]
        yield from sorted(sites)


def follow(state: State, code: bytes, base: int) -> None:
    """Decoding may begin inside an instruction, but falls into step within a few."""
    for address, size, mnemonic, operands in X86_64.decode(code, base):
        _step(state, mnemonic, operands.split(", "), after=address + size)


def _step(state: State, mnemonic: str, operands: list[str], *, after: int) -> None:
    if mnemonic.endswith(("call", "ret", "jmp")):
        state.leave(() if mnemonic.endswith("jmp") else _CALLER_SAVED)
        return
    target = operands[0]
    register, size = REGISTERS.get(target, ("", 0))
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
    if target in REGISTERS:
        register, size = REGISTERS[target]
        if size == 8 and source in REGISTERS:
            state.copy(register, REGISTERS[source][0])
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
    if operand in REGISTERS:
        data = state.value(REGISTERS[operand][0])
    elif (memory := MEMORY.fullmatch(operand)) and memory["base"] == "rip":
        data = state.constant(after + displacement(memory), _SIZES.get(memory["size"], 0))
    return data[:size].ljust(size, b"\0") if data else None


def _place(state: State, operand: str, *, after: int | None = None) -> MemoryPlace | None:
    memory = MEMORY.fullmatch(operand)
    if memory is None:
        return None
    if memory["base"] != "rip":
        return state.pointer(memory["base"], displacement(memory))
    if after is None:
        return None
    return state.pointer("rip", after + displacement(memory))
