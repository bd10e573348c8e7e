"""The names of libraries that a file holds: as strings, or in pieces that its code joins."""

import re
from collections.abc import Iterator

from binaudit.code.calls.references import ReferenceSearch
from binaudit.code.literals import split_literals
from binaudit.code.processors.readers import PROCESSORS
from binaudit.code.processors.state import VECTOR
from binaudit.code.regions import program_regions, string_chunks
from binaudit.elf.facts import Facts
from binaudit.io.file_slice import strings_holding

_LONGEST_NAME = 512
# A version may be left to be filled in, as in `libz.so.%d`, `libz.so.{}` and `libz.so.`.
_NAME = re.compile(r"(?:[\w$.{}+@-]*/)*\w[\w.+-]*\.so(?:\.\d+)*(?:\.|(?:\.?(?:%\w+|\{\w*\}))+)?")
_TAIL_START = re.compile(r"(?=lib)|(?<= )(?=\S)")
_PRINTABLE_END = re.compile(rb"(?<![ -~])[ -~]+\Z")
_NAME_AMONG_OTHERS = re.compile(rb"lib[A-Za-z](?:(?!lib[A-Za-z])[\w.+-]){0,64}?\.so(?:\.\d+)*")


def held_names(facts: Facts) -> dict[str, str]:
    """Each name, and how the file holds it."""
    split = set()
    vectors: set[int] = set()
    for literal in split_literals(facts, {b"lib", b".so"}):
        if _NAME.fullmatch(literal.text):
            split.add(literal.text)
            vectors.update(literal.vectors)
    held = dict.fromkeys(split, "the code puts the name together from pieces")

    tails = {}
    for address, text in _strings(facts):
        if _is_made_of_pieces(text, address, names=split, vectors=vectors):
            continue
        if _NAME.fullmatch(text):
            held[text] = "the file holds the name as a string"
        # The linker stores "libz.so" as the end of "cannot load libz.so".
        for start in _TAIL_START.finditer(text, 1):
            tail = text[start.start() :]
            if _NAME.fullmatch(tail):
                tails[address + start.start()] = tail
    for address in _in_use(facts, set(tails)):
        held.setdefault(tails[address], "the name is the end of a longer string")
    return held


def _is_made_of_pieces(text: str, address: int, *, names: set[str], vectors: set[int]) -> bool:
    """The vectors from which code builds names lie end to end, and can look like a string."""
    for start in range(0, len(text), VECTOR):
        piece = text[start : start + VECTOR]
        if address + start not in vectors or not any(piece in name for name in names):
            return False
    return True


def _strings(facts: Facts) -> Iterator[tuple[int, str]]:
    """Each string that holds `.so`, with its address."""
    # Rust and Go store strings end to end, with no zero byte between them.
    unterminated = facts.toolchain.is_go or facts.toolchain.is_rust
    for base, chunk in string_chunks(program_regions(facts)):
        for start, end in strings_holding(chunk, {b".so"}):
            if unterminated:
                for name in _NAME_AMONG_OTHERS.finditer(chunk, start, end):
                    yield base + name.start(), name[0].decode()
            ending = chunk[max(start, end - _LONGEST_NAME) : end]
            if text := _PRINTABLE_END.search(ending):
                yield base + end - len(text[0]), text[0].decode()


def _in_use(facts: Facts, addresses: set[int]) -> set[int]:
    """Those that code or data refers to. Where code cannot be read, any may be."""
    if not addresses or facts.machine not in PROCESSORS:
        return addresses
    search = ReferenceSearch(facts)
    return {found.target for found in search.find(addresses, {}) if found.in_code or found.certain}
