"""References in x86-64 code. Every byte is tried as an operand, and the disassembler confirms the hits."""

import re
from collections.abc import Iterator, Set

import capstone
import numpy as np

from binaudit.elf.calls.addresses import AddressMap, Region, positions_in
from binaudit.io.file_slice import CHUNK

_RUN_UP = 512  # x86 decoding falls into step within a few instructions
_LONGEST_INSTRUCTION = 15
_SHORT_JUMP = re.compile(rb"[\xeb\x70-\x7f]")
_RIP_RELATIVE = re.compile(r"\[rip(?: ([+-]) (\w+))?\]")
_NUMBER = re.compile(r"-?\b(?:0x[0-9a-f]+|\d)\b")
_TAKES_ADDRESS = ("mov", "movabs", "push", "cmp", "lea", "call", "jmp")
_ENDBR64 = b"\xf3\x0f\x1e\xfa"
_MASK = 0xFFFFFFFF


class X86Code:
    def __init__(self, symbols: AddressMap, *, fixed_addresses: bool, got: int | None) -> None:
        self._symbols = symbols
        self._fixed = fixed_addresses
        self._got = got
        self._disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._disassembler.skipdata = True

    def candidates(self, region: Region, targets: Set[int]) -> Iterator[tuple[int, int]]:
        """Each place that may refer to a target, and that target."""
        relative = {target & _MASK: target for target in targets}
        # The large code model loads an address as its distance from the GOT.
        from_got = {(target - self._got) & _MASK: target for target in targets} if self._got else {}
        steps = np.arange(4, min(CHUNK, region.window.size) + 4, dtype=np.uint32)
        for offset, chunk in region.window.chunks(overlap=3):
            if len(chunk) < 4:
                continue
            base = region.address + offset
            operands = np.ndarray((len(chunk) - 3,), "<u4", chunk, strides=(1,))
            reached = operands + steps[: len(operands)] + np.uint32(base & _MASK)
            yield from (
                (base + int(at), relative[int(reached[at])])
                for at in positions_in(reached, relative)
            )
            if self._fixed:
                yield from (
                    (base + int(at), relative[int(operands[at])])
                    for at in positions_in(operands, relative)
                )
            elif from_got:
                opcodes = np.frombuffer(chunk, np.uint8)[: len(operands) - 1]
                after_movabs = np.flatnonzero(opcodes >> 3 == 0xB8 >> 3) + 1
                for at in after_movabs[positions_in(operands[after_movabs], from_got)]:
                    yield base + int(at), from_got[int(operands[at])]
        for target in sorted(filter(region.holds, targets)):
            start = max(region.address, target - 130)
            near = region.read(start, target + 128)
            for jump in _SHORT_JUMP.finditer(near, 0, len(near) - 1):
                if (
                    start + jump.end() + 1 + int.from_bytes(near[jump.end() :][:1], signed=True)
                    == target
                ):
                    yield start + jump.end(), target

    def confirm(self, region: Region, site: int, target: int) -> bool | None:
        """Whether the instruction at `site` refers to the target; None if the code cannot be decoded."""
        function = self._symbols.extent(site)
        start = max(function.start if function else region.address, region.address, site - _RUN_UP)
        undecoded = None
        code = region.read(start, site + _LONGEST_INSTRUCTION)
        for address, size, mnemonic, operands in self._disassembler.disasm_lite(code, start):
            if mnemonic == ".byte":
                undecoded = address
            if address + size > site:
                if target in self._mentioned(address + size, mnemonic.split()[-1], operands):
                    return True
                break
        # Bytes that the disassembler does not know may have put it out of step just before a real call.
        out_of_step = undecoded is not None and site - undecoded < 2 * _LONGEST_INSTRUCTION
        before = code[max(0, site - start - 3) : site - start]
        return (
            None
            if out_of_step and (before[-1:] in (b"\xe8", b"\xe9") or before[1:2] == b"\x8d")
            else False
        )

    def _mentioned(self, end: int, mnemonic: str, operands: str) -> list[int]:
        found = [
            end + int(sign + (size or "0"), 0) for sign, size in _RIP_RELATIVE.findall(operands)
        ]
        numbers = [int(number, 0) for number in _NUMBER.findall(_RIP_RELATIVE.sub("[]", operands))]
        direct_branch = mnemonic.startswith(("j", "call")) and "[" not in operands
        if direct_branch or (self._fixed and mnemonic in _TAKES_ADDRESS):
            found += numbers
        elif mnemonic == "movabs" and self._got:
            found += [(self._got + number) & (1 << 64) - 1 for number in numbers]
        return found

    def stub_entries(self, region: Region, site: int) -> list[int]:
        """Where callers enter the PLT stub whose jump through the GOT has its operand at `site`."""
        entry = site - 2
        for prefix in (b"\xf2", _ENDBR64):
            if (
                entry - len(prefix) >= region.address
                and region.read(entry - len(prefix), entry) == prefix
            ):
                entry -= len(prefix)
        return [entry]
