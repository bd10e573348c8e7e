"""The rules that hold a later build to what this one has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from binaudit.checks.hardening.features import FEATURES
from binaudit.commands.init.cards import files_by_pin
from binaudit.commands.init.selectors import BuildTree, file_pattern, file_patterns, library_pattern
from binaudit.commands.init.writing import Learnt, listed, numbered, only_files, option, rule
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.model.location import InnerPath
from binaudit.names.libraries import is_fixed_path, without_hashes
from binaudit.policy.nodes import flow

_MOST_FILE_PATTERNS = 12
_FEATURES_IN_DEFAULT_POLICY = ("nx", "no_textrel", "no_wx")
# A new file may rightly show no trace of these, so their rule names the files that have them now.
_INFERRED_FEATURES = ("canary", "fortify")


class _Selection(NamedTuple):
    """The files that a rule applies to."""

    patterns: tuple[str, ...]
    excludes: bool = False

    def lines(self) -> list[str]:
        if self.excludes:
            return [listed("exclude", self.patterns, indent=4)]
        # A feature may cease to apply, as `fortify` does to a file that calls nothing fortifiable.
        return only_files(self.patterns, optional=True)


def learn_dependencies(inspection: Inspection) -> Learnt:
    build_tree = BuildTree(inspection.bundles)
    needed = rule(
        "known-dependencies",
        "A new dependency must be shipped or installed by users",
        option("needed", "allow", _libraries("needed", inspection, build_tree)),
    )
    opened = rule(
        "known-dlopen-names",
        "A library that is opened at run time is a dependency that no linker shows",
        option("dlopen", "allow", _libraries("dlopen", inspection, build_tree)),
    )
    return Learnt(
        rules=[needed, opened, _search_paths(inspection, build_tree)],
        left_open=["Library names that are computed at run time and passed to dlopen."],
    )


def _in_any_file(inspection: Inspection, subject: str) -> set[str]:
    found: set[str] = set()
    for facts in inspection.facts.values():
        found.update(facts.subjects[subject])
    return found


def _libraries(subject: str, inspection: Inspection, build_tree: BuildTree) -> list[str]:
    own = _in_any_file(inspection, "soname")
    for bundle in inspection.bundles:
        own.update(entry.name for entry in bundle.entries if entry.binary)

    names = set()
    for name in _in_any_file(inspection, subject):
        # The build's own libraries get new versions and hashes with each release. A new version
        # of any other library is a new dependency.
        is_own = name in own or without_hashes(name) != name
        if is_own and not is_fixed_path(name):
            names.add(library_pattern(name))
        elif name:
            names.add(build_tree.pattern(name))
    return sorted(names)


def _search_paths(inspection: Inspection, build_tree: BuildTree) -> str:
    entries = _in_any_file(inspection, "search_path")
    lines = option("search_path", "allow", sorted({build_tree.pattern(one) for one in entries}))
    # A pattern for a path into the build tree leaves its start open, and so allows more.
    if any(build_tree.holds(entry) for entry in entries):
        most_absolute = max(_count_absolute_entries(facts) for facts in inspection.facts.values())
        lines.append(f'      count: {{of: "/*", max: {most_absolute}}}')
    why = "A new search path is often a leak from the build machine"
    return rule("known-search-paths", why, lines)


def _count_absolute_entries(facts: FileFacts) -> int:
    return sum(entry.startswith("/") for entry in facts.subjects["search_path"])


def learn_devices(inspection: Inspection) -> Learnt:
    by_targets: dict[tuple[str, ...], list[InnerPath]] = defaultdict(list)
    for binary, facts in inspection.facts.items():
        by_targets[facts.subjects["gpu"]].append(binary.inner)
    targets = []
    for names, files in by_targets.items():
        others = [path for key, paths in by_targets.items() if key != names for path in paths]
        if names:
            targets.append(_only(files, others, inspection) + option("gpu", "exactly", names))

    everything = {binary.inner for binary in inspection.facts}
    cards = [
        _only(files, everything.difference(files), inspection) + pin.lines()
        for pin, files in files_by_pin(inspection).items()
    ]
    rules = numbered("device-targets", "A lost target drops its GPUs", targets)
    why = "The cards and drivers that run this code must go on running it"
    return Learnt(rules=rules + numbered("keep-cards", why, cards))


def _only(
    files: Iterable[InnerPath], others: Iterable[InnerPath], inspection: Inspection
) -> list[str]:
    return only_files(file_patterns(files, others), optional=len(inspection.bundles) > 1)


def learn_hardening(inspection: Inspection) -> Learnt:
    features_by_selection: dict[_Selection | None, list[str]] = defaultdict(list)
    scattered = []  # those whose files would take too many patterns to name
    for feature in FEATURES:
        if feature in _FEATURES_IN_DEFAULT_POLICY:
            continue
        lacking = _files_in_state(inspection, feature, ("fail", "unknown"))
        having = _distinguishable(_files_in_state(inspection, feature, ("pass",)), lacking)
        if not having:
            continue
        selection = _select(feature, inspection, having=having, lacking=lacking)
        if selection is None or len(selection.patterns) <= _MOST_FILE_PATTERNS:
            features_by_selection[selection].append(feature)
        else:
            scattered.append(f"{feature} ({len(having)} of {len(having) + len(lacking)} files)")

    rules = [_kept_features(*kept) for kept in features_by_selection.items()]
    left_open = [
        "Hardening that can no longer be seen in a file: that is reported, and does not block."
    ]
    if scattered:
        left_open.append(
            f"Too scattered to pin: {', '.join(scattered)}. See `binaudit inspect -q`."
        )
    return Learnt(rules=rules, left_open=left_open)


def _kept_features(selection: _Selection | None, features: list[str]) -> str:
    name = features[0].replace("_", "-") if selection else "hardening"
    lines = selection.lines() if selection else []
    lines.append("    on_unknown: warn")  # as when the last fortified call goes away
    lines.append(f"    hardening: {{require: {flow(features)}}}")
    return rule(f"keep-{name}", "Hardening that is there must stay", lines)


def _files_in_state(inspection: Inspection, feature: str, states: Sequence[str]) -> list[InnerPath]:
    files = inspection.facts.items()
    return [binary.inner for binary, facts in files if facts.hardening[feature] in states]


def _distinguishable(files: Sequence[InnerPath], others: Sequence[InnerPath]) -> list[InnerPath]:
    """Two copies of a library may differ only in a hash, which no lasting pattern tells apart."""
    patterns_of_others = {file_pattern(path) for path in others}
    return [path for path in files if file_pattern(path) not in patterns_of_others]


def _select(
    feature: str,
    inspection: Inspection,
    *,
    having: Sequence[InnerPath],
    lacking: Sequence[InnerPath],
) -> _Selection | None:
    """The shortest way to name the files that have a feature. None if that is every file."""
    if feature in _INFERRED_FEATURES:
        one_by_one = sorted({file_pattern(path) for path in having})
        if len(one_by_one) <= _MOST_FILE_PATTERNS:
            return _Selection(tuple(one_by_one))
    if not lacking:
        return None

    included = file_patterns(having, lacking)
    excluded = file_patterns(lacking, having)
    # An `exclude` that leaves a bundle no file would cause a notice in every run.
    paths = ({binary.inner for binary in bundle.binaries} for bundle in inspection.bundles)
    empties_a_bundle = any(map(set(lacking).issuperset, paths))
    if len(included) < len(excluded) or (empties_a_bundle and len(included) <= _MOST_FILE_PATTERNS):
        return _Selection(tuple(included))
    return _Selection(tuple(excluded), excludes=True)
