"""A first policy, learnt from a build that is known to be good."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from binaudit.checks.hardening.features import FEATURES
from binaudit.commands.inspection import Survey
from binaudit.commands.selectors import file_pattern, file_patterns, literal, search_path_pattern
from binaudit.engine.audit import Request, run_audit
from binaudit.engine.session import Settings
from binaudit.errors import InputError
from binaudit.model.results import Report
from binaudit.names.libraries import library_stem, without_hashes
from binaudit.names.versions import WELL_KNOWN_FAMILIES, family_among, newest, release_of
from binaudit.policy.load import load_files
from binaudit.policy.nodes import PolicyFile, flow

_WIDTH = 108
_MOST_FILE_PATTERNS = 12
_MOST_WAIVERS_A_RULE = 4
_INFERRED = (
    "canary",
    "fortify",
)  # a new file may rightly show no trace of these, so files are named
_IN_DEFAULT = ("nx", "no_textrel", "no_wx")
_HEADING = """\
# Learnt by `binaudit init` from a known-good build. Review it, commit it as binaudit.yaml, then tighten it:
# `binaudit explain` lists the checks, and the built-in policies that `extends` can add.
version: 1
extends: [default@1]
# targets: [build/lib]    # what `binaudit check` looks at when it is given no path

rules:"""


def first_policy(paths: Sequence[str], survey: Survey, settings: Settings) -> str:
    learner = _Learner(survey)
    rules = [
        *learner.needed(),
        *learner.search_paths(),
        *learner.versions(),
        *learner.device_targets(),
        *learner.hardening(),
    ]
    text = "\n".join([_HEADING, *rules]).rstrip() + "\n"
    # Running the draft finds what `default` objects to, and proves that the build passes the result.
    policy = load_files([PolicyFile("binaudit.yaml", Path("binaudit.yaml"), text=text)], {})
    report = run_audit(policy, Request(paths, settings=settings))
    if report.errors:
        raise InputError("\n".join(f"{error.file}: {error.message}" for error in report.errors))
    if waivers := list(learner.waivers(report)):
        text += "\n# Found in this build. Fix each and delete its waiver, or replace REVIEW with a real reason.\n"
        text += "\n".join(["waivers:", *waivers]) + "\n"
    return text


def _list(key: str, values: Iterable[str], indent: int) -> str:
    """A key with its list in flow style, wrapped."""
    lines = [f"{' ' * indent}{key}: ["]
    for value in map(flow, values):
        if len(lines[-1]) + len(value) > _WIDTH and not lines[-1].endswith("["):
            lines[-1:] = [lines[-1].rstrip(), " " * (indent + 2)]
        lines[-1] += f"{value}, "
    return "\n".join(lines).removesuffix(", ") + "]"


def _rule(id: str, description: str, *lines: str) -> str:
    return "\n".join([f"  - id: {id}", f"    description: {description}", *filter(None, lines), ""])


class _Learner:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._files = [(binary.names[0].old_inner, facts) for binary, facts in survey.facts.items()]
        self._inner = {facts.path: inner for inner, facts in self._files}

    def _all(self, subject: str) -> list[str]:
        return sorted({item for _, facts in self._files for item in facts.subjects[subject]})

    def _selector(self, key: str, patterns: list[str]) -> str:
        optional = (
            "\n    optional: true" if key == "files" and len(self._survey.bundles) > 1 else ""
        )
        return _list(key, patterns, 4) + optional if patterns else ""

    def needed(self) -> Iterator[str]:
        # The build's own libraries get new versions and hashes. Another's new version is a new dependency.
        own = {
            *self._all("soname"),
            *(e.name for bundle in self._survey.bundles for e in bundle.entries if e.binary),
        }
        names = {
            library_stem(n) if n in own or without_hashes(n) != n else n
            for n in self._all("needed")
        }
        patterns = sorted(search_path_pattern(name, self._survey.bundles) for name in names if name)
        allowed = _list("allow", patterns, 6)
        yield _rule(
            "known-dependencies",
            "A new dependency must be shipped or installed by users",
            "    needed:",
            allowed,
        )

    def search_paths(self) -> Iterator[str]:
        patterns = sorted(
            {search_path_pattern(entry, self._survey.bundles) for entry in self._all("search_path")}
        )
        lines = ["    search_path:", _list("allow", patterns, 6)]
        if any(pattern.startswith("/*") for pattern in patterns):
            most = max(
                sum(entry.startswith("/") for entry in f.subjects["search_path"])
                for _, f in self._files
            )
            lines.append(f'      count: {{of: "/*", max: {most}}}')
        yield _rule(
            "known-search-paths", "A new search path is often a leak from the build machine", *lines
        )

    def versions(self) -> Iterator[str]:
        by_machine: dict[str, set[str]] = defaultdict(set)
        for _, facts in self._files:
            if facts.subjects["needed"]:
                by_machine[facts.machine].update(facts.versions)
        for machine, versions in sorted(by_machine.items()):
            ceilings = newest(versions, WELL_KNOWN_FAMILIES)
            if any(name.startswith("libc.so.6") for name in self._all("needed")):
                ceilings.setdefault("GLIBC", "2.0")  # it needs no version yet, so any would be new
            words = sorted(
                v for v in versions if (f := family_among(v, ceilings)) and release_of(v, f) is None
            )
            several = len(by_machine) > 1
            if ceilings:
                yield _rule(
                    f"version-ceilings-{machine}" if several else "version-ceilings",
                    "A newer symbol version drops the systems that lack it",
                    f"    when: {{machine: {machine}}}" if several else "",
                    f"    versions:\n      max: {flow(ceilings)}",
                    _list("except", map(literal, words), 6) if words else "",
                )

    def device_targets(self) -> Iterator[str]:
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for inner, facts in self._files:
            groups[facts.subjects["gpu"]].append(inner)
        with_code = [targets for targets in groups if targets]
        for number, targets in enumerate(with_code, 1):
            others = [
                inner for other, paths in groups.items() if other != targets for inner in paths
            ]
            yield _rule(
                f"device-targets-{number}" if len(with_code) > 1 else "device-targets",
                "A lost target drops its GPUs",
                self._selector("files", file_patterns(groups[targets], others)),
                "    gpu:",
                _list("exactly", targets, 6),
            )

    def hardening(self) -> Iterator[str]:
        groups: dict[str, list[str]] = defaultdict(list)
        scattered = []
        for feature in (feature for feature in FEATURES if feature not in _IN_DEFAULT):
            having, lacking = (
                self._where(feature, states) for states in (("pass",), ("fail", "unknown"))
            )
            # Two copies of a library may differ only in a hash, which no lasting pattern can tell apart.
            twins = set(map(file_pattern, lacking))
            having = [inner for inner in having if file_pattern(inner) not in twins]
            if not having:
                continue
            choices = [
                ("exclude", file_patterns(lacking, having)),
                ("files", file_patterns(having, lacking)),
            ]
            key, patterns = min(choices, key=lambda choice: len(choice[1]))
            if (
                feature in _INFERRED
                and len(by_name := sorted(set(map(file_pattern, having)))) <= _MOST_FILE_PATTERNS
            ):
                key, patterns = "files", by_name
            if len(patterns) > _MOST_FILE_PATTERNS:
                scattered.append(f"{feature} ({len(having)} of {len(having) + len(lacking)} files)")
            else:
                groups[self._selector(key, patterns)].append(feature)
        for selector, features in groups.items():
            id = f"keep-{features[0].replace('_', '-')}" if selector else "keep-hardening"
            yield _rule(
                id,
                "Hardening that is there must stay",
                selector,
                f"    hardening: {{require: {flow(features)}}}",
            )
        if scattered:
            yield f"  # Too scattered to pin: {', '.join(scattered)}. See `binaudit inspect -q`."

    def _where(self, feature: str, states: Sequence[str]) -> list[str]:
        return [inner for inner, facts in self._files if facts.hardening[feature] in states]

    def waivers(self, report: Report) -> Iterator[str]:
        files: dict[tuple[str, str], set[str]] = defaultdict(set)
        problems = {}
        for finding in report.findings:
            subject = search_path_pattern(finding.subject, self._survey.bundles)
            files[finding.rule, subject].add(self._inner[finding.file])
            problems[finding.rule] = finding.problem.format(n="this", s="", y="y")
        subjects: dict[tuple[str, frozenset[str]], list[str]] = defaultdict(list)
        for (rule, subject), paths in sorted(files.items()):
            subjects[rule, frozenset(paths)].append(subject)
        for rule in problems:
            if len(groups := [key for key in subjects if key[0] == rule]) > _MOST_WAIVERS_A_RULE:
                names = sorted(name for key in groups for name in subjects.pop(key))
                subjects[rule, frozenset(path for _, paths in groups for path in paths)] = names
        for (rule, chosen), names in subjects.items():
            yield f"  - rule: {flow(rule)}\n    reason: {flow(f'REVIEW: it {problems[rule]}')}"
            yield _list("subject", names, 4)
            yield _list("files", file_patterns(chosen, set(self._inner.values()) - chosen), 4)
