"""Function names that a file holds as strings, whole or in pieces, and could look up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.code.cuda_runtime import without_suffixes
from binaudit.code.literals import SplitLiteral, split_literals
from binaudit.code.regions import program_regions, string_chunks
from binaudit.elf.facts import Facts, per_file
from binaudit.io.file_slice import strings_holding
from binaudit.names.encoding import encode
from binaudit.patterns import PatternSet

_LOOKUP_FUNCTIONS = ("dlsym", "dlvsym")
_LONGEST_NAME = 1024
_NAME = re.compile(r"\w+")
_ANY_LOOKUP = re.compile(r"dlv?sym$|cuGetProcAddress|cudaGetDriverEntryPoint")
_ANY_TEXT = b""
_WORD = re.compile(rb"\w+")
_WORD_THAT_ENDS_A_STRING = re.compile(rb"(?<!\w)\w++(?=\0)")
_PRINTABLE = range(ord(" "), ord("~") + 1)


@dataclass(frozen=True, kw_only=True)
class NameString:
    name: str
    address: int
    # False for part of a longer string. Code may still point to it, since the linker stores
    # "cuInit" as the tail of "cannot find cuInit".
    is_whole: bool


@per_file
def looks_up_names(facts: Facts) -> bool:
    return any(symbol.name in _LOOKUP_FUNCTIONS for symbol in facts.imports)


class NameStringSearch:
    def __init__(self, facts: Facts, wanted: PatternSet) -> None:
        self._facts = facts
        self._wanted = wanted
        # Every matching name holds one of these. With none, every string must be tried.
        self._fragments = {encode(fragment) for fragment in wanted.fragments or ()}
        # A name may end after one of these, even if another pattern has no fragment.
        self._known_fragments = {encode(fragment) for fragment in wanted.known_fragments}
        # Rust and Go store strings end to end, with no zero byte between them.
        toolchain = facts.toolchain
        self._unterminated = looks_up_names(facts) and (toolchain.is_go or toolchain.is_rust)

    def find(self) -> Iterator[NameString]:
        for base, chunk in string_chunks(program_regions(self._facts)):
            yield from self._names_in(chunk, base)

    def _names_in(self, chunk: bytes, base: int) -> Iterator[NameString]:
        for word in self._words(chunk):
            for end in self._name_ends(word):
                start = max(word.start(), end - _LONGEST_NAME)
                text = chunk[start:end].decode()
                for skipped in self._wanted.matching_tails(text, without_suffixes(text)):
                    yield NameString(
                        name=text[skipped:],
                        address=base + start + skipped,
                        is_whole=not skipped and _is_whole_string(chunk, start, end),
                    )

    def _words(self, chunk: bytes) -> Iterator[re.Match[bytes]]:
        """The runs of letters and digits that may hold a wanted name."""
        word = _WORD if self._unterminated else _WORD_THAT_ENDS_A_STRING
        if not self._fragments:
            yield from word.finditer(chunk)
            return
        for start, end in strings_holding(chunk, self._fragments):
            yield from word.finditer(chunk, start, end + 1)  # with the zero byte

    def _name_ends(self, word: re.Match[bytes]) -> list[int]:
        """Where a name in the word may end, in order."""
        if not self._unterminated:
            return [word.end()]
        ends = {word.end()}
        for fragment in self._known_fragments:
            for found in re.finditer(re.escape(fragment), word[0]):
                ends.add(word.start() + found.end())
        return sorted(ends)


def _is_whole_string(chunk: bytes, start: int, end: int) -> bool:
    if start > 0 and chunk[start - 1] in _PRINTABLE:
        return False
    return end == len(chunk) or chunk[end] == 0


def split_names(facts: Facts, wanted: PatternSet) -> Iterator[SplitLiteral]:
    """Those that the compiler split into pieces, as it does for a short `std::string`."""
    fragments = {encode(text) for text in wanted.fragments or wanted.known_fragments}
    if wanted.fragments is None and any(_ANY_LOOKUP.match(one.name) for one in facts.imports):
        # To follow every literal is slow, so it is kept for the files that look names up.
        fragments = {_ANY_TEXT}
    if not fragments:
        return
    for literal in split_literals(facts, fragments):
        if _NAME.fullmatch(literal.text) and wanted.matches_name(literal.text):
            yield literal
