"""Findings gathered by cause, and cut to length, for the reports that people read."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from binaudit.model.findings import Finding, SourcePlace
from binaudit.model.location import ARCHIVE_MARK, Location
from binaudit.model.results import Report
from binaudit.report.terminal import Style

_Thing = TypeVar("_Thing")

_PLACES_SHOWN = 3
_COMMANDS_SHOWN = 3
_LONGEST_CLAUSE = 200
# Prose seldom has so many commas.
_LONG_LIST = re.compile(r"(?P<start>.{100,}?[,;] )(?>.+?[,;] ){4,}(?P<end>.+)")


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Subjects that are at fault in the very same files."""

    files: Sequence[Location]
    subjects: Sequence[Sequence[Finding]]  # for each, its findings in the order of the files

    @property
    def headline(self) -> str:
        return self.subjects[0][0].headline(len(self.subjects))

    @property
    def names(self) -> list[str]:
        """A subject that is a mere label is known by its evidence."""
        names = [name_of(first) or first.detail for first, *_ in self.subjects]
        return [name for name in names if name]

    @property
    def evidence_varies(self) -> bool:
        return any(len({one.evidence for one in findings}) > 1 for findings in self.subjects)


@dataclass(frozen=True, kw_only=True)
class Block:
    """Findings that share a rule, a problem and the advice, which are told once."""

    findings: Sequence[Finding]
    causes: Sequence[Cause]  # those with the most files first
    why: str  # empty if an earlier block has said it

    def commands(self, style: Style) -> list[str]:
        fixes = list(dict.fromkeys(finding.fix for finding in self.findings if finding.fix))
        shown = [shlex.join(fix) for fix in fixes[: style.limit(_COMMANDS_SHOWN)]]
        if len(fixes) > len(shown):
            shown.append(f"# and {len(fixes) - len(shown)} more; -f sh writes them all")
        return shown


def grouped(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> list[list[_Thing]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())


def blocks_of(findings: Sequence[Finding], report: Report, style: Style) -> list[Block]:
    untold = {rule.id: rule.description for rule in report.rules}
    return [
        Block(findings=own, causes=_causes(own, style), why=untold.pop(own[0].rule, ""))
        for own in grouped(findings, key=_block_key)
    ]


def _block_key(one: Finding) -> Hashable:
    return one.rule, one.policy, one.check, one.status, one.severity, one.problem, one.advice


def _causes(findings: list[Finding], style: Style) -> list[Cause]:
    subjects = [[one] for one in findings] if style.verbose else grouped(findings, _subject_key)
    causes = [Cause(files=_files(own[0]), subjects=own) for own in grouped(subjects, key=_files)]
    return sorted(causes, key=lambda cause: -len(cause.files))


def _subject_key(finding: Finding) -> Hashable:
    if finding.subject_is_label:
        return finding.evidence
    return finding.subject, finding.identity.detail


def _files(findings: list[Finding]) -> tuple[Location, ...]:
    return tuple(dict.fromkeys(finding.location for finding in findings))


def name_of(finding: Finding) -> str:
    return "" if finding.subject_is_label else finding.shown_subject


def sole_archive(report: Report, style: Style) -> Location | None:
    """The archive that holds every file. A report names it once, and not in each path."""
    locations = [file.location for file in report.files]
    if style.verbose or not locations or not all(one.members for one in locations):
        return None
    artifacts = {one.artifact for one in locations}
    return Location(artifacts.pop()) if len(artifacts) == 1 else None


def evidence_of(finding: Finding, style: Style) -> list[str]:
    if style.verbose:
        return list(finding.evidence)
    own_archive = finding.location.artifact + ARCHIVE_MARK
    return [shortened(clause.replace(own_archive, ""), style) for clause in finding.evidence]


def shortened(text: str, style: Style) -> str:
    """Without the middle of a long list."""
    if len(text) > style.limit(_LONGEST_CLAUSE) and (parts := _LONG_LIST.fullmatch(text)):
        return f"{parts['start']}..., {parts['end']}"
    return text


def places_of(findings: Sequence[Finding], style: Style) -> list[str]:
    """Where in the source they arise."""
    places = list(dict.fromkeys(_place(one) for finding in findings for one in finding.source))
    shown = places[: style.limit(_PLACES_SHOWN)]
    if len(places) > len(shown):
        shown[-1] += f" (and {len(places) - len(shown)} more)"
    return shown


def _place(place: SourcePlace) -> str:
    line = f":{place.line}" if place.line else ""
    parts = [place.file and f"at {place.file}{line}", place.function and f"in {place.function}"]
    return ", ".join(part for part in parts if part)
