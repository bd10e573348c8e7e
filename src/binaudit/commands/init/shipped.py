"""The rules that hold a release to the native files that this one ships.

Other rules select files by the same names, and may be `optional`: a new name fails here.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce
from operator import and_

from binaudit.commands.init.selectors import bundle_pattern, path_pattern
from binaudit.commands.init.writing import Learnt, listed, numbered, option, rule
from binaudit.commands.inspection import Inspection
from binaudit.inputs.model import Bundle
from binaudit.patterns import Domain, PatternSet
from binaudit.policy.nodes import flow

Pins = frozenset[tuple[str, int]]  # patterns, each with the number of files that it matches

_UNPINNED_KINDS = ("debug", "core")
_WHY = "A file that is lost or renamed breaks those who use it"
_NO_BUNDLE_IS_NEW = [
    "    message: lies in a bundle whose files this policy does not list",
    "    help: Add the bundle's name here and to a shipped-files rule, or run binaudit init again.",
    '    kind: {deny: "*"}',
]
_LEFT_OPEN = [
    "Versions and hashes in the names of this build's own files. New files pass.",
    "Whether debug files and compressed files are there, and the members of static libraries.",
    "A lost package, if `check` is given paths in place of `targets`.",
]


def learn_shipped_files(inspection: Inspection) -> Learnt:
    by_name: dict[str, list[Counter[str]]] = defaultdict(list)
    for bundle in inspection.bundles:
        by_name[bundle_pattern(bundle)].append(_files_of(bundle, inspection))
    names_by_pins: dict[Pins, list[str]] = defaultdict(list)
    for name, alike in sorted(by_name.items()):
        # Bundles that no name tells apart keep the files that they share.
        names_by_pins[frozenset(reduce(and_, alike).items())].append(name)

    kinds = sorted({facts.kind for facts in inspection.files}.difference(_UNPINNED_KINDS))
    differ = len(names_by_pins) > 1
    bodies = []
    for pins, names in names_by_pins.items():
        selection = _only_bundles(names, inspection.bundles) if differ else []
        bodies += [selection + lines for lines in _checks(pins, kinds)]
    learnt = Learnt(rules=numbered("shipped-files", _WHY, bodies), left_open=[*_LEFT_OPEN])
    if differ:
        lines = ["    unless:", listed("bundle", sorted(by_name), indent=6), *_NO_BUNDLE_IS_NEW]
        learnt.rules.append(rule("known-bundles", "A new name would escape its rules", lines))
    if any(files != alike[0] for alike in by_name.values() for files in alike):
        learnt.left_open.append("The files in which bundles of one name differ.")
    return learnt


def _files_of(bundle: Bundle, inspection: Inspection) -> Counter[str]:
    entries = []
    for binary in bundle.binaries:
        if binary in inspection.facts and inspection.facts[binary].kind not in _UNPINNED_KINDS:
            entries += [one for one in binary.places if one.is_installed and not one.is_compressed]
    files = [bundle.item(entry) for entry in entries if entry.type == "file"]
    found: Counter[str] = Counter()
    for path in (entry.inner for entry in entries):
        if len(path.layers) > 1 and path.archive.name.endswith(".a"):
            found[f"{path_pattern(path).rpartition('/')[0]}/*"] = 1
        elif "*" in (pattern := path_pattern(path)):
            patterns = PatternSet.of([pattern], Domain.CONTENTS)
            found[pattern] = max(1, sum(map(patterns.matches, files)))
        else:
            found[pattern] = 1
    return found


def _checks(pins: Pins, kinds: Sequence[str]) -> Iterator[list[str]]:
    """Where a pattern matches several files, one of them could stand in for another."""
    contents = option("contents", "kind", kinds)
    if single := sorted(pattern for pattern, count in pins if count == 1):
        yield [*contents, listed("require", single, indent=6)]
    for pattern, count in sorted(pins):
        if count > 1:
            least = f"      count: {{of: {flow(pattern)}, min: {count}}}"
            yield [*contents, "      type: file", least]


def _only_bundles(names: Sequence[str], bundles: Sequence[Bundle]) -> list[str]:
    """`app-*.tgz`, for `app-1.0.tgz`, must not take in `app-1.0-cuda12.tgz`."""
    matched = [one for one in bundles if any(fnmatchcase(one.base_name, name) for name in names)]
    others = sorted(set(map(bundle_pattern, matched)).difference(names))
    lines = ["    when:", listed("bundle", names, indent=6)]
    return [*lines, "    unless:", listed("bundle", others, indent=6)] if others else lines
