"""The libraries that a file may open at run time: those that it declares, and names it holds."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from binaudit.elf.calls.addresses import AddressMap
from binaudit.elf.calls.references import READABLE_MACHINES, ReferenceSearch
from binaudit.elf.calls.regions import program_regions
from binaudit.elf.facts import Facts
from binaudit.elf.literals import split_literals
from binaudit.elf.literals.state import VECTOR
from binaudit.io.file_slice import strings_holding
from binaudit.model.items import Evidence
from binaudit.model.summary import OpenedLibrary, is_loader

_OPENERS = {"dlopen", "dlmopen", "__libc_dlopen_mode", "android_dlopen_ext"}
_LONGEST_NAME = 512
# A version may be left to be filled in, as in `libz.so.%d`, `libz.so.{}` and `libz.so.`.
_NAME = re.compile(r"(?:[\w$.{}+@-]*/)*\w[\w.+-]*\.so(?:\.\d+)*(?:\.|(?:\.?(?:%\w+|\{\w*\}))+)?")
_TAIL_START = re.compile(r"(?=lib)|(?<= )(?=\S)")
_PRINTABLE_END = re.compile(rb"(?<![ -~])[ -~]+\Z")
_NAME_AMONG_OTHERS = re.compile(rb"lib[A-Za-z](?:(?!lib[A-Za-z])[\w.+-]){0,64}?\.so(?:\.\d+)*")


@dataclass(frozen=True, kw_only=True)
class Opened:
    libraries: tuple[OpenedLibrary, ...]
    gap: Evidence  # why there may be more


def read_opened(facts: Facts) -> Opened:
    libraries, gap = _declared(facts)
    known = {facts.soname, *facts.needed}
    for library in libraries:
        known.update(library.names)
    if _can_open(facts):
        for name, source in sorted(_held_names(facts).items()):
            if name not in known and not is_loader(name.rpartition("/")[2]):
                libraries.append(OpenedLibrary(names=(name,), source=source))
    return Opened(libraries=tuple(libraries), gap=gap)


def _declared(facts: Facts) -> tuple[list[OpenedLibrary], Evidence]:
    libraries = []
    gap: Evidence = () if facts.notes.has_whole_dlopen_notes else ("a note is damaged",)
    for note in facts.notes.dlopen:
        try:
            libraries += [_entry(entry) for entry in json.loads(note.rstrip(b"\0"))]
        except (ValueError, TypeError, KeyError, RecursionError):
            gap = (".note.dlopen is not a JSON list of entries with a list of names in 'soname'",)
    return list(dict.fromkeys(libraries)), gap


def _entry(entry: Mapping[str, object]) -> OpenedLibrary:
    names = entry["soname"]
    if not isinstance(names, list) or not names:
        raise ValueError("no list of names")
    if not all(isinstance(name, str) and name.isprintable() and name for name in names):
        raise ValueError("not a name")
    return OpenedLibrary(names=tuple(names), source="declared in .note.dlopen")


def _can_open(facts: Facts) -> bool:
    is_static = facts.kind == "static-executable"
    if is_static and facts.symbol_gap:
        return True  # nothing shows whether dlopen was linked in
    table = facts.static_symbols if is_static else facts.dynamic_symbols
    return any(symbol.name in _OPENERS for symbol in table.holding(_OPENERS))


def _held_names(facts: Facts) -> dict[str, str]:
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
    for region in program_regions(facts):
        if region.is_only_code:
            continue
        for offset, chunk in region.contents.records():
            base = region.address + offset
            for start, end in strings_holding(chunk, {b".so"}):
                if unterminated:
                    for name in _NAME_AMONG_OTHERS.finditer(chunk, start, end):
                        yield base + name.start(), name[0].decode()
                ending = chunk[max(start, end - _LONGEST_NAME) : end]
                if text := _PRINTABLE_END.search(ending):
                    yield base + end - len(text[0]), text[0].decode()


def _in_use(facts: Facts, addresses: set[int]) -> set[int]:
    """Those that code or data refers to. Where code cannot be read, any may be."""
    if not addresses or facts.machine not in READABLE_MACHINES:
        return addresses
    search = ReferenceSearch(facts, AddressMap(facts))
    return {found.target for found in search.find(addresses, {}) if found.in_code or found.certain}
