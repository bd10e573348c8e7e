"""What became of each symbol that a program could have linked to. It needs no debug information."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from binaudit.model.units import listed
from binaudit.releases.interfaces.change import Aspect, InterfaceChange, Verdict
from binaudit.releases.interfaces.incidental import VIRTUAL_TABLE, is_plumbing
from binaudit.releases.interfaces.instances import judge_lost_weak
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.public import Public

_KINDS = {"func": "a function", "object": "a variable", "tls": "a thread-local variable"}
_TYPE_INFORMATION = ("_ZTI", "_ZTS")  # no program depends on their size
_CLASS_DATA = "_ZT"  # never written to, so a copy stays right
_TABLE_HEAD = 2  # the offset to the top of the object, and the typeinfo


@dataclass(frozen=True, kw_only=True)
class Binding:
    """An old symbol, and the definition that an old program now gets for it."""

    old: Export
    new: Export
    provider: Interface


def bind(export: Export, new: Interface, dependencies: Sequence[Interface]) -> Binding | None:
    # The library itself must go on defining the version, even if the symbol has moved.
    if export.version and export.version not in new.versions:
        return None
    for provider in (new, *dependencies):
        if found := provider.bind(export.name, export.version):
            return Binding(old=export, new=found, provider=provider)
    return None


def compare_lost(export: Export, new: Interface, public: Public) -> Iterator[InterfaceChange]:
    others = new.named(export.name)
    if others and not public.hides(export):
        now = listed([_version_of(other) for other in others])
        yield _change(export, "version", f"was {_version_of(export)}, and is now {now}")
        return
    # A library that gives such a symbol a version may be the standard library itself.
    if is_plumbing(export) and not export.version:
        return
    if export.is_incidental and export.binding == "global":  # no program can have used it
        return
    verdict: Verdict = "break"
    clauses = [f"version {export.version}"] if export.version else []
    if public.hides(export):
        verdict = "private"
    elif export.is_incidental:
        verdict, reason = judge_lost_weak(export, new, public)
        clauses.append(reason)
    yield _change(export, "removed", *filter(None, clauses), verdict=verdict)


def compare_kept(binding: Binding) -> Iterator[InterfaceChange]:
    old, new = binding.old, binding.new
    if is_plumbing(old):
        return
    if _kinds_differ(old, new):
        yield _change(old, "kind", f"was {_kind(old)}, and is now {_kind(new)}")
    elif old.size != new.size and _size_matters(old, new):
        yield _change(old, "size", _size_change(binding))
    elif (
        new.is_protected_data and not old.is_protected_data and not old.name.startswith(_CLASS_DATA)
    ):
        yield _change(old, "kind", "is now protected, so the library ignores a program's copy")


def _kinds_differ(old: Export, new: Export) -> bool:
    """Assembly often leaves out the type, which then may be anything but thread-local."""
    types = {old.type, new.type}
    return len(types) > 1 and ("tls" in types or "notype" not in types)


def _kind(export: Export) -> str:
    return _KINDS.get(export.type, "a symbol without a type")


def _size_matters(old: Export, new: Export) -> bool:
    is_data = old.type == new.type and old.type in ("object", "tls")
    return is_data and old.size > 0 and not old.name.startswith(_TYPE_INFORMATION)


def _size_change(binding: Binding) -> str:
    old, new = binding.old, binding.new
    verb = "grew" if new.size > old.size else "shrank"
    if not old.name.startswith(VIRTUAL_TABLE):
        return f"{verb} from {old.size} to {new.size} bytes"
    before, after = (one.size // binding.provider.pointer_size - _TABLE_HEAD for one in (old, new))
    return f"{verb} from {before} to {after} slots"


def _version_of(export: Export) -> str:
    if not export.version:
        return "unversioned"
    return f"at {'the hidden ' if export.hidden else ''}version {export.version}"


def _change(
    export: Export, aspect: Aspect, *differences: str, verdict: Verdict = "break"
) -> InterfaceChange:
    return InterfaceChange(
        aspect=aspect,
        verdict=verdict,
        subject=export.name,
        version=export.version,
        differences=differences,
    )
