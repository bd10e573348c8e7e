"""One library's interface as JSON values, and back. The keys are the fields of its records."""

import json
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from binaudit.dwarf.cycles import cut_cycles
from binaudit.errors import InputError, suggest
from binaudit.model.data_types import DataType, ExportTypes, TypeId
from binaudit.releases.interfaces.incidental import is_plumbing
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.source_paths import without_build_paths
from binaudit.releases.snapshots.type_names import type_names

T = TypeVar("T")
Json = dict[str, Any]

_KINDS = {kind.__name__.lower(): kind for kind in get_args(DataType)}
_BY_SYMBOL = ("exports", "untyped", "constants", "defined_in")
_UNKNOWN_KEY = ("unexpected_keyword", "extra_forbidden")
_OF_TYPES = {one.name for one in fields(ExportTypes)} - {*_BY_SYMBOL, "table", "machine"}


@dataclass(frozen=True, kw_only=True)
class _Described:
    """What the debug information says of one symbol."""

    type: TypeId | None = None
    is_untyped: bool = False
    is_constant: bool = False
    defined_in: str | None = None


def _new_adapter(kind: Any) -> TypeAdapter[Any]:
    """Of a list, since only then does the setting reach records that are not pydantic's."""
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid"))


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(_new_adapter)


def dump(record: object, *, without: tuple[str, ...] = (), name: Any = None) -> Json:
    options: Json = {"exclude": {0: set(without)}, "exclude_defaults": True, "context": name}
    return dict(_adapter(type(record)).dump_python([record], **options)[0])


def load(kind: type[T], value: object, place: str, number: Any = None) -> T:
    adapter: TypeAdapter[list[T]] = _adapter(kind)
    text = json.dumps([value])
    try:
        if "\\udc" in text:  # a name that is not UTF-8, which pydantic's JSON parser refuses
            return adapter.validate_python([value], context=number)[0]
        return adapter.validate_json(text, strict=True, context=number)[0]
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        problem = "no such key" if first["type"].startswith(_UNKNOWN_KEY) else problem
        raise InputError(": ".join((place, *map(str, first["loc"][1:]), problem))) from None


def telling_exports(interface: Interface) -> list[Export]:
    return [one for one in interface.exports if one.version or not is_plumbing(one)]


def dump_library(interface: Interface, shipped: Set[str | None]) -> Json:
    """Without what changes with the compiler's options and has no say in a verdict."""
    needed = [name for name in interface.needed if name in shipped]
    omitted = sorted(interface.types.omitted) if interface.types else []
    digests = {name: digest for name in omitted if (digest := interface.definitions.get(name))}
    found = dump(
        replace(interface, needed=needed, definitions=digests),
        without=("digest", "headers", "exports", "types"),
    )
    exports = telling_exports(interface)
    found["symbols"] = {_label(export): _dump_export(export) for export in exports}
    if interface.types is None:
        return found
    types = without_build_paths(interface.types)
    name = type_names(types.table).__getitem__
    for export in exports:
        if described := dump(_described(export, types), name=name):
            found["symbols"][_label(export)]["debug"] = described
    table = {
        name(type_id): {"kind": type(one).__name__.lower()}
        | dump(one, without=("line",), name=name)
        for type_id, one in enumerate(types.table)
    }
    types = replace(types, named=dict(sorted(types.named.items())))
    found |= dump(types, without=("table", *_BY_SYMBOL), name=name)
    return found | {"types": dict(sorted(table.items()))}


def _label(export: Export) -> str:
    return "@".join(export.key) if export.version or "@" in export.name else export.name


def _dump_export(export: Export) -> Json:
    if export.type not in ("object", "tls"):
        export = export._replace(size=0)
    usual = Export._field_defaults | {"name": export.name, "version": export.version}
    return {key: value for key, value in export._asdict().items() if value != usual.get(key)}


def _described(export: Export, types: ExportTypes) -> _Described:
    return _Described(
        type=types.exports.get(export.key),
        is_untyped=export.key in types.untyped,
        is_constant=export.key in types.constants,
        defined_in=types.defined_in.get(export.key),
    )


def load_library(stored: Json, place: str) -> Interface:
    """Its place stands for its digest. Raises InputError."""
    of_types = {key: stored.pop(key) for key in _OF_TYPES if key in stored}
    symbols = load(dict[str, Json], stored.pop("symbols", None), f"{place}: symbols")
    table = load(dict[str, Json], stored.get("types", {}), f"{place}: types")
    interface = load(Interface, {"digest": place, "exports": []} | stored | {"types": None}, place)
    numbers = {name: number for number, name in enumerate(table)}

    def number(name: object) -> int:
        if not isinstance(name, str) or name not in numbers:
            raise ValueError(f"there is no type {json.dumps(name)} under 'types'")
        return numbers[name]

    exports, described = [], {}
    for label, keys in symbols.items():
        name, _, version = label.rpartition("@") if "@" in label else (label, "", "")
        at = f"{place}: symbol '{label}'"
        described[name, version] = load(_Described, keys.pop("debug", {}), at, number)
        exports.append(load(Export, keys | {"name": name, "version": version}, at))
    if "types" not in stored:
        return replace(interface, exports=exports)
    of_types |= {"machine": interface.machine, "table": [], "exports": {}}
    types = replace(
        load(ExportTypes, of_types, place, number),
        table=_load_table(table, place, number),
        exports={key: one.type for key, one in described.items() if one.type is not None},
        untyped=frozenset(key for key, one in described.items() if one.is_untyped),
        constants=frozenset(key for key, one in described.items() if one.is_constant),
        defined_in={
            k: one.defined_in for k, one in described.items() if one.defined_in is not None
        },
    )
    return replace(interface, exports=exports, types=types)


def _load_table(
    stored: Mapping[str, Json], place: str, number: Callable[[object], int]
) -> list[DataType]:
    table = []
    for name, keys in stored.items():
        kind = str(keys.pop("kind", ""))
        if kind not in _KINDS:
            raise InputError(f"{place}: type '{name}': no kind '{kind}'; {suggest(kind, _KINDS)}")
        one = load(_KINDS[kind], keys, f"{place}: type '{name}'", number)
        # DWARF's reader makes tuples, which equal no list.
        lists = [key for key in keys if isinstance(keys[key], list)]
        table.append(replace(one, **{key: tuple(getattr(one, key)) for key in lists}))
    without_cycles = list(table)
    cut_cycles(without_cycles)
    for name, one, other in zip(stored, table, without_cycles, strict=True):
        if one is not other:
            raise InputError(f"{place}: type '{name}' is defined by itself")
    return table
