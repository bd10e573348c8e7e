"""The changes between two builds: in the bundles that they have, and in the files of each."""

from collections.abc import Iterator

from binaudit.commands.diff.change import RISKS, Change, Risk, Verb
from binaudit.commands.diff.files import FILE_CHECKS, compare_files, compare_sizes
from binaudit.commands.inspection import Inspection
from binaudit.inputs.model import Bundle, Entry
from binaudit.inputs.pairing import Pair, are_named_files, pair_bundles, pair_files, paired_binaries
from binaudit.model.location import Location

_CHECK_ORDER = ("contents", *FILE_CHECKS)


def compare(old: Inspection, new: Inspection) -> list[Change]:
    bundles = pair_bundles(old.bundles, new.bundles)
    changes = [_bundle_change(bundle, "removed") for bundle in bundles.removed]
    changes += [_bundle_change(bundle, "added") for bundle in bundles.added]
    for pair in bundles.pairs:
        changes += _compare_bundles(pair, old, new)
    return sorted(changes, key=_riskiest_first)


def _riskiest_first(change: Change) -> tuple[int | str, ...]:
    return (
        RISKS.index(change.risk),
        _CHECK_ORDER.index(change.check),
        change.change,
        change.file,
        change.subject,
        change.detail,
    )


def _compare_bundles(bundles: Pair[Bundle], old: Inspection, new: Inspection) -> Iterator[Change]:
    files = pair_files(bundles.old, bundles.new)
    for entry in files.removed:
        yield _file_change(entry, "removed", risk_if_binary="high")
    for entry in files.added:
        yield _file_change(entry, "added", risk_if_binary="medium")
    for binaries in paired_binaries(files):
        yield from compare_files(old.facts[binaries.old], new.facts[binaries.new])

    if not are_named_files(bundles.old, bundles.new):
        yield from compare_sizes(
            bundles.new.location, old=bundles.old.stored_size, new=bundles.new.stored_size
        )


def _bundle_change(bundle: Bundle, verb: Verb) -> Change:
    return _contents_change(bundle.location, verb, subject=bundle.base_name, risk="high")


def _file_change(entry: Entry, verb: Verb, *, risk_if_binary: Risk) -> Change:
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
