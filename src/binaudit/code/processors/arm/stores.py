"""AArch64 builds a literal two bytes at a time with mov and movk, or loads parts of it."""

import re
from collections.abc import Iterator

from binaudit.code.arrays import positions_in
from binaudit.code.processors.arm.encodings import wide_moves, words_of
from binaudit.code.processors.instructions import AARCH64
from binaudit.code.processors.pieces import WantedPieces
from binaudit.code.processors.state import State, little_endian
from binaudit.code.regions import Region

_SIZES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16, "v": 16}
_REGISTER = re.compile(r"([bhwsxdqv])(\d+|zr)|sp")
_ACCESS = re.compile(r"(.+), \[(\w+)(?:, #(-?\w+))?\](!)?(?:, #(-?\w+))?")
_LOAD_OR_STORE = re.compile(r"(ld|st)(?:u?r([bh])?|p)")
_READS_ONLY = ("cmp", "cmn", "tst", "cb", "tb", "ccm", "st")
_CALLER_SAVED = (*(f"x{n}" for n in range(19)), *(f"v{n}" for n in range(32)))


def literal_sites(region: Region, wanted: WantedPieces) -> Iterator[int]:
    """Each MOVZ and MOVK of two bytes that follow each other in a fragment."""
    for base, chunk in region.chunks():
        sites, pairs = wide_moves(words_of(chunk), base)
        yield from sites[positions_in(pairs, wanted.pairs)].tolist()


def follow(state: State, code: bytes, base: int) -> None:
    for _, _, mnemonic, operands in AARCH64.decode(code, base):
        _step(state, mnemonic, operands)


def _step(state: State, mnemonic: str, text: str) -> None:
    if mnemonic in ("b", "br", "bl", "blr", "ret"):
        state.leave(() if mnemonic == "b" else _CALLER_SAVED)
        return
    kind = _LOAD_OR_STORE.fullmatch(mnemonic)
    if kind and (access := _ACCESS.fullmatch(text)):
        _access(state, access, is_store=kind[1] == "st", width=kind[2])
        return
    target, *sources = text.split(", ")
    register, size = _register(target.partition(".")[0])
    if not register or mnemonic.startswith(_READS_ONLY):
        return
    numbers = [int(number, 0) for number in re.findall(r"#(-?(?:0x[0-9a-f]+|\d+))", text)]
    source = _register(sources[0])[0] if sources else ""
    if mnemonic in ("mov", "adrp", "adr") and len(numbers) == 1:
        state.set(register, little_endian(numbers[0], size))
    elif mnemonic == "mov" and source and "." not in target:
        state.copy(register, source)
    elif mnemonic == "movk" and (old := state.value(register)):
        start = numbers[1] // 8 if len(numbers) > 1 else 0
        old = old.ljust(size, b"\0")
        state.set(register, old[:start] + little_endian(numbers[0], 2) + old[start + 2 :])
    elif mnemonic in ("add", "sub") and len(sources) == 2 and numbers:
        _add(state, register, source, numbers[0] if mnemonic == "add" else -numbers[0])
    else:
        state.set(register, None)


def _add(state: State, target: str, source: str, amount: int) -> None:
    if known := state.value(source):
        state.set(target, little_endian(int.from_bytes(known, "little") + amount, 8))
    else:
        state.set(target, state.pointer(source, amount))


def _access(state: State, access: re.Match[str], *, is_store: bool, width: str | None) -> None:
    base = access[2]
    offset = int(access[3] or "0", 0)
    address = state.value(base)
    for name in access[1].split(", "):
        register, size = _register(name)
        size = _SIZES[width] if width else size
        if is_store:
            data = bytes(size) if register == "xzr" else state.value(register)
            if data and address is None:
                state.store(state.pointer(base, offset), data[:size].ljust(size, b"\0"))
        elif address:
            state.set(register, state.constant(int.from_bytes(address, "little") + offset, size))
        else:
            state.set(register, None)
        offset += size
    if access[4] or access[5]:  # the instruction also moves its base
        _add(state, base, base, int(access[5] or access[3] or "0", 0))


def _register(name: str) -> tuple[str, int]:
    """The register that a name is part of, and its size. Empty for any other operand."""
    match = _REGISTER.fullmatch(name)
    if match is None:
        return "", 0
    if name == "sp":
        return name, 8
    bank = "x" if match[1] in "wx" else "v"
    return bank + match[2], _SIZES[match[1]]
