"""Applies waivers, and finds those that no longer match anything."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from binaudit.engine.fingerprint import identity_of
from binaudit.engine.ledger import Draft
from binaudit.errors import suggest
from binaudit.model.findings import Finding
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.names.libraries import base_name, library_forms
from binaudit.policy.loaded import Policy, Waiver
from binaudit.policy.models import STALE_WAIVER

STALE_DESCRIPTION = "A waiver that matches nothing would hide the next real finding"
STALE_HELP = "Delete the waiver, or correct its rule, files or subject."


def _covers(waiver: Waiver, draft: Draft) -> bool:
    files, subject = waiver.keys.files, waiver.keys.subject
    return (
        subject is None or subject.matches(Item(draft.finding.subject, version=draft.version))
    ) and (files is None or any(map(files.matches, draft.paths)))


def _file_key(path: str) -> str:
    return "/" + base_name(path).partition(".so")[0]


def _waiver_keys(waiver: Waiver) -> set[str]:
    """A finding that the waiver covers has one of these keys, so it need not be tried on every other."""
    files, subject = waiver.keys.files, waiver.keys.subject
    if subject and all(re.fullmatch(r"\w+", text) for text in subject.texts) and not files:
        return set(subject.texts)
    if files and all(re.fullmatch(r"[\w./+-]*\w", text) for text in files.texts):
        return set(map(_file_key, files.texts))
    return {""}


def _draft_keys(draft: Draft) -> set[str]:
    subject = draft.finding.subject
    names = {subject, subject.partition(":")[0], base_name(subject), *library_forms(subject)}
    return {
        "",
        *names,
        *(_file_key(name) for path in draft.paths for name in (path.name, str(path.location))),
    }


def apply_waivers(drafts: Sequence[Draft], waivers: Sequence[Waiver], today: date) -> set[Waiver]:
    """Returns those that matched, expired or not."""
    index: dict[tuple[str, str], list[tuple[int, Waiver]]] = defaultdict(list)
    for number, waiver in enumerate(waivers):
        for key in _waiver_keys(waiver):
            index[waiver.keys.rule, key].append((number, waiver))
    used = set()
    for draft in drafts if waivers else ():
        finding = draft.finding
        likely = dict(
            entry for key in _draft_keys(draft) for entry in index.get((finding.rule, key), ())
        )
        matching = [likely[number] for number in sorted(likely) if _covers(likely[number], draft)]
        used.update(matching)
        if valid := [w for w in matching if w.keys.expires is None or w.keys.expires >= today]:
            draft.finding = replace(finding, status="waived", excuse=valid[0].keys.reason)
        elif matching:
            origin = matching[0].origin
            note = (
                f"its waiver at {origin.file}:{origin.line} expired on {matching[0].keys.expires}"
            )
            draft.finding = replace(finding, evidence=(*finding.evidence, note))
    return used


def stale_waivers(policy: Policy, used: set[Waiver], running: set[str]) -> Iterator[Draft]:
    """`running` holds the rules that `vars` and `bundle` conditions did not skip."""
    if policy.stale_waivers == "off":
        return
    severities = {rule.id: rule.keys.severity for rule in policy.rules}
    for waiver in policy.waivers:
        rule, origin = waiver.keys.rule, waiver.origin
        if (
            waiver in used
            or origin.built_in
            or (rule not in running and severities.get(rule, "off") != "off")
        ):
            continue
        detail = f"line {origin.line}: {waiver.keys.reason}"
        if rule not in severities:
            detail += f"; there is no such rule; {suggest(rule, severities)}"
        finding = Finding(
            rule=STALE_WAIVER,
            check="waivers",
            operator="stale",
            status="fail",
            severity=policy.stale_waivers,
            location=Location(origin.file),
            subject=rule,
            problem="has {n} waiver{s} that matched nothing",
            evidence=tuple(detail.split("; ")),
            help=STALE_HELP,
            policy=origin,
            fingerprint="",
        )
        yield Draft(finding, identity_of(finding, "", "", "", rule))
