"""Findings gathered by cause, and cut to length, for the reports that people read."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from binaudit.checks.framework.advice import TRACE_SYMBOL
from binaudit.model.findings import HOW_TO_ACCEPT, Finding
from binaudit.model.location import ARCHIVE_MARK, Location
from binaudit.model.results import Report
from binaudit.names.shell import shell_line
from binaudit.report.terminal import Style

_Thing = TypeVar("_Thing")

_PLACES_SHOWN = 3
_COMMANDS_SHOWN = 3
_LONGEST_CLAUSE = 200
# Prose seldom has so many commas.
_LONG_LIST = re.compile(r"(?P<start>.{100,}?[,;] )(?>.+?[,;] ){4,}(?P<end>.+)")


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One thing at fault, with its finding in each file. The first gives the evidence."""

    findings: Sequence[Finding]
    style: Style

    @property
    def name(self) -> str:
        first = self.findings[0]
        return "" if first.subject_is_label else first.shown_subject

    @property
    def evidence(self) -> list[str]:
        first = self.findings[0]
        if self.style.verbose:
            return [*first.evidence, *([f"reason: {first.excuse}"] if first.excuse else [])]
        archive = first.location.artifact + ARCHIVE_MARK
        return [shortened(clause.replace(archive, ""), self.style) for clause in first.evidence]

    @property
    def places(self) -> list[str]:
        places = list(dict.fromkeys(one for found in self.findings for one in found.source))
        told = set(re.findall(r"\b(?:in|by) (\w+)", " ".join(self.evidence)))
        places = [place for place in places if place.file or place.function not in told]
        places.sort(key=lambda place: not place.is_in_checkout)
        shown = [str(place) for place in places[: self.style.limit(_PLACES_SHOWN)]]
        is_cut = any(found.has_more_sites for found in self.findings)
        if shown and (is_cut or len(places) > len(shown)):
            shown[-1] += " (and more)"  # no count, since not all were sought
        has_lines = any(place.file for place in places)
        return shown if has_lines or not shown else [", ".join(shown)]


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Subjects that are at fault in the very same files."""

    files: Sequence[Location]
    subjects: Sequence[Subject]
    headline: str

    @property
    def names(self) -> list[str]:
        """A subject that is a mere label is known by its evidence."""
        return [one.name or "; ".join(one.evidence) for one in self.subjects]


@dataclass(frozen=True, kw_only=True)
class Block:
    """Causes that share a rule, a problem and the advice, which are told once."""

    first: Finding
    causes: Sequence[Cause]  # those with the most files first
    why: str  # empty if an earlier block has said it
    advice: str
    commands: Sequence[str]


def grouped(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> list[list[_Thing]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())


def blocks_of(findings: Sequence[Finding], report: Report, style: Style) -> list[Block]:
    untold = {rule.id: rule.description for rule in report.rules}
    blocks = [part for own in grouped(findings, _block_key) for part in _by_advice(own)]
    return [_block(own, untold.pop(own[0].rule, ""), style) for own in blocks]


def _by_advice(findings: list[Finding]) -> list[list[Finding]]:
    """Advice that only adds a sentence to another stands for both."""
    texts = sorted(dict.fromkeys(one.advice for one in findings), key=len, reverse=True)
    return grouped(findings, lambda one: next(x for x in texts if x.startswith(one.advice)))


def _block(findings: list[Finding], why: str, style: Style) -> Block:
    advice = max((finding.advice for finding in findings), key=len)
    if any(finding.source for finding in findings):
        advice = advice.replace(TRACE_SYMBOL, "")
    fixes = list(dict.fromkeys(finding.fix for finding in findings if finding.fix))
    commands = [shell_line(fix) for fix in fixes[: style.limit(_COMMANDS_SHOWN)]]
    if len(fixes) > len(commands):
        commands.append(f"# and {len(fixes) - len(commands)} more; -f sh writes them all")
    causes = sorted(_causes(findings, style), key=lambda cause: -len(cause.files))
    return Block(first=findings[0], causes=causes, why=why, advice=advice, commands=commands)


def _block_key(one: Finding) -> Hashable:
    return one.rule, one.policy, one.check, one.status, one.severity, one.problem


def _causes(findings: list[Finding], style: Style) -> Iterator[Cause]:
    by_subject = [[one] for one in findings] if style.verbose else grouped(findings, _subject_key)
    for own in grouped(by_subject, key=_files):
        own.sort(key=is_in_checkout, reverse=True)
        subjects = [Subject(findings=found, style=style) for found in own]
        yield Cause(files=_files(own[0]), subjects=subjects, headline=own[0][0].headline(len(own)))


def is_in_checkout(findings: Iterable[Finding]) -> bool:
    return any(place.is_in_checkout for finding in findings for place in finding.source)


def _subject_key(finding: Finding) -> Hashable:
    if finding.subject_is_label:
        return finding.evidence
    return finding.subject, finding.identity.detail


def _files(findings: list[Finding]) -> tuple[Location, ...]:
    return tuple(dict.fromkeys(finding.location for finding in findings))


def how_to_accept(blocks: Sequence[Block]) -> str:
    """For the reader of a built-in's findings, who may never have seen a policy."""
    rules = [one.first.rule for one in blocks if one.first.policy.built_in and one.first.active]
    return HOW_TO_ACCEPT.format(rules[0]) if rules else ""


def sole_archive(report: Report, style: Style) -> Location | None:
    """The archive that holds every file. A report names it once, and not in each path."""
    locations = [one.location for one in report.files] + [one.location for one in report.findings]
    artifacts = {location.artifact for location in locations}
    if style.verbose or len(artifacts) > 1 or not any(one.members for one in locations):
        return None
    return Location(artifacts.pop())


def shortened(text: str, style: Style) -> str:
    """Without the middle of a long list."""
    if len(text) > style.limit(_LONGEST_CLAUSE) and (parts := _LONG_LIST.fullmatch(text)):
        return f"{parts['start']}..., {parts['end']}"
    return text
