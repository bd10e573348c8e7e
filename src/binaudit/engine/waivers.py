"""Which waivers cover a finding, and which no longer cover any."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from datetime import date

from binaudit.engine.findings import Draft
from binaudit.engine.fingerprint import Fingerprinter, Place
from binaudit.errors import suggest
from binaudit.model.findings import Finding
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.model.results import RuleResult
from binaudit.names.libraries import base_name, library_forms
from binaudit.names.stable import stable_library
from binaudit.policy.loaded import Policy, Waiver
from binaudit.policy.models import STALE_WAIVER

_STALE_DESCRIPTION = "A waiver that matches nothing would hide the next real finding"
_STALE_HELP = "Delete the waiver, or correct its rule, files or subject."
_ANY_KEY = ""
_PLAIN_NAME = re.compile(r"\w+")
_PLAIN_PATH = re.compile(r"[\w./+-]*\w")


class WaiverIndex:
    """Thousands of waivers need not each be tried on thousands of findings.

    A waiver is filed under keys, and a finding that it covers has one of them.
    """

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._waivers = waivers
        self._positions: dict[str, dict[str, list[int]]] = {}  # by rule, then by key
        for position, waiver in enumerate(waivers):
            by_key = self._positions.setdefault(waiver.keys.rule, defaultdict(list))
            for key in _keys_of_waiver(waiver):
                by_key[key].append(position)

    def covering(self, draft: Draft) -> list[Waiver]:
        """In the order of the policy, expired or not."""
        by_key = self._positions.get(draft.finding.rule)
        if by_key is None:
            return []
        positions = {position for key in _keys_of_draft(draft) for position in by_key.get(key, ())}
        likely = (self._waivers[position] for position in sorted(positions))
        return [waiver for waiver in likely if _covers(waiver, draft)]


def _covers(waiver: Waiver, draft: Draft) -> bool:
    subject = Item(draft.finding.subject, version=draft.violation.version)
    if waiver.keys.subject is not None and not waiver.keys.subject.matches(subject):
        return False
    files = waiver.keys.files
    return files is None or any(map(files.matches, draft.context.site.names))


def _keys_of_waiver(waiver: Waiver) -> set[str]:
    files, subject = waiver.keys.files, waiver.keys.subject
    if files and all(map(_PLAIN_PATH.fullmatch, files.texts)):
        return set(map(_file_key, files.texts))
    if subject and not files and all(map(_PLAIN_NAME.fullmatch, subject.texts)):
        return set(subject.texts)
    return {_ANY_KEY}


def _keys_of_draft(draft: Draft) -> set[str]:
    subject = draft.finding.subject
    keys = {_ANY_KEY, subject, subject.partition(":")[0], base_name(subject)}
    keys.update(library_forms(subject))
    for name in draft.context.site.names:
        keys.update((_file_key(name.name), _file_key(str(name.location))))
    return keys


def _file_key(path: str) -> str:
    return "/" + base_name(path).partition(".so")[0]


def waived(finding: Finding, waivers: Sequence[Waiver], today: date) -> Finding:
    """If all its waivers have expired, the finding stays and says so."""
    if not waivers:
        return finding
    for waiver in waivers:
        if waiver.keys.expires is None or waiver.keys.expires >= today:
            return replace(finding, status="waived", excuse=waiver.keys.reason)
    origin = waivers[0].origin
    note = f"its waiver at {origin.file}:{origin.line} expired on {waivers[0].keys.expires}"
    return replace(finding, evidence=(*finding.evidence, note))


def stale_waivers(policy: Policy, used: Set[Waiver], running: Set[str]) -> list[Finding]:
    """`running` holds the ids of the rules that `vars` and `bundle` conditions let run."""
    if policy.stale_waivers == "off":
        return []
    skipped = {rule.id for rule in policy.rules if rule.keys.severity != "off"} - running
    stale = [
        waiver
        for waiver in policy.waivers
        if waiver not in used and not waiver.origin.built_in and waiver.keys.rule not in skipped
    ]
    stale.sort(key=lambda waiver: (waiver.origin.file, waiver.keys.rule))
    fingerprinter = Fingerprinter()
    return [_stale_finding(waiver, policy, fingerprinter) for waiver in stale]


def _stale_finding(waiver: Waiver, policy: Policy, fingerprinter: Fingerprinter) -> Finding:
    assert policy.stale_waivers != "off"
    rule, origin = waiver.keys.rule, waiver.origin
    evidence = [f"line {origin.line}: {waiver.keys.reason}"]
    known = [other.id for other in policy.rules]
    if rule not in known:
        evidence += ["there is no such rule", suggest(rule, known)]
    check, operator = "waivers", "stale"
    fingerprint = fingerprinter.next(
        rule=STALE_WAIVER,
        check=check,
        operator=operator,
        place=Place(),
        subject=stable_library(rule),
    )
    return Finding(
        rule=STALE_WAIVER,
        check=check,
        operator=operator,
        status="fail",
        severity=policy.stale_waivers,
        location=Location(origin.file),
        subject=rule,
        problem="has {n} waiver{s} that matched nothing",
        evidence=tuple(evidence),
        help=_STALE_HELP,
        policy=origin,
        fingerprint=fingerprint,
    )


def stale_waiver_results(findings: Iterable[Finding]) -> list[RuleResult]:
    """The built-in rule is listed only where it found something."""
    first = next((finding for finding in findings if finding.rule == STALE_WAIVER), None)
    if first is None:
        return []
    result = RuleResult(
        id=STALE_WAIVER,
        description=_STALE_DESCRIPTION,
        help=_STALE_HELP,
        severity=first.severity,
        file_locations=(first.location,),
    )
    return [result]
