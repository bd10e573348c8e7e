"""The libraries that a file may open at run time: those that it declares, and names it holds."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from binaudit.elf.facts import Facts, per_file
from binaudit.model.items import Evidence
from binaudit.model.summary import OpenedLibrary
from binaudit.names.c_libraries import is_loader

_OPENERS = {"dlopen", "dlmopen", "__libc_dlopen_mode", "android_dlopen_ext"}


@dataclass(frozen=True, kw_only=True)
class Opened:
    libraries: tuple[OpenedLibrary, ...]
    gap: Evidence  # why there may be more


@per_file
def opened(facts: Facts) -> Opened:
    libraries, gap = _declared(facts)
    known = {facts.soname, *facts.needed}
    for library in libraries:
        known.update(library.names)
    if _can_open(facts):
        from binaudit.code.library_names import held_names  # it brings numpy and capstone

        for name, source in sorted(held_names(facts).items()):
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
