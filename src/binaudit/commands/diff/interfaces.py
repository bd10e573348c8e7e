"""What `compatible` finds between two releases of a library, as changes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from binaudit.commands.diff.change import Change, Risk
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location
from binaudit.releases.interfaces.change import InterfaceChange, Verdict

CHECK = "compatible"

_RISKS: dict[Verdict, Risk] = {
    "break": "high",
    "unknown": "medium",
    "private": "low",
    "incidental": "low",
}
_LOSSES = ("removed", "version")


def with_interface_changes(
    changes: Iterable[Change], found: Sequence[InterfaceChange], location: Location
) -> Iterator[Change]:
    """`found` decides the risk of each lost export, and adds what a list of names cannot show."""
    lost = [one for one in found if one.aspect in _LOSSES]
    broken = {one.subject for one in lost if one.verdict in ("break", "unknown")}
    told = set()
    for change in changes:
        if not _is_lost_export(change):
            yield change
            continue
        told.add(change.subject)
        yield replace(change, risk="high" if change.subject in broken else "low")

    for one in found:
        if one.aspect == "debug" or (one.aspect in _LOSSES and one.subject in told):
            continue
        yield Change(
            location=location,
            check=CHECK,
            change="changed",
            subject=one.subject,
            risk=_RISKS[one.verdict],
            detail=_detail(one),
        )


def doubts(found: Sequence[InterfaceChange], location: Location) -> Iterator[Diagnostic]:
    for one in found:
        if one.verdict == "unknown":
            problem = f"not compared: {one.sentence()}"
            yield Diagnostic(code=Code.NOT_COMPARED, location=location, problem=problem)


def _is_lost_export(change: Change) -> bool:
    is_about_the_list = change.subject == change.check and change.change == "changed"
    return change.check == "exports" and change.change != "added" and not is_about_the_list


def _detail(change: InterfaceChange) -> str:
    clauses = list(change.differences)
    if change.verdict == "private":
        clauses.insert(0, "a private type" if change.aspect == "types" else "a private symbol")
    if change.reached_from:
        clauses.append(f"reached from {change.reached_from}")
    return "; ".join(clauses)
