"""Takes the place of the build out of a library's types."""

import re
from dataclasses import replace

from binaudit.model.data_types import DataType, Enumeration, ExportTypes, Record, Typedef
from binaudit.names.paths import parents

_PLACE_IN_A_NAME = re.compile(r" at [^()]*:\d+:\d+(?=\))")  # Clang's `(lambda at /a/b.cc:1:2)`


def without_build_paths(types: ExportTypes) -> ExportTypes:
    short = _short_paths(types)
    table = [
        replace(one, file=short[one.file]) if isinstance(one, Record | Enumeration) else one
        for one in map(_without_place, types.table)
    ]
    defined_in = {key: short[file] for key, file in types.defined_in.items()}
    return replace(types, table=table, defined_in=defined_in, directories=frozenset())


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


def _without_place(one: DataType) -> DataType:
    if isinstance(one, Record | Enumeration | Typedef):
        return replace(one, name=_PLACE_IN_A_NAME.sub("", one.name))
    return one
