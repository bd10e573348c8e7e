"""Compares the types of the exports that both releases have, and says which it could not."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice

from binaudit.model.data_types import Enumeration, ExportTypes, Record
from binaudit.model.units import listed, plural
from binaudit.names.mangling import brief, demangle
from binaudit.names.paths import parents
from binaudit.patterns import PatternSet
from binaudit.releases.interfaces.change import InterfaceChange, Scope
from binaudit.releases.interfaces.incidental import is_plumbing
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.symbols import Binding
from binaudit.releases.interfaces.type_names import matches_type
from binaudit.releases.interfaces.types.walk import Root, TypeChange, compare_types

_SOURCE_FILE = re.compile(r"(?:\.(?:c|cc|cp|cpp|cxx|c\+\+|cu|hip|C|CPP|m|mm|i|ii)|<stdin>)\Z")
_SYSTEM_HEADERS = ("/usr/include/", "/usr/lib/")
_QUALIFIED_NAME = re.compile(r"\w+(?:::\w+)*")
_LONGEST_PATH = 5
_MOST_DIRECTORIES = 20_000
_HEADERS_MATCH_NOTHING = "it may be public, since 'headers' matches no file"


def compare_typed_exports(
    old: Interface, provider: Interface, bindings: Sequence[Binding], scope: Scope
) -> Iterator[InterfaceChange]:
    """`provider` is the new library in which the `bindings` end."""
    bindings = [binding for binding in bindings if not is_plumbing(binding.old)]
    if not bindings:
        return
    if old.types is None or provider.types is None:
        yield _no_debug_information(old, provider)
        return

    for change in _changes(bindings, old.types, provider.types, scope):
        if not matches_type(scope.excepted, change.subject):
            yield change
    yield from _undescribed(bindings, old.types, provider.types)


def _changes(
    bindings: Sequence[Binding], old: ExportTypes, new: ExportTypes, scope: Scope
) -> list[InterfaceChange]:
    def changes_if(is_private: Callable[[str], bool]) -> list[InterfaceChange]:
        roots = _roots(bindings, old, new, _internal_names(old, is_private))
        changes = compare_types(old, new, roots, is_private, scope.excepted.matches_name)
        return [_change(change) for change in changes]

    if not scope.headers:
        return changes_if(_is_source_file)
    is_private = _outside(scope.headers)
    found = changes_if(is_private)
    # A header that only declares handles leaves no trace in the debug information.
    if not all(map(is_private, chain(_own_files(old), scope.shipped, _working_tree()))):
        return found
    # The patterns may be misspelt, so what only they excuse is in doubt.
    sure = {change.subject for change in found if change.verdict == "break"}
    return [one if one.subject in sure else _in_doubt(one) for one in changes_if(_is_source_file)]


def _is_source_file(path: str) -> bool:
    return _SOURCE_FILE.search(path) is not None


def _outside(headers: PatternSet) -> Callable[[str], bool]:
    @cache
    def is_outside_headers(path: str) -> bool:
        if not path:
            return False
        tidy = posixpath.normpath(path).lstrip("/")
        return not any(map(headers.matches_name, (tidy, *parents(tidy))))

    return is_outside_headers


def _definitions(types: ExportTypes) -> Iterator[Record | Enumeration]:
    return (one for one in types.table if isinstance(one, Record | Enumeration) and one.file)


def _own_files(types: ExportTypes) -> set[str]:
    return {one.file for one in _definitions(types) if not one.file.startswith(_SYSTEM_HEADERS)}


def _working_tree() -> Iterator[str]:
    for directory, _, names in islice(os.walk("."), _MOST_DIRECTORIES):
        yield from (f"{directory}/{name}" for name in names)


def _internal_names(types: ExportTypes, is_private: Callable[[str], bool]) -> set[str]:
    """Of the types that no program can name. A template is told by its arguments."""
    return {one.name for one in _definitions(types) if is_private(one.file)}


def _roots(
    bindings: Sequence[Binding], old: ExportTypes, new: ExportTypes, internal: set[str]
) -> Iterator[Root]:
    # Those that a program surely calls come first, so that a path starts at one of them.
    for binding in sorted(bindings, key=lambda one: (one.old.is_incidental, one.old.name)):
        before, after = old.exports.get(binding.old.key), new.exports.get(binding.new.key)
        if before is None or after is None:
            continue
        if binding.old.is_incidental and _names_any(binding.old, internal):
            continue
        became_const = binding.new.key in new.constants and binding.old.key not in old.constants
        yield Root(name=binding.old.name, old=before, new=after, became_const=became_const)


def _names_any(export: Export, types: set[str]) -> bool:
    for name in _QUALIFIED_NAME.findall(demangle(export.name)):
        if name in types or name.rpartition("::")[0] in types:
            return True
    return False


def _change(change: TypeChange) -> InterfaceChange:
    steps = [*map(brief, change.path[:1]), *change.path[1:]]
    if len(steps) > _LONGEST_PATH:
        steps[2:-2] = ["..."]
    return InterfaceChange(
        aspect="types",
        verdict=change.verdict,
        subject=change.subject,
        differences=change.differences,
        reached_from=", ".join(steps),
        place=change.place,
    )


def _in_doubt(change: InterfaceChange) -> InterfaceChange:
    if change.verdict != "break":
        return change
    differences = (_HEADERS_MATCH_NOTHING, *change.differences)
    return replace(change, verdict="unknown", differences=differences)


def _no_debug_information(old: Interface, new: Interface) -> InterfaceChange:
    cause = "neither release has debug information"
    if old.types or new.types:
        cause = f"the {'new' if old.types else 'last'} release has no debug information"
    return InterfaceChange(aspect="debug", verdict="unknown", subject="types", differences=(cause,))


def _undescribed(
    bindings: Sequence[Binding], old: ExportTypes, new: ExportTypes
) -> Iterator[InterfaceChange]:
    # Even if every export is described, the rest may define a type that is only declared here.
    sides = {"last": old, "new": new}
    if gaps := tuple(f"in the {side} release, {one.gap}" for side, one in sides.items() if one.gap):
        yield InterfaceChange(aspect="debug", verdict="unknown", subject="types", differences=gaps)
        return
    names = sorted(
        demangle(binding.old.name)
        for binding in bindings
        if not binding.old.is_incidental
        and not (_is_known(binding.old, old) and _is_known(binding.new, new))
    )
    if names:
        cause = f"the debug information leaves out {plural(len(names), 'export')}: {listed(names)}"
        yield InterfaceChange(
            aspect="debug", verdict="unknown", subject="types", differences=(cause,)
        )


def _is_known(export: Export, types: ExportTypes) -> bool:
    return export.key in types.exports or export.key in types.untyped
