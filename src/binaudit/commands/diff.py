"""What changed between two builds, the risky changes first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, TypeVar

from binaudit.commands.inspection import FileFacts, Survey
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.units import show_size
from binaudit.names.libraries import without_hashes
from binaudit.names.stable import stable_path, stable_release
from binaudit.names.versions import newest, parse_release

T = TypeVar("T")
Risk = Literal["high", "medium", "low"]

RISKS: tuple[Risk, ...] = ("high", "medium", "low")
_NOTABLE_GROWTH = 1.1
# The risk of an addition, and of a removal.
_LISTS: dict[str, tuple[Risk, Risk]] = {
    "needed": ("high", "low"),
    "search_path": ("high", "high"),
    "gpu": ("low", "high"),
    "exports": ("medium", "high"),
    "imports": ("medium", "low"),
}
_SINGLES = ("machine", "kind", "soname", "interpreter", "abi_tag")
_CHECK_ORDER = ("contents", *_SINGLES, "versions", "hardening", *_LISTS, "size")


@dataclass(frozen=True)
class Change:
    file: str
    check: str
    change: Literal["added", "removed", "changed"]
    subject: str
    risk: Risk
    detail: str = ""


def compare(old: Survey, new: Survey) -> list[Change]:
    changes: list[Change] = []
    lone = len(old.bundles) == len(new.bundles) == 1
    keys: list[Callable[[Bundle], Hashable]] = [
        lambda bundle: bundle.base_name,
        lambda bundle: stable_release(bundle.base_name),
        lambda bundle: (
            lone or tuple(stable_release(bundle.base_name).split("-")[:3])
        ),  # a new platform tag
    ]
    for before, after in _pair(old.bundles, new.bundles, keys):
        if before and after:
            changes += _compare_bundles(before, after, old, new)
        elif bundle := before or after:
            changes.append(
                Change(
                    bundle.name,
                    "contents",
                    "removed" if before else "added",
                    bundle.base_name,
                    "high",
                )
            )
    return sorted(
        changes,
        key=lambda c: (
            RISKS.index(c.risk),
            _CHECK_ORDER.index(c.check),
            c.change,
            c.file,
            c.subject,
            c.detail,
        ),
    )


def _pair(
    old: Iterable[T], new: Iterable[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[T | None, T | None]]:
    """By each key in turn, from the strictest. What is left has no partner."""
    left, right = list(old), list(new)
    for key in keys:
        groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
        for side, things in enumerate((left, right)):
            for thing in things:
                groups[key(thing)][side].append(thing)
        left, right = [], []
        for before, after in (pair for group in groups.values() for pair in zip_longest(*group)):
            if before is None:
                right.append(after)
            elif after is None:
                left.append(before)
            else:
                yield before, after
    yield from ((thing, None) for thing in left)
    yield from ((None, thing) for thing in right)


def _compare_bundles(before: Bundle, after: Bundle, old: Survey, new: Survey) -> Iterator[Change]:
    two_files = before.form == after.form == "files"

    def is_main(entry: Entry) -> bool:
        return entry.binary is not None and entry is entry.binary.names[0]

    def place(entry: Entry) -> str:
        """Two files that were named, static libraries too, are compared whatever their names."""
        return entry.old_inner.partition("!")[2] if two_files else entry.old_inner

    keys: list[Callable[[Entry], Hashable]] = [
        lambda entry: (is_main(entry), place(entry)),
        lambda entry: (is_main(entry), stable_path(place(entry))),
    ]
    was, now = (
        [entry for entry in bundle.entries if entry.type != "directory"]
        for bundle in (before, after)
    )
    for one, other in _pair(was, now, keys):
        if one and other:
            if is_main(one):
                yield from _compare_files(_facts(one.binary, old), _facts(other.binary, new))
        elif one:
            yield Change(
                one.path, "contents", "removed", one.old_inner, "high" if one.binary else "low"
            )
        elif other:
            yield Change(
                other.path,
                "contents",
                "added",
                other.old_inner,
                "medium" if other.binary else "low",
            )
    if not two_files:
        yield from _size(after.name, before.stored_size, after.stored_size)


def _facts(binary: Binary | None, survey: Survey) -> FileFacts:
    assert binary
    return survey.facts[binary]


def _size(path: str, before: int, after: int) -> Iterator[Change]:
    if before != after:
        detail = f"{show_size(before)} -> {show_size(after)}, {after - before:+} bytes"
        yield Change(
            path,
            "size",
            "changed",
            "size",
            "medium" if after > before * _NOTABLE_GROWTH else "low",
            detail,
        )


def _compare_files(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    path = new.path
    for check in _SINGLES:
        before, after = (without_hashes("".join(file.subjects[check])) for file in (old, new))
        if before != after:
            yield Change(
                path,
                check,
                "changed",
                after or before,
                "high",
                f"was {before or 'none'}" if after else "now none",
            )
    for check, (risk_added, risk_removed) in _LISTS.items():
        if gap := new.gaps.get(check) or old.gaps.get(check):
            yield Change(
                path, check, "changed", check, "high", f"cannot be compared in full: {gap}"
            )
        was, now = (
            {without_hashes(n) if check == "needed" else n: n for n in f.subjects[check]}
            for f in (old, new)
        )
        yield from (
            Change(path, check, "added", now[key], risk_added) for key in now.keys() - was.keys()
        )
        yield from (
            Change(path, check, "removed", was[key], risk_removed)
            for key in was.keys() - now.keys()
        )
        if check == "search_path" and was.keys() == now.keys():
            yield from _search_order(old, new)
    kept = set(new.subjects["exports"])
    for name, version in set(old.export_versions) - set(new.export_versions):
        if name in kept:
            yield Change(
                path, "exports", "changed", name, "high", f"no longer at version {version}"
            )
    yield from _version_floors(old, new)
    for feature, state in new.hardening.items():
        if state != (previous := old.hardening[feature]):
            worse = state == "fail" or (previous, state) == ("pass", "unknown")
            verb: Literal["added", "removed", "changed"]
            verb = (
                "added"
                if state == "pass"
                else "removed"
                if previous == "pass" and worse
                else "changed"
            )
            yield Change(
                path,
                "hardening",
                verb,
                feature,
                "high" if worse else "low",
                f"{previous} -> {state}",
            )
    yield from _size(path, old.size, new.size)


def _search_order(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    """The same entries behave otherwise in another order, or under the other tag."""
    before, after = (
        f"{'RUNPATH' if file.subjects['runpath'] else 'RPATH'} {':'.join(file.subjects['search_path'])}"
        for file in (old, new)
    )
    if before != after:
        yield Change(
            new.path, "search_path", "changed", "search_path", "high", f"{before} -> {after}"
        )


def _version_floors(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    was, now = newest(old.versions), newest(new.versions)
    for family in was.keys() | now.keys():
        before, after = was.get(family), now.get(family)
        if before and after and before != after:
            raised = (parse_release(after) or ()) > (parse_release(before) or ())
            yield Change(
                new.path,
                "versions",
                "changed",
                f"{family}_{after}",
                "high" if raised else "low",
                f"was {before}",
            )
        elif not before:
            yield Change(new.path, "versions", "added", f"{family}_{after}", "high")
        elif not after:
            yield Change(new.path, "versions", "removed", f"{family}_{before}", "low")
    for word in (
        version for version in set(new.versions) ^ set(old.versions) if not newest([version])
    ):
        added = word in new.versions  # such as GLIBC_PRIVATE, which has no place in any order
        yield Change(
            new.path, "versions", "added" if added else "removed", word, "high" if added else "low"
        )
