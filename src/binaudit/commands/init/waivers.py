"""The waivers that let a build pass with the findings that it has today."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from binaudit.commands.init.selectors import BuildTree, file_pattern, file_patterns
from binaudit.commands.init.writing import listed
from binaudit.commands.inspection import Inspection
from binaudit.inputs.nested import nested_packages
from binaudit.model.findings import Finding
from binaudit.model.location import BUNDLE_ROOT, InnerPath, Location
from binaudit.policy.nodes import flow

_MOST_WAIVERS_A_RULE = 4
_MOST_FILES_BY_NAME = 12
_HEADING = """
# Found in this build. Fix each and delete its waiver, or replace REVIEW with a real reason.
waivers:"""


@dataclass(frozen=True, kw_only=True)
class _Scope:
    """A rule, and the files in which it is waived."""

    rule: str
    files: frozenset[InnerPath]


def learn_waivers(findings: Sequence[Finding], inspection: Inspection) -> str:
    if not findings:
        return ""
    problems = {}
    for finding in findings:
        problems[finding.rule] = finding.problem.format(n="this", s="", y="y")

    subjects_by_scope = _subjects_by_scope(findings, inspection)
    for rule in problems:
        subjects_by_scope = _merged_if_many(rule, subjects_by_scope)

    all_files = {entry.inner for binary in inspection.facts for entry in binary.places}
    lines = [_HEADING]
    for scope, subjects in subjects_by_scope.items():
        reason = f"REVIEW: it {problems[scope.rule]}"
        lines += [
            f"  - rule: {flow(scope.rule)}",
            f"    reason: {flow(reason)}",
            listed("subject", subjects, indent=4),
        ]
        if BUNDLE_ROOT not in scope.files:
            lines.append(listed("files", _patterns(scope.files, all_files), indent=4))
    return "\n".join(lines) + "\n"


def _patterns(files: frozenset[InnerPath], all_files: set[InnerPath]) -> list[str]:
    patterns = sorted(set(map(file_pattern, files)))
    if len(patterns) > _MOST_FILES_BY_NAME and files <= all_files:
        patterns = file_patterns(files, all_files - files)
    if all(len(path.layers) == 1 for path in files):
        return patterns
    # To the rules of its format, a nested package is a bundle with a root of its own.
    return [pattern.removeprefix("/") for pattern in patterns]


def _paths_by_location(inspection: Inspection) -> dict[Location, list[InnerPath]]:
    """What a waiver must name. A finding about a whole package goes by the package's name alone."""
    paths: dict[Location, list[InnerPath]] = {}
    for bundle in inspection.bundles:
        paths |= {entry.location: [entry.inner] for entry in bundle.entries}
        packages = set(nested_packages(bundle))
        names = {one.location: one.name for one in bundle.entries if one.inner in packages}
        if bundle.form == "archive":
            names[bundle.location] = bundle.base_name
        paths |= {location: [BUNDLE_ROOT.member(name)] for location, name in names.items()}
    return paths | {one.location: [at.inner for at in one.places] for one in inspection.facts}


def _subjects_by_scope(
    findings: Sequence[Finding], inspection: Inspection
) -> Mapping[_Scope, list[str]]:
    """Subjects that break one rule in the very same files share a waiver."""
    build_tree = BuildTree(inspection.bundles)
    paths = _paths_by_location(inspection)
    files_by_subject: dict[tuple[str, str], set[InnerPath]] = defaultdict(set)
    for finding in findings:
        subject = build_tree.pattern(finding.subject)
        files_by_subject[finding.rule, subject].update(paths.get(finding.location, [BUNDLE_ROOT]))

    found: dict[_Scope, list[str]] = defaultdict(list)
    for (rule, subject), files in sorted(files_by_subject.items()):
        found[_Scope(rule=rule, files=frozenset(files))].append(subject)
    return found


def _merged_if_many(
    rule: str, subjects_by_scope: Mapping[_Scope, list[str]]
) -> Mapping[_Scope, list[str]]:
    """Too many waivers of one rule become a single, wider one, which comes last."""
    scopes = [scope for scope in subjects_by_scope if scope.rule == rule]
    if len(scopes) <= _MOST_WAIVERS_A_RULE:
        return subjects_by_scope

    merged = dict(subjects_by_scope)
    files: set[InnerPath] = set()
    subjects = []
    for scope in scopes:
        files.update(scope.files)
        subjects += merged.pop(scope)
    merged[_Scope(rule=rule, files=frozenset(files))] = sorted(subjects)
    return merged
