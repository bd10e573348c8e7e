"""The changes between two builds: in the bundles that they have, and in the files of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from binaudit.checks.compatible.libraries import shipped_dependencies
from binaudit.commands.diff import interfaces
from binaudit.commands.diff.change import RISKS, Change, Risk, Verb
from binaudit.commands.diff.files import FILE_CHECKS, compare_files, compare_sizes, processor_change
from binaudit.commands.inspection import Inspection
from binaudit.engine.needs import levels_of, needs_of
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.location import Location
from binaudit.model.units import plural, some
from binaudit.releases.interfaces.change import InterfaceChange
from binaudit.releases.interfaces.compare import compare_interfaces
from binaudit.releases.pairing import (
    Pair,
    Pairing,
    are_named_files,
    pair_bundles,
    pair_files,
    paired_binaries,
)

_CHECK_ORDER = ("contents", interfaces.CHECK, *FILE_CHECKS)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    changes: Sequence[Change]
    notices: Sequence[str]  # what could not be compared
    errors: Sequence[Diagnostic] = ()  # for each bundle with several counterparts


def compare(old: Inspection, new: Inspection) -> Comparison:
    bundles = pair_bundles(old.bundles, new.bundles)
    changes = [_bundle_change(bundle, "removed") for bundle in bundles.removed]
    changes += [_bundle_change(bundle, "added") for bundle in bundles.added]
    without_types = []
    files_of = {pair: pair_files(pair.old, pair.new) for pair in bundles.pairs}
    # One directory may succeed several packages. What any of them had is not new.
    known = {one.new for files in files_of.values() for one in files.pairs}
    added = {entry for files in files_of.values() for entry in files.added} - known
    changes += [_file_change(entry, "added", risk_if_binary="medium") for entry in added]
    for pair, files in files_of.items():
        changes += _compare_bundles(pair, files)
        changes += _raised_by(added.intersection(files.added), pair, old=old, new=new)
        for binaries in paired_binaries(files):
            location = binaries.new.location
            of_file = compare_files(old.facts[binaries.old], new.facts[binaries.new])
            found = _compare_libraries(binaries, pair.new, old=old, new=new)
            if found is None:
                changes += of_file
                continue
            changes += interfaces.with_interface_changes(of_file, found, location)
            if any(one.aspect == "debug" for one in found):
                without_types.append(location.name)
    return Comparison(
        changes=sorted(changes, key=_riskiest_first),
        notices=[_types_not_compared(without_types)] if without_types else [],
        errors=list(bundles.errors.values()),
    )


def _compare_libraries(
    binaries: Pair[Binary], bundle: Bundle, *, old: Inspection, new: Inspection
) -> Sequence[InterfaceChange] | None:
    """None unless both are libraries for one machine."""
    before = old.interfaces.get(binaries.old)
    after = new.interfaces.get(binaries.new)
    if before is None or after is None or before.machine != after.machine:
        return None
    shipped = {one: new.interfaces[one] for one in bundle.binaries if one in new.interfaces}
    return compare_interfaces(before, after, dependencies=shipped_dependencies(after, shipped))


def _raised_by(
    added: set[BundlePath], bundles: Pair[Bundle], *, old: Inspection, new: Inspection
) -> Iterator[Change]:
    """The new files for which a bundle needs a newer processor. One more variant is not such."""
    before = levels_of(needs_of([bundles.old], old.needs_by_file, ()))
    after = levels_of(needs_of([bundles.new], new.needs_by_file, ()))
    for file in (new.facts[binary] for binary in {one.binary for one in added if one.binary}):
        if not file.cpu or file.machine not in before.keys() & after.keys():
            continue
        was = before[file.machine]
        if after[file.machine].covers(file.cpu.level) and not was.covers(file.cpu.level):
            yield processor_change(file.location, before=was, after=file.cpu.level)


def _types_not_compared(names: Sequence[str]) -> str:
    files = plural(len(names), "file")
    return (
        f"types were not compared where debug information is missing, in {files}: "
        f"{some(sorted(names), 3)}; build both releases with -g, or give --debug"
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


def _compare_bundles(bundles: Pair[Bundle], files: Pairing[BundlePath]) -> Iterator[Change]:
    for entry in files.removed:
        yield _file_change(entry, "removed", risk_if_binary="high")
    if not are_named_files(bundles.old, bundles.new):
        yield from compare_sizes(
            bundles.new.location, old=bundles.old.stored_size, new=bundles.new.stored_size
        )


def _bundle_change(bundle: Bundle, verb: Verb) -> Change:
    return _contents_change(bundle.location, verb, subject=bundle.base_name, risk="high")


def _file_change(entry: BundlePath, verb: Verb, *, risk_if_binary: Risk) -> Change:
    risk: Risk = risk_if_binary if entry.binary else "low"
    return _contents_change(entry.location, verb, subject=str(entry.inner), risk=risk)


def _contents_change(location: Location, verb: Verb, *, subject: str, risk: Risk) -> Change:
    return Change(
        location=location,
        check="contents",
        change=verb,
        subject=subject,
        shows_subject=False,
        risk=risk,
    )
