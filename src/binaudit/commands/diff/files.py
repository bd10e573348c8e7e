"""The changes between two releases of one binary."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from binaudit.commands.diff import cards
from binaudit.commands.diff.change import Change, Risk, Verb
from binaudit.commands.inspection import FileFacts
from binaudit.model.location import Location
from binaudit.model.units import show_size
from binaudit.names.libraries import without_hashes
from binaudit.names.versions import newest, parse_release
from binaudit.releases.interfaces.incidental import VIRTUAL_TABLE


@dataclass(frozen=True, kw_only=True)
class _List:
    """How to compare a fact that is a list of names."""

    check: str
    risk_of_added: Risk
    risk_of_removed: Risk
    identity: Callable[[str], str] = str  # names for which this gives the same are the same


_NOTABLE_GROWTH = 1.1
_SINGLE_VALUES = ("machine", "kind", "soname", "interpreter", "abi_tag")
_LISTS = (
    _List(check="needed", risk_of_added="high", risk_of_removed="low", identity=without_hashes),
    _List(check="dlopen", risk_of_added="medium", risk_of_removed="low", identity=without_hashes),
    _List(check="search_path", risk_of_added="high", risk_of_removed="high"),
    _List(check="gpu", risk_of_added="low", risk_of_removed="high"),
    _List(check="exports", risk_of_added="medium", risk_of_removed="high"),
    _List(check="imports", risk_of_added="medium", risk_of_removed="low"),
)

# In the order in which changes of the same risk are listed.
FILE_CHECKS = (
    *_SINGLE_VALUES,
    "versions",
    "hardening",
    cards.CHECK,
    *(each.check for each in _LISTS),
    "size",
)


def compare_files(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    for check in _SINGLE_VALUES:
        yield from _single_value(check, old, new)
    for compared in _LISTS:
        yield from _list_items(compared, old, new)
    yield from _search_order(old, new)
    yield from _export_versions(old, new)
    yield from _newest_versions(old, new)
    yield from _unnumbered_versions(old, new)
    yield from _hardening(old, new)
    yield from cards.compare_cards(old, new)
    yield from compare_sizes(new.location, old=old.size, new=new.size)


def compare_sizes(location: Location, *, old: int, new: int) -> Iterator[Change]:
    if old == new:
        return
    yield Change(
        location=location,
        check="size",
        change="changed",
        subject="size",
        shows_subject=False,
        risk="medium" if new > old * _NOTABLE_GROWTH else "low",
        detail=f"{show_size(old)} -> {show_size(new)}, {new - old:+} bytes",
    )


def _single_value(check: str, old: FileFacts, new: FileFacts) -> Iterator[Change]:
    before = without_hashes("".join(old.subjects[check]))
    after = without_hashes("".join(new.subjects[check]))
    if before == after:
        return
    changed = partial(Change, location=new.location, check=check, change="changed", risk="high")
    if after:
        yield changed(subject=after, detail=f"was {before or 'none'}")
    else:
        yield changed(subject=before, detail="now none")


def _list_items(compared: _List, old: FileFacts, new: FileFacts) -> Iterator[Change]:
    check = compared.check
    change = partial(Change, location=new.location, check=check)

    gap = new.gaps.get(check) or old.gaps.get(check)
    if gap:
        detail = f"cannot be compared in full: {gap}"
        yield change(change="changed", subject=check, risk="high", detail=detail)

    before = {compared.identity(name): name for name in old.subjects[check]}
    after = {compared.identity(name): name for name in new.subjects[check]}
    for identity in after.keys() - before.keys():
        name = after[identity]
        risk = "low" if _is_instance(check, name, new) else compared.risk_of_added
        yield change(change="added", subject=name, risk=risk)
    for identity in before.keys() - after.keys():
        name = before[identity]
        risk = "low" if _is_instance(check, name, old) else compared.risk_of_removed
        yield change(change="removed", subject=name, risk=risk)


def _is_instance(check: str, name: str, file: FileFacts) -> bool:
    """Whether it is a template or inline function of C++, which comes and goes with inlining."""
    is_weak = check == "exports" and name in file.weak_exports
    return is_weak and name.startswith("_Z") and not name.startswith(VIRTUAL_TABLE)


def _search_order(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    """The same entries behave otherwise in another order, or under the other tag."""
    if set(old.subjects["search_path"]) != set(new.subjects["search_path"]):
        return
    before = _search_path_as_written(old)
    after = _search_path_as_written(new)
    if before == after:
        return
    yield Change(
        location=new.location,
        check="search_path",
        change="changed",
        subject="search_path",
        risk="high",
        detail=f"{before} -> {after}",
    )


def _search_path_as_written(file: FileFacts) -> str:
    tag = "RUNPATH" if file.subjects["runpath"] else "RPATH"
    return f"{tag} {':'.join(file.subjects['search_path'])}"


def _export_versions(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    """The symbols that are still exported, but not at a version that they had."""
    still_exported = set(new.subjects["exports"])
    for name, version in set(old.export_versions) - set(new.export_versions):
        if name not in still_exported:
            continue
        yield Change(
            location=new.location,
            check="exports",
            change="changed",
            subject=name,
            risk="high",
            detail=f"no longer at version {version}",
        )


def _newest_versions(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    """The newest symbol version that is needed of each family, such as GLIBC."""
    change = partial(Change, location=new.location, check="versions")
    old_releases = newest(old.versions)
    new_releases = newest(new.versions)
    for family in old_releases.keys() | new_releases.keys():
        before = old_releases.get(family)
        after = new_releases.get(family)
        if not before:
            yield change(change="added", subject=f"{family}_{after}", risk="high")
        elif not after:
            yield change(change="removed", subject=f"{family}_{before}", risk="low")
        elif before != after:
            is_raised = (parse_release(after) or ()) > (parse_release(before) or ())
            yield change(
                change="changed",
                subject=f"{family}_{after}",
                risk="high" if is_raised else "low",
                detail=f"was {before}",
            )


def _unnumbered_versions(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    """Those such as GLIBC_PRIVATE, which are neither older nor newer than any other."""
    change = partial(Change, location=new.location, check="versions")
    before = {version for version in old.versions if not newest([version])}
    after = {version for version in new.versions if not newest([version])}
    for version in after - before:
        yield change(change="added", subject=version, risk="high")
    for version in before - after:
        yield change(change="removed", subject=version, risk="low")


def _hardening(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    for feature, after in new.hardening.items():
        before = old.hardening[feature]
        if before == after:
            continue
        verb: Verb = "changed"
        if after == "pass":
            verb = "added"
        elif before == "pass" and after == "fail":
            verb = "removed"
        yield Change(
            location=new.location,
            check="hardening",
            change=verb,
            subject=feature,
            risk=_risk_of_hardening(before, after),
            detail=f"{before} -> {after}",
        )


def _risk_of_hardening(before: str, after: str) -> Risk:
    if after == "fail":
        return "high"
    if before == "pass" and after == "unknown":
        return "medium"  # the flag may be gone, or only the code that showed it
    return "low"
