"""Takes the place of the build out of a library's types, and puts that of another build in."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from binaudit.model.data_types import DataType, Enumeration, ExportTypes, Record, Typedef
from binaudit.names.paths import parents

_PLACE_IN_A_NAME = re.compile(r" at [^()]*:\d+:\d+(?=\))")  # Clang's `(lambda at /a/b.cc:1:2)`


def without_build_paths(types: ExportTypes) -> ExportTypes:
    short = _short_paths(types)
    types = _with_files(types, short.__getitem__)
    return replace(types, table=list(map(_without_place, types.table)), directories=frozenset())


def placed_like(stored: ExportTypes, new: ExportTypes) -> ExportTypes:
    """A pattern such as `src/api.h` may name a directory that a snapshot has left out."""
    prefixes = {short: file.removesuffix(short) for file, short in _short_paths(new).items()}
    counts = Counter(filter(None, prefixes.values()))
    usual = max(counts, key=counts.__getitem__, default="")

    def whole(file: str) -> str:
        return prefixes.get(file, usual) + file if file and not file.startswith("/") else file

    return _with_files(stored, whole)


def _short_paths(types: ExportTypes) -> dict[str, str]:
    """Each file's path from the last directory that it shares with a source file or the build."""
    shared = {above for one in types.directories for above in (one, *parents(one))}
    shared -= {"", "/usr"}  # the system's headers keep their paths
    files = {one.file for one in types.table if isinstance(one, Record | Enumeration)}
    short = {}
    for file in sorted(files.union(types.defined_in.values())):
        top = max(shared.intersection(parents(file)), key=len, default=None)
        short[file] = file.removeprefix(f"{top}/") if top else file
    return short


def _with_files(types: ExportTypes, change: Callable[[str], str]) -> ExportTypes:
    table = [
        replace(one, file=change(one.file)) if isinstance(one, Record | Enumeration) else one
        for one in types.table
    ]
    defined_in = {key: change(file) for key, file in types.defined_in.items()}
    return replace(types, table=table, defined_in=defined_in)


def _without_place(one: DataType) -> DataType:
    if isinstance(one, Record | Enumeration | Typedef):
        return replace(one, name=_PLACE_IN_A_NAME.sub("", one.name))
    return one
