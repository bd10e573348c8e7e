"""The changes between two releases of one binary."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from binaudit.checks.framework.file_list import LOW_RISKS, FileList, Risks
from binaudit.checks.lists.built_in import LISTS
from binaudit.commands.diff import cards
from binaudit.commands.diff.change import Change, Risk, Verb
from binaudit.commands.inspection import FileFacts
from binaudit.model.location import Location
from binaudit.model.units import show_size
from binaudit.names.cpu_levels import Level
from binaudit.names.libraries import without_hashes
from binaudit.names.mangling import kernel_name, short_kernel_name
from binaudit.names.versions import newest, parse_release
from binaudit.patterns import Domain
from binaudit.releases.interfaces.incidental import VIRTUAL_TABLE
from binaudit.releases.interfaces.interface import STARTUP_CODE

_NOTABLE_GROWTH = 1.1
_BREAKS = ("machine", "kind", "soname", "exports")
_OF_THE_FILE = ("interpreter", "abi_tag", "versions", "hardening")
_OF_ITS_USE = (cards.CHECK, "needed", "dlopen", "search_path", "gpu", "kernels", "imports")

# In the order in which changes of the same risk are listed. Any other list follows those named.
FILE_CHECKS = tuple(dict.fromkeys((*_BREAKS, *_OF_THE_FILE, *_OF_ITS_USE, *LISTS, "size")))

# nvcc puts a hash of the source file into the names of what is local to it.
_LOCAL_PREFIX = re.compile(r"^__nv_static_\d+_\w+?_(?=_Z)")
_LOCAL_SCOPE = re.compile(r"\b_INTERNAL_\w+::")
_IDENTITIES: dict[Domain, Callable[[str], str]] = {
    Domain.LIBRARY: without_hashes,
    Domain.KERNEL: lambda name: _LOCAL_SCOPE.sub("", kernel_name(_LOCAL_PREFIX.sub("", name))),
}


def compare_files(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    for file_list in LISTS.values():
        if file_list.risks:
            compare = _single_value if file_list.single else _list_items
            yield from compare(file_list, file_list.risks, old, new)
    yield from _search_order(old, new)
    yield from _export_versions(old, new)
    yield from compare_versions(new.location, old=old.versions, new=new.versions)
    yield from _hardening(old, new)
    yield from _processor(old, new)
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


def _single_value(
    file_list: FileList, risks: Risks, old: FileFacts, new: FileFacts
) -> Iterator[Change]:
    before = without_hashes("".join(old.subjects[file_list.name]))
    after = without_hashes("".join(new.subjects[file_list.name]))
    if before == after:
        return
    changed = partial(Change, location=new.location, check=file_list.name, change="changed")
    if after:
        names = (*old.subjects[file_list.name], *new.subjects[file_list.name])
        risk = "low" if all(map(_is_vendored, names)) else risks.added
        yield changed(subject=after, risk=risk, detail=f"was {before or 'none'}")
    else:
        yield changed(subject=before, risk=risks.removed, detail="now none")


def _list_items(
    file_list: FileList, risks: Risks, old: FileFacts, new: FileFacts
) -> Iterator[Change]:
    check = file_list.name
    change = partial(Change, location=new.location, check=check)

    gap = new.gaps.get(check) or old.gaps.get(check)
    if gap and risks != LOW_RISKS:  # what cannot be seen may matter
        detail = f"cannot be compared in full: {gap}"
        yield change(change="changed", subject=check, risk="high", detail=detail)

    identity = _IDENTITIES.get(file_list.domain, str)
    before = {identity(name): name for name in old.subjects[check]}
    after = {identity(name): name for name in new.subjects[check]}
    short_names = cache(lambda: set(map(short_kernel_name, after.keys() - before.keys())))
    for key in after.keys() - before.keys():
        risk = "low" if _is_incidental(check, after[key], new) else risks.added
        yield change(change="added", subject=after[key], risk=risk)
    for key in before.keys() - after.keys():
        risk = "low" if _is_incidental(check, before[key], old) else risks.removed
        if file_list.domain is Domain.KERNEL and short_kernel_name(key) in short_names():
            risk = "medium"  # it has other parameters now
        yield change(change="removed", subject=before[key], risk=risk)


def _is_vendored(name: str) -> bool:
    """A library with a hash in its name is a wheel's own copy, to which nothing outside links."""
    return without_hashes(name) != name


def _is_incidental(check: str, name: str, file: FileFacts) -> bool:
    """Whether it is vendored, the linker's, or a template or inline function."""
    if check == "needed":
        return _is_vendored(name)
    if check == "exports" and name in STARTUP_CODE:
        return True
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


def compare_versions(
    location: Location, *, old: Sequence[str], new: Sequence[str]
) -> Iterator[Change]:
    """The newest symbol version that is needed of each family, such as GLIBC."""
    change = partial(Change, location=location, check="versions")
    old_releases = newest(old)
    new_releases = newest(new)
    for family in sorted(old_releases.keys() | new_releases.keys()):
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

    # Those such as GLIBC_PRIVATE are neither older nor newer than any other.
    for version in sorted(set(old) ^ set(new)):
        if newest([version]):
            continue
        if version in new:
            yield change(change="added", subject=version, risk="high")
        else:
            yield change(change="removed", subject=version, risk="low")


def _processor(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    if not old.cpu or not new.cpu or old.machine != new.machine:
        return
    if old.cpu.level != new.cpu.level:
        yield processor_change(new.location, before=old.cpu.level, after=new.cpu.level)
    if new.cpu.gap:
        change = partial(Change, location=new.location, check=cards.CHECK, change="changed")
        detail = f"cannot be compared in full: {'; '.join(new.cpu.gap)}"
        yield change(subject="cpu", risk="high", detail=detail)


def processor_change(location: Location, *, before: Level, after: Level) -> Change:
    return Change(
        location=location,
        check=cards.CHECK,
        change="changed",
        subject=str(after),
        risk="low" if before.covers(after) else "high",
        detail=f"was {before}",
    )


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
