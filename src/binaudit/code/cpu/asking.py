"""Whether a file has any means to ask which processor it runs on."""

import re

from binaudit.code.cpu.program import Program
from binaudit.code.regions import program_regions, string_chunks
from binaudit.elf.tables.relocations import INDIRECT
from binaudit.names.cpu_levels import names_a_level

_RUNTIME = re.compile(r"lib(?:c|m|dl|rt|pthread|gcc_s|stdc\+\+|gomp|python[\d.]+)\b|ld-")
_ASKING_IMPORT = re.compile(
    r"(?i)cpu|auxv|hwcap|_rtld_global|\Adl(?:open|v?sym)\Z|sig(?:set|long)jmp|\Agetenv\Z"
)
_ASKING_TEXT = re.compile(rb"/proc/cpuinfo|_(?:avx|sve|lse)")  # or a name that a caller chooses
_MOST_CANDIDATES = 64  # two bytes occur by chance, and each such place must be decoded


def may_test_processor(program: Program) -> bool:
    """The cheapest signs first."""
    facts = program.facts
    if not all(map(_RUNTIME.match, facts.summary.needed)):
        return True
    if any(_ASKING_IMPORT.search(symbol.name) for symbol in facts.imports):
        return True
    if any(symbol.type == "ifunc" for symbol in facts.exports()):
        return True
    if any(row.type == INDIRECT[facts.machine] for row in program.relocations.values()):
        return True
    if any(_ASKING_TEXT.search(chunk) for _, chunk in string_chunks(program_regions(facts))):
        return True
    return any(names_a_level(symbol.name) for symbol in facts.exports()) or _asks_in_code(program)


def _asks_in_code(program: Program) -> bool:
    places = []
    for region in program.code:
        for address, chunk in region.chunks(overlap=4):
            places += [address + one.start() for one in program.dialect.asking.finditer(chunk)]
    if len(places) > _MOST_CANDIDATES:
        return True
    return any(_may_start_instruction(place, program) for place in places)


def _may_start_instruction(address: int, program: Program) -> bool:
    function = program.functions.holding(address)
    if function is None:
        return True
    start = function.start
    while start < address and (step := program.step_at(start)):
        start = step.end
    return start <= address
