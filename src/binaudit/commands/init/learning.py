"""The rules that hold a later build to what this one has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from binaudit.checks.hardening.features import FEATURES
from binaudit.commands.init.cards import files_by_pin
from binaudit.commands.init.exports import learn_exports
from binaudit.commands.init.identity import learn_machines, learn_sonames
from binaudit.commands.init.learnt import (
    DeviceTargets,
    Hardening,
    KeptCards,
    KeptFeatures,
    LearntRules,
    ScatteredFeature,
    SearchPaths,
    Selection,
    VersionCeilings,
)
from binaudit.commands.init.selectors import BuildTree, Files, file_pattern, file_patterns, literal
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.model.location import InnerPath
from binaudit.names.libraries import is_fixed_path, library_stem, without_hashes
from binaudit.names.versions import WELL_KNOWN_FAMILIES, family_among, newest, release_of

_MOST_FILE_PATTERNS = 12
_FEATURES_IN_DEFAULT_POLICY = ("nx", "no_textrel", "no_wx")
# A new file may rightly show no trace of these, so their rule names the files that have them now.
_INFERRED_FEATURES = ("canary", "fortify")


def learn_rules(inspection: Inspection, *, exports_in: str | None) -> LearntRules:
    build_tree = BuildTree(inspection.bundles)
    files = Files(inspection.bundles, inspection.facts)
    return LearntRules(
        machines=learn_machines(inspection, files),
        sonames=learn_sonames(inspection, files),
        exports=learn_exports(inspection, files, exports_in) if exports_in else None,
        needed=_libraries("needed", inspection, build_tree),
        dlopen=_libraries("dlopen", inspection, build_tree),
        search_paths=_search_paths(inspection, build_tree),
        versions=list(_version_ceilings(inspection)),
        device_targets=list(_device_targets(inspection)),
        cards=list(_cards(inspection)),
        hardening=_hardening(inspection),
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
            names.add(library_stem(name))
        else:
            names.add(name)
    return sorted(build_tree.pattern(name) for name in names if name)


def _search_paths(inspection: Inspection, build_tree: BuildTree) -> SearchPaths:
    entries = _in_any_file(inspection, "search_path")
    most_absolute = None
    if any(build_tree.holds(entry) for entry in entries):
        most_absolute = max(_count_absolute_entries(facts) for facts in inspection.facts.values())
    allowed = sorted({build_tree.pattern(entry) for entry in entries})
    return SearchPaths(allowed=allowed, most_absolute=most_absolute)


def _count_absolute_entries(facts: FileFacts) -> int:
    return sum(entry.startswith("/") for entry in facts.subjects["search_path"])


def _version_ceilings(inspection: Inspection) -> Iterator[VersionCeilings]:
    by_machine: dict[str, set[str]] = defaultdict(set)
    for facts in inspection.facts.values():
        if facts.subjects["needed"]:
            by_machine[facts.machine].update(facts.versions)
    needs_glibc = any(name.startswith("libc.so.6") for name in _in_any_file(inspection, "needed"))

    for machine, versions in sorted(by_machine.items()):
        ceilings = newest(versions, WELL_KNOWN_FAMILIES)
        if needs_glibc:
            ceilings.setdefault("GLIBC", "2.0")  # if it needs no version yet, any would be new
        if not ceilings:
            continue
        exceptions = []
        for version in sorted(versions):
            family = family_among(version, ceilings)
            if family and release_of(version, family) is None:
                exceptions.append(literal(version))
        yield VersionCeilings(
            machine=machine if len(by_machine) > 1 else None,
            ceilings=ceilings,
            exceptions=exceptions,
        )


def _device_targets(inspection: Inspection) -> Iterator[DeviceTargets]:
    files_by_targets: dict[tuple[str, ...], list[InnerPath]] = defaultdict(list)
    for binary, facts in inspection.facts.items():
        files_by_targets[facts.subjects["gpu"]].append(binary.inner)

    for targets, files in files_by_targets.items():
        if not targets:
            continue
        others = []
        for other_targets, other_files in files_by_targets.items():
            if other_targets != targets:
                others += other_files
        yield DeviceTargets(
            selection=_only(file_patterns(files, others), inspection), targets=targets
        )


def _cards(inspection: Inspection) -> Iterator[KeptCards]:
    everything = {binary.inner for binary in inspection.facts}
    for pin, files in files_by_pin(inspection).items():
        patterns = file_patterns(files, everything.difference(files))
        yield KeptCards(selection=_only(patterns, inspection), pin=pin)


def _hardening(inspection: Inspection) -> Hardening:
    features_by_selection: dict[Selection | None, list[str]] = defaultdict(list)
    scattered = []
    for feature in FEATURES:
        if feature in _FEATURES_IN_DEFAULT_POLICY:
            continue
        lacking = _files_in_state(inspection, feature, ("fail", "unknown"))
        having = _distinguishable(_files_in_state(inspection, feature, ("pass",)), lacking)
        if not having:
            continue

        selection = _select(feature, having=having, lacking=lacking)
        if selection is None or len(selection.patterns) <= _MOST_FILE_PATTERNS:
            features_by_selection[selection].append(feature)
            continue
        judged = len(having) + len(lacking)
        scattered.append(
            ScatteredFeature(name=feature, files_having=len(having), files_judged=judged)
        )

    kept = [
        KeptFeatures(selection=selection, features=features)
        for selection, features in features_by_selection.items()
    ]
    return Hardening(kept=kept, scattered=scattered)


def _files_in_state(inspection: Inspection, feature: str, states: Sequence[str]) -> list[InnerPath]:
    files = inspection.facts.items()
    return [binary.inner for binary, facts in files if facts.hardening[feature] in states]


def _distinguishable(files: Sequence[InnerPath], others: Sequence[InnerPath]) -> list[InnerPath]:
    """Two copies of a library may differ only in a hash, which no lasting pattern tells apart."""
    patterns_of_others = {file_pattern(path) for path in others}
    return [path for path in files if file_pattern(path) not in patterns_of_others]


def _select(
    feature: str,
    *,
    having: Sequence[InnerPath],
    lacking: Sequence[InnerPath],
) -> Selection | None:
    """The shortest way to name the files that have a feature. None if that is every file."""
    if feature in _INFERRED_FEATURES:
        one_by_one = sorted({file_pattern(path) for path in having})
        if len(one_by_one) <= _MOST_FILE_PATTERNS:
            return _wherever_it_applies(one_by_one)
    if not lacking:
        return None

    included = file_patterns(having, lacking)
    excluded = file_patterns(lacking, having)
    if len(included) < len(excluded):
        return _wherever_it_applies(included)
    return Selection(key="exclude", patterns=tuple(excluded))


def _wherever_it_applies(patterns: Sequence[str]) -> Selection:
    """A feature may cease to apply, as `fortify` does to a file that calls nothing fortifiable."""
    return Selection(key="files", patterns=tuple(patterns), optional=True)


def _only(patterns: Sequence[str], inspection: Inspection) -> Selection:
    return Selection(key="files", patterns=tuple(patterns), optional=len(inspection.bundles) > 1)
