"""The changes between two releases of one library, which `compatible` judges and `diff` shows."""

from collections.abc import Sequence

from binaudit.names.libraries import without_hashes
from binaudit.releases.interfaces.change import InterfaceChange, Scope
from binaudit.releases.interfaces.interface import Interface
from binaudit.releases.interfaces.macros import compare_macros
from binaudit.releases.interfaces.public import Public
from binaudit.releases.interfaces.symbols import Binding, bind, compare_kept, compare_lost
from binaudit.releases.interfaces.type_names import matches_export
from binaudit.releases.interfaces.typed_exports import compare_typed_exports

_EVERYTHING = Scope()


def compare_interfaces(
    old: Interface,
    new: Interface,
    *,
    scope: Scope = _EVERYTHING,
    dependencies: Sequence[Interface] = (),
) -> list[InterfaceChange]:
    """`dependencies` are the shipped libraries that `new` needs, to which a symbol may move."""
    if old.digest == new.digest:
        return []
    if old.machine != new.machine:
        difference = f"was {old.machine}, and is now {new.machine}"
        return [InterfaceChange(aspect="machine", subject="machine", differences=(difference,))]

    public = Public(old, scope.headers)
    changes = list(compare_macros(public, new, scope.excepted))
    bindings: list[Binding] = []
    for export in old.exports:
        if scope.excepted and matches_export(scope.excepted, export.as_item()):
            continue
        binding = bind(export, new, dependencies)
        if binding is None:
            changes += compare_lost(export, new, public)
        elif public.hides(export):
            continue
        elif found := list(compare_kept(binding)):
            changes += found
        else:
            bindings.append(binding)
    if scope.types:
        for provider in (new, *dependencies):
            provided = [binding for binding in bindings if binding.provider is provider]
            changes += compare_typed_exports(public, provider, provided, scope, new.definitions)
    return list(dict.fromkeys(changes))


def soname_changed(old: Interface, new: Interface) -> bool:
    """If so, the library says itself that programs must be linked again."""
    if not old.soname or not new.soname:
        return False
    return without_hashes(old.soname) != without_hashes(new.soname)
