"""The operands of x86-64 instructions, as the disassembler writes them."""

import re

MEMORY = re.compile(
    r"(?:(?P<size>\w+) ptr )?\[(?P<base>\w+)(?: (?P<sign>[+-]) (?P<distance>0x[0-9a-f]+|\d+))?\]"
)


def displacement(memory: re.Match[str]) -> int:
    return int(memory["sign"] + memory["distance"], 0) if memory["sign"] else 0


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


REGISTERS = _registers()
