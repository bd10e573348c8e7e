"""How `compatible` reports a change."""

from collections.abc import Iterator, Sequence

from binaudit.checks.framework.check import Notice, Violation
from binaudit.inputs.model import Binary
from binaudit.model.findings import Lead
from binaudit.model.units import listed, plural
from binaudit.names.mangling import demangle
from binaudit.releases.interfaces.change import Aspect, InterfaceChange
from binaudit.releases.interfaces.incidental import is_standard
from binaudit.releases.interfaces.interface import Interface
from binaudit.releases.interfaces.public import Public

RESTORE = "Restore what programs rely on, or give the library a new SONAME."
_NAME_HEADERS = (
    f"{RESTORE} If only a private header defines it, name the public ones in 'headers': "
    "with -p abi, as in --var headers='include/**'."
)
_GIVE_HEADERS = (
    "If it was never public, give --against the last release's include directory or "
    "-dev package too, and name the public ones in 'headers'."
)
_REMOVE_DOUBT = (
    "Remove the cause that is named. A class that was left out also passes if the headers of "
    "both releases define it alike; else review it, and waive it or list it under 'except'."
)
_PRIVATE_METHOD = "A private method that no inline code calls may go: list it under 'except'."
_PROBLEMS: dict[Aspect, str] = {
    "machine": "is built for another machine than in the last release",
    "removed": "no longer exports {n} symbol{s}",
    "version": "has lost the version of {n} symbol{s}",
    "kind": "has changed the kind of {n} symbol{s}",
    "size": "has changed the size of {n} symbol{s}",
    "types": "has changed {n} type{s}",
    "macro": "has changed the value of {n} macro{s}",
    "debug": "may have changed its types",
}
_HELP: dict[Aspect, str] = {
    "macro": f"{RESTORE} If no program holds its value, list it under 'except'.",
    "machine": "Build it for the same machine, or give --against the release for this one.",
    "debug": (
        "Build both releases with -g, give their debug files with --debug, "
        "or leave types out with 'types: false' (for the built-in, --var types=false)."
    ),
}


def violation(change: InterfaceChange, public: Public) -> Violation:
    is_type = change.aspect == "types"
    is_unknown = change.verdict == "unknown"
    is_in_source = change.aspect in ("types", "kind", "size")
    problem = _PROBLEMS[change.aspect]
    whole = change.sentence(len(change.differences))
    return Violation(
        subject=change.subject,
        operator=change.aspect,
        problem="may have changed {n} type{s}" if is_type and is_unknown else problem,
        evidence=(whole,) if is_type else change.differences,
        status="unknown" if is_unknown else "fail",
        help=_help(change, public),
        subject_is_label=change.aspect in ("machine", "types", "debug"),
        version=change.version,
        lead=Lead(symbols=(change.subject,), place=change.place) if is_in_source else None,
        variant="" if is_unknown else "\n".join(sorted(change.differences)),
    )


def _help(change: InterfaceChange, public: Public) -> str:
    """Empty for the check's own."""
    if change.aspect in _HELP:
        return _HELP[change.aspect]
    if change.verdict == "unknown" and change.aspect == "removed":
        return "Instantiate it again, or list it under 'except' if programs make their own."
    if change.verdict == "unknown":
        return _REMOVE_DOUBT if public.has_text else f"{_REMOVE_DOUBT} {_GIVE_HEADERS}"
    if " " in change.subject:  # a type, and no symbol
        return "" if public.is_known else _NAME_HEADERS
    if not public.has_text:
        return f"{RESTORE} {_GIVE_HEADERS}"
    is_method = change.aspect == "removed" and change.subject.startswith("_ZN")
    return f"{RESTORE} {_PRIVATE_METHOD}" if is_method else ""


def gone(binary: Binary, interface: Interface, *, with_its_bundle: bool) -> Violation:
    cure = "Ship it again, or name it under the rule's 'exclude' if no program linked to it."
    if with_its_bundle:
        cure += (
            " If it is there, its name differs in more than the version: "
            "check that one file, and give the old one to --against."
        )
    return Violation(
        subject=interface.soname or binary.inner.name,
        operator="gone",
        problem="is gone, with {n} librar{y}" if with_its_bundle else "has lost {n} librar{y}",
        evidence=(f"it was at {binary.inner}",),
        help=cure,
    )


def notices(changes: Sequence[InterfaceChange]) -> Iterator[Notice]:
    """One of each kind, so that they do not bury the findings."""
    private = [change for change in changes if change.verdict == "private"]
    if types := [one.sentence(1) for one in private if one.aspect == "types"]:
        yield Notice(message=f"{plural(len(types), 'private type')} changed: {listed(types)}")
    if lost := [demangle(one.subject) for one in private if one.aspect == "removed"]:
        count = plural(len(lost), "private symbol")
        yield Notice(message=f"it no longer exports {count}: {listed(lost)}")
    weak = [change for change in changes if change.verdict == "incidental"]
    if weak:
        weak.sort(key=lambda one: (is_standard(one.subject), one.subject))
        names = list(dict.fromkeys(demangle(one.subject) for one in weak))
        yield Notice(
            message=(
                f"it no longer exports {plural(len(names), 'weak C++ symbol')}, which is "
                f"harmless if the headers define them for programs: {listed(names)}"
            )
        )
