"""Which waivers cover a finding, and which no longer cover any."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from datetime import date
from itertools import chain, product
from typing import NamedTuple

from binaudit.checks.framework.check import Check, Violation
from binaudit.checks.framework.list_check import SetCheck
from binaudit.errors import suggest
from binaudit.model.findings import Finding
from binaudit.model.identity import Fingerprinter, Identity, Site
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.model.results import RuleResult
from binaudit.names.libraries import base_name, library_forms
from binaudit.patterns import Domain, spellings
from binaudit.patterns.path_index import PathIndex
from binaudit.policy.loaded import Policy, Waiver
from binaudit.policy.models import STALE_WAIVER
from binaudit.releases.artifacts import unversioned_library

_STALE_DESCRIPTION = "A waiver that matches nothing would hide the next real finding"
_STALE_HELP = "Delete the waiver, or correct its rule, files or subject."
_ANY_KEY = ""
_PLAIN_NAME = re.compile(r"[\w.+-]+")


class Draft(NamedTuple):
    """A finding on its way through waivers and the baseline, with what they need to know."""

    finding: Finding
    violation: Violation
    check: Check
    site: Site


class WaiverIndex:
    """Thousands of waivers need not each be tried on thousands of findings.

    A waiver is filed by its files, and by keys of which a finding that it covers has one.
    """

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._waivers = waivers
        self._by_files = PathIndex([waiver.keys.files for waiver in waivers])
        self._positions: dict[str, dict[str, set[int]]] = {}  # by rule, then by key
        for position, waiver in enumerate(waivers):
            by_key = self._positions.setdefault(waiver.keys.rule, defaultdict(set))
            for key in _keys_of_waiver(waiver):
                by_key[key].add(position)

    def matching(self, draft: Draft) -> list[Waiver]:
        """Those that match it under any of its file's names, in the order of the policy."""
        by_key = self._positions.get(draft.finding.rule)
        if by_key is None:
            return []
        of_subject = [by_key[key] for key in _keys_of_draft(draft) if key in by_key]
        of_file = self._by_files.likely(chain.from_iterable(draft.site.names))
        positions = {at for one, other in product(of_subject, of_file) for at in one & other}
        likely = (self._waivers[position] for position in sorted(positions))
        return [waiver for waiver in likely if _matches(waiver, draft)]


def _matches(waiver: Waiver, draft: Draft) -> bool:
    subject = Item(draft.finding.subject, version=draft.violation.version)
    patterns = waiver.keys.subject
    if patterns is not None and not draft.check.is_waived_by(patterns, subject):
        return False
    return any(_names_file(waiver, names) for names in draft.site.names)


def _names_file(waiver: Waiver, names: Sequence[Item]) -> bool:
    files = waiver.keys.files
    return files is None or any(map(files.matches, names))


def _keys_of_waiver(waiver: Waiver) -> set[str]:
    subject = waiver.keys.subject
    if subject and all(map(_PLAIN_NAME.fullmatch, subject.texts)):
        # A segment's subject lacks the prefix that a waiver may give it.
        return {*subject.texts, *(text.removeprefix("PT_") for text in subject.texts)}
    return {_ANY_KEY}


def _keys_of_draft(draft: Draft) -> set[str]:
    subject = draft.finding.subject
    keys = {_ANY_KEY, subject, subject.partition(":")[0], base_name(subject)}
    keys.add(subject.rpartition(" ")[2])  # a type, without its keyword
    keys.update(library_forms(subject))
    if isinstance(draft.check, SetCheck) and draft.check.domain is Domain.KERNEL:
        keys.update(spellings.kernel(Item(subject)))
    return keys


def waived(draft: Draft, waivers: Sequence[Waiver], today: date) -> Finding:
    """A finding that its waivers no longer cover, or cover only in part, stays and says so."""
    finding = draft.finding
    if not waivers:
        return finding
    valid = [one for one in waivers if one.keys.expires is None or one.keys.expires >= today]
    if not valid:
        origin = waivers[0].origin
        note = f"its waiver at {origin.file}:{origin.line} expired on {waivers[0].keys.expires}"
        return replace(finding, evidence=(*finding.evidence, note))
    for names in draft.site.names:
        if not any(_names_file(waiver, names) for waiver in valid):
            note = f"no waiver covers this file where it lies as {names[0].location}"
            return replace(finding, evidence=(*finding.evidence, note))
    return replace(finding, status="waived", excuse=valid[0].keys.reason)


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
    identity = Identity(STALE_WAIVER, "waivers", "stale", subject=unversioned_library(rule))
    return Finding(
        rule=STALE_WAIVER,
        check=identity.check,
        operator=identity.operator,
        status="fail",
        severity=policy.stale_waivers,
        location=Location(origin.file),
        subject=rule,
        problem="has {n} waiver{s} that matched nothing",
        evidence=tuple(evidence),
        help=_STALE_HELP,
        advice=_STALE_HELP,
        policy=origin,
        identity=identity,
        fingerprint=fingerprinter.next(identity),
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
