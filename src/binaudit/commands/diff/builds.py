"""The changes between two builds: in the bundles that they have, and in the files of each."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from binaudit.checks.compatible.libraries import ShippedLibraries
from binaudit.commands.diff import interfaces
from binaudit.commands.diff.change import RISKS, Change, Risk, Verb
from binaudit.commands.diff.files import FILE_CHECKS, compare_files, compare_sizes
from binaudit.commands.diff.news import newly_out_of_reach, news_of, was_needed_anyway
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.engine.needs import needs_of
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.location import Location
from binaudit.model.needs import Needs
from binaudit.model.units import plural, some
from binaudit.releases.artifacts import unversioned_path
from binaudit.releases.interfaces.change import InterfaceChange
from binaudit.releases.interfaces.compare import compare_interfaces
from binaudit.releases.pairing import (
    Pair,
    Pairing,
    are_named_files,
    pair_bundles,
    pair_by_keys,
    pair_files,
    paired_binaries,
)

_CHECK_ORDER = ("contents", interfaces.CHECK, *FILE_CHECKS)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    changes: Sequence[Change]
    notices: Sequence[str]  # what could not be compared
    errors: Sequence[Diagnostic] = ()  # for each bundle with several counterparts
    doubts: Sequence[Diagnostic] = ()  # what debug information on both sides could not settle


def compare(old: Inspection, new: Inspection) -> Comparison:
    bundles = pair_bundles(old.bundles, new.bundles)
    changes = [_bundle_change(bundle, "removed") for bundle in bundles.removed]
    changes += [_bundle_change(bundle, "added") for bundle in bundles.added]
    without_types = []
    doubts: list[Diagnostic] = []
    files_of = {pair: _pair_files(pair, old, new) for pair in bundles.pairs}
    # One directory may succeed several packages. What any of them had is not new.
    known = {one.new for files in files_of.values() for one in files.pairs}
    added = {entry for files in files_of.values() for entry in files.added} - known
    changes += [_file_change(entry, "added", risk_if_binary="medium") for entry in added]
    successors = dict.fromkeys(pair.new for pair in bundles.pairs)
    builds = {one: _paired_needs(one, bundles, old=old, new=new) for one in successors}
    news = [change for pairs in builds.values() for change in _news(pairs)]
    for pair, files in files_of.items():
        news += [one for one in newly_out_of_reach(pair, old, new) if one not in news]
        changes += _compare_bundles(pair, files, new)
        own = {one: new.interfaces[one] for one in pair.new.binaries if one in new.interfaces}
        shipped = ShippedLibraries(own)
        for binaries in paired_binaries(files):
            location = binaries.new.location
            before, after = old.facts[binaries.old], new.facts[binaries.new]
            of_file = _compare_in_bundle(before, after, builds[pair.new].pairs)
            found = _compare_libraries(binaries, shipped, old=old, new=new)
            if found is None:
                changes += of_file
                continue
            changes += interfaces.with_interface_changes(of_file, found, location)
            if old.interfaces[binaries.old].types and new.interfaces[binaries.new].types:
                doubts += interfaces.doubts(found, location)
            if any(one.aspect == "debug" for one in found):
                without_types.append(location.name)
    notices = [_types_not_compared(without_types, old, new)] if without_types else []
    return Comparison(
        changes=news + sorted(changes, key=_riskiest_first),
        notices=[*filter(None, [old.gap or new.gap]), *notices],
        errors=list(bundles.errors.values()),
        doubts=doubts,
    )


def _pair_files(bundles: Pair[Bundle], old: Inspection, new: Inspection) -> Pairing[BundlePath]:
    """Against a snapshot only interfaces count, so a library may move, as with `compatible`."""
    files = pair_files(bundles.old, bundles.new)
    if not old.gap and not new.gap:
        return files
    libraries = {**old.interfaces, **new.interfaces}

    def soname(entry: BundlePath) -> Hashable:
        assert entry.binary
        library = libraries[entry.binary]
        return library.machine, library.soname or entry.name, library.soname == entry.name

    keys = [lambda entry: (soname(entry), entry.name), soname]
    moved = pair_by_keys(files.removed, files.added, keys=keys)
    return replace(moved, pairs=files.pairs + moved.pairs)


def _compare_libraries(
    binaries: Pair[Binary], shipped: ShippedLibraries, *, old: Inspection, new: Inspection
) -> Sequence[InterfaceChange] | None:
    """None unless both are libraries for one machine."""
    before = old.interfaces.get(binaries.old)
    after = new.interfaces.get(binaries.new)
    if before is None or after is None or before.machine != after.machine:
        return None
    return compare_interfaces(before, after, dependencies=shipped.dependencies(after))


def _paired_needs(
    bundle: Bundle, bundles: Pairing[Bundle], *, old: Inspection, new: Inspection
) -> Pairing[Needs]:
    """Of a new bundle. If it succeeds several packages, those count as one."""
    earlier = [pair.old for pair in bundles.pairs if pair.new is bundle]
    joined = replace(earlier[0], binaries=[binary for one in earlier for binary in one.binaries])
    return pair_by_keys(
        needs_of([joined], old.needs_by_file, ()),
        needs_of([bundle], new.needs_by_file, ()),
        keys=[
            lambda needs: (needs.machine, needs.libc, unversioned_path(needs.location.name)),
            lambda needs: (needs.machine, needs.libc),
            lambda needs: needs.machine,
        ],
    )


def _news(builds: Pairing[Needs]) -> Iterator[Change]:
    is_only_build = len(builds.pairs) + len(builds.added) == 1
    for pair in builds.pairs:
        which = ", ".join(filter(None, (pair.new.machine, pair.new.libc)))
        for change in news_of(pair.old, pair.new):
            yield change if is_only_build else replace(change, news=f"{change.news} ({which})")


def _compare_in_bundle(
    old: FileFacts, new: FileFacts, builds: Sequence[Pair[Needs]]
) -> Iterator[Change]:
    libc = new.needs and new.needs.libc
    of_machine = [pair for pair in builds if pair.new.machine == new.machine]
    own = [pair for pair in of_machine if libc in (None, pair.new.libc)]
    for change in compare_files(old, new):
        is_no_news = own and all(was_needed_anyway(change, pair) for pair in own)
        yield replace(change, risk="medium") if change.risk == "high" and is_no_news else change


def _types_not_compared(names: Sequence[str], old: Inspection, new: Inspection) -> str:
    files = plural(len(names), "file")
    libraries = (*old.interfaces.values(), *new.interfaces.values())
    gaps = sorted({one.types.gap for one in libraries if one.types and one.types.gap})
    cure = "; ".join(gaps) or "build both releases with -g, or give --debug"
    return (
        f"types were not compared where debug information is missing, in {files}: "
        f"{some(sorted(names), 3)}; {cure}"
    )


def _riskiest_first(change: Change) -> tuple[int | str, ...]:
    return (
        RISKS.index(change.risk),
        _CHECK_ORDER.index(change.check),
        change.change,
        change.file,
        change.subject,
        change.detail,
    )


def _compare_bundles(
    bundles: Pair[Bundle], files: Pairing[BundlePath], new: Inspection
) -> Iterator[Change]:
    for entry in files.removed:
        yield _file_change(entry, "removed", risk_if_binary="high")
    for pair in files.pairs:
        if loss := _loss(pair, new):
            change = _contents_change(pair.new.location, "changed", str(pair.new.inner), "high")
            yield replace(change, detail=loss)
        elif pair.new.binary and not pair.old.binary:
            change = _file_change(pair.new, "changed", risk_if_binary="medium")
            yield replace(change, detail="is now an ELF file")
    if not are_named_files(bundles.old, bundles.new):
        yield from compare_sizes(
            bundles.new.location, old=bundles.old.stored_size, new=bundles.new.stored_size
        )


def _loss(entry: Pair[BundlePath], new: Inspection) -> str:
    """Why a path that is still there can no longer be loaded or run."""
    if not entry.old.binary:
        return ""
    if not entry.new.binary:
        return "now leads nowhere" if entry.new.dangling else "is no longer an ELF file"
    is_program = new.facts[entry.new.binary].kind in ("executable", "static-executable")
    is_lost = entry.old.executable and entry.new.executable is False
    return "lost its execute bit" if is_program and is_lost else ""


def _bundle_change(bundle: Bundle, verb: Verb) -> Change:
    return _contents_change(bundle.location, verb, subject=bundle.base_name, risk="high")


def _file_change(entry: BundlePath, verb: Verb, *, risk_if_binary: Risk) -> Change:
    risk: Risk = risk_if_binary if entry.binary else "low"
    return _contents_change(entry.location, verb, subject=str(entry.inner), risk=risk)


def _contents_change(location: Location, verb: Verb, subject: str, risk: Risk) -> Change:
    return Change(
        location=location,
        check="contents",
        change=verb,
        subject=subject,
        shows_subject=False,
        risk=risk,
    )
