"""Whether programs miss a weak C++ symbol. ELF does not mark explicit template instances."""

from posixpath import basename

from binaudit.names.mangling import brief, demangle, scope_of
from binaudit.names.paths import is_source_file
from binaudit.releases.interfaces.change import Verdict
from binaudit.releases.interfaces.incidental import is_instance
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.public import Public


def judge_lost_weak(export: Export, new: Interface, public: Public) -> tuple[Verdict, str]:
    """With the reason, unless it is harmless."""
    if export.is_extern_template:
        return "break", "a header declares it as an 'extern template'"
    file = public.types.defined_in.get(export.key, "") if public.types else ""
    if not public.may_be_included(file) and _is_offered(export, file, new, public):
        return "break", f"programs cannot make this template instance from {basename(file)}"
    if export.is_unused and not (file and public.has_text):
        return (
            "unknown",
            "the library did not use this template instance, so it may be for programs",
        )
    return "incidental", ""


def _is_offered(export: Export, file: str, new: Interface, public: Public) -> bool:
    if not is_instance(export.name) or any(map(is_source_file, public.files_of_types(export))):
        return False
    if public.has_text:
        # A header may mention another project's template, whose definition is not shipped.
        scopes = scope_of(export.name).split("::")
        return is_source_file(file) or {scopes[0], scopes[-1]} - {""} <= public.defined_names
    if any(map(public.may_be_included, public.files_of_class(export))):
        return True
    name = brief(export.name).replace("::", " ").split()[-1]
    return is_source_file(file) and (
        any(name in one.words for one in public.in_checkout) or _has_successor(export, new, public)
    )


def _has_successor(export: Export, new: Interface, public: Public) -> bool:
    """Then it was not inlined: it has the same template arguments, and another signature."""
    start = demangle(export.name).partition(">(")[0]
    others = (one for one in new.exports if one.is_incidental and not public.old.named(one.name))
    return any(demangle(one.name).startswith((f"{start}>(", f"{start},")) for one in others)
