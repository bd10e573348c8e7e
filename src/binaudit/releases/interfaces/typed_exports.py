"""Compares the types of the exports that both releases have, and says which it could not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from posixpath import basename

from binaudit.model.data_types import DataType, Enumeration, ExportTypes, Record
from binaudit.model.units import listed, plural
from binaudit.names.mangling import brief, demangle
from binaudit.names.paths import is_source_file
from binaudit.releases.interfaces.change import InterfaceChange, Scope
from binaudit.releases.interfaces.incidental import is_plumbing
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.public import Public
from binaudit.releases.interfaces.symbols import Binding
from binaudit.releases.interfaces.type_names import last_name, matches_type
from binaudit.releases.interfaces.types.walk import Root, TypeChange, compare_types

_LONGEST_PATH = 5
_HEADERS_MATCH_NOTHING = "it may be public, since 'headers' matches no file"


def compare_typed_exports(
    public: Public,
    provider: Interface,
    bindings: Sequence[Binding],
    scope: Scope,
    definitions: Mapping[str, str],
) -> Iterator[InterfaceChange]:
    """`provider` is the new library in which the `bindings` end, `definitions` its release's."""
    bindings = [binding for binding in bindings if not is_plumbing(binding.old)]
    if not bindings:
        return
    old, new = public.types, provider.types
    if old is None or new is None:
        yield _no_debug_information(public.old, provider)
        return

    old, new = _as_headers_say(old, new, public, definitions)
    roots = list(_roots(bindings, old, new, public))
    named = list(_named_roots(old, new, public))

    def changes_if(is_private: Callable[[str], bool]) -> list[InterfaceChange]:
        changes = compare_types(old, new, roots, named, is_private, scope.excepted.matches_name)
        return [_change(one) for one in changes if not matches_type(scope.excepted, one.subject)]

    found = changes_if(public.is_private_file)
    if public.is_in_doubt:  # and so is what only the patterns excuse
        sure = {change.subject for change in found if change.verdict == "break"}
        found = [
            one if one.subject in sure else _in_doubt(one) for one in changes_if(is_source_file)
        ]
    yield from found
    yield from _undescribed(bindings, old, new)


def _as_headers_say(
    old: ExportTypes, new: ExportTypes, public: Public, definitions: Mapping[str, str]
) -> tuple[ExportTypes, ExportTypes]:
    """A class that a public header defines is no handle. Its text may show that it is unchanged."""
    before = public.old.definitions
    same = {
        name for name in old.omitted if name in before and before[name] == definitions.get(name)
    }

    def judged(one: DataType) -> DataType:
        if not isinstance(one, Record) or not one.omission or one.is_standard:
            return one
        if one.name in same:
            return replace(one, omission="")
        name = last_name(one.name)
        is_shipped = name in public.defined_names and one.name in before
        if is_shipped or any(name in text.types for text in public.in_checkout):
            return replace(one, looks_opaque=False)
        return one

    return (
        replace(old, table=list(map(judged, old.table))),
        replace(new, table=list(map(judged, new.table))),
    )


def _roots(
    bindings: Sequence[Binding], old: ExportTypes, new: ExportTypes, public: Public
) -> Iterator[Root]:
    # Those that a program surely calls come first, so that a path starts at one of them.
    for binding in sorted(bindings, key=lambda one: (one.old.is_incidental, one.old.name)):
        before, after = old.exports.get(binding.old.key), new.exports.get(binding.new.key)
        if before is None or after is None:
            continue
        files = public.files_of_types(binding.old) if binding.old.is_incidental else ()
        if not all(map(public.may_be_included, files)):
            continue
        became_const = binding.new.key in new.constants and binding.old.key not in old.constants
        yield Root(name=binding.old.name, old=before, new=after, became_const=became_const)


def _named_roots(old: ExportTypes, new: ExportTypes, public: Public) -> Iterator[Root]:
    """An enumeration may be passed as an `int`, and a struct through a `void *`."""
    for title in sorted(old.named.keys() & new.named.keys()):
        one = old.table[old.named[title]]
        # An instance of a template may be one that only the library makes.
        if not isinstance(one, Record | Enumeration) or "<" in title:
            continue
        if public.is_public_header(one.file):
            name = f"the header {basename(one.file)}" if one.name else title
            yield Root(name=name, old=old.named[title], new=new.named[title])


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
