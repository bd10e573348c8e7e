"""Applies waivers, and finds those that no longer match anything."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from binaudit.base.errors import suggest
from binaudit.base.items import Item
from binaudit.base.results import Finding
from binaudit.engine.fingerprint import identity_of
from binaudit.engine.ledger import Draft
from binaudit.policy.loaded import Policy, Waiver
from binaudit.policy.models import STALE_WAIVER

STALE_DESCRIPTION = "A waiver that matches nothing would hide the next real finding"
STALE_HELP = "Delete the waiver, or correct its rule, files or subject."


def _covers(waiver: Waiver, draft: Draft) -> bool:
    files, subject = waiver.keys.files, waiver.keys.subject
    return (subject is None or subject.matches(Item(draft.finding.subject, version=draft.version))) and (
        files is None or any(map(files.matches, draft.paths))
    )


def apply_waivers(drafts: Sequence[Draft], waivers: Sequence[Waiver], today: date) -> set[Waiver]:
    """Returns those that matched, expired or not."""
    by_rule = defaultdict(list)
    for waiver in waivers:
        by_rule[waiver.keys.rule].append(waiver)
    used = set()
    for draft in drafts:
        finding = draft.finding
        matching = [waiver for waiver in by_rule.get(finding.rule, ()) if _covers(waiver, draft)]
        used.update(matching)
        if valid := [w for w in matching if w.keys.expires is None or w.keys.expires >= today]:
            draft.finding = replace(finding, status="waived", excuse=valid[0].keys.reason)
        elif matching:
            origin = matching[0].origin
            note = f"its waiver at {origin.file}:{origin.line} expired on {matching[0].keys.expires}"
            draft.finding = replace(finding, detail=f"{finding.detail}; {note}".lstrip("; "))
    return used


def stale_waivers(policy: Policy, used: set[Waiver], running: set[str]) -> Iterator[Draft]:
    """`running` holds the rules that `vars` and `bundle` conditions did not skip."""
    if policy.stale_waivers == "off":
        return
    severities = {rule.id: rule.keys.severity for rule in policy.rules}
    for waiver in policy.waivers:
        rule, origin = waiver.keys.rule, waiver.origin
        if waiver in used or origin.built_in or (rule not in running and severities.get(rule, "off") != "off"):
            continue
        detail = f"line {origin.line}: {waiver.keys.reason}"
        if rule not in severities:
            detail += f"; there is no such rule; {suggest(rule, severities)}"
        finding = Finding(
            STALE_WAIVER,
            "waivers",
            "stale",
            "fail",
            policy.stale_waivers,
            origin.file,
            rule,
            "has {n} waiver{s} that matched nothing",
            detail,
            STALE_HELP,
            origin,
            origin.file,
        )
        yield Draft(finding, identity_of(finding, "", "", ""))
