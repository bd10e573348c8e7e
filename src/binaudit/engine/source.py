"""The pass that gives findings their places in the source.

It runs after the verdict, and reads the files at fault anew. What it cannot read is no error.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from binaudit.checks.framework.advice import TRACE_SYMBOL
from binaudit.elf.facts import Facts
from binaudit.engine.request import Settings
from binaudit.engine.session import Session, with_debug_files
from binaudit.inputs.checkout import own_place
from binaudit.inputs.discovery import Search
from binaudit.inputs.inventory import Stamp
from binaudit.inputs.model import Binary
from binaudit.model.findings import Finding, SourcePlace
from binaudit.model.location import Location

_MOST_OF_A_RULE = 50

# By fingerprint: the frames of each place, and whether there are more sites.
_Found = dict[str, tuple[list[list[SourcePlace]], bool]]


def with_sources(
    findings: Sequence[Finding], settings: Settings, stamps: Mapping[str, Stamp]
) -> tuple[Finding, ...]:
    found: _Found = {}
    wanted = defaultdict(list)
    counts: Counter[str] = Counter()
    for finding in findings:
        if not finding.active or finding.lead is None:
            continue
        if finding.lead.place:
            found[finding.fingerprint] = [[finding.lead.place]], False
        elif counts[finding.rule] < _MOST_OF_A_RULE:
            counts[finding.rule] += 1
            wanted[finding.location].append(finding)
    if wanted:
        job = partial(_search, wanted, stamps)
        found |= with_debug_files(replace(settings, progress=None), job)[0]
    placed = [_placed(one, *found.get(one.fingerprint, ([], False))) for one in findings]
    # The advice to ask the linker goes for all of a rule in a file.
    traced = {(one.rule, one.location) for one in placed if one.source}
    return tuple(
        replace(one, help=one.help.replace(TRACE_SYMBOL, ""))
        if (one.rule, one.location) in traced
        else one
        for one in placed
    )


def _search(
    wanted: Mapping[Location, Sequence[Finding]], stamps: Mapping[str, Stamp], session: Session
) -> _Found:
    from binaudit.code.places import LeadSearch  # it brings numpy, capstone and the DWARF reader

    def follow(binary: Binary, facts: Facts) -> _Found:
        findings = [one for name in binary.names for one in wanted.get(name.location, ())]
        leads = {finding.fingerprint: finding.lead for finding in findings if finding.lead}
        search = LeadSearch(facts, leads.values())
        return {fingerprint: search.follow(lead) for fingerprint, lead in leads.items()}

    found: _Found = {}
    for part in session.discover(Search(paths=[location.artifact for location in wanted])):
        binaries = [one for one in part.binaries if any(at.location in wanted for at in one.names)]
        # With the stamps of the verdict, a file that was rebuilt since gives no line.
        known = {path: stamps.get(path, stamp) for path, stamp in part.stamps.items()}
        for answer in session.read(binaries, follow, known).results.values():
            found |= answer
    return found


def _placed(finding: Finding, found: list[list[SourcePlace]], has_more: bool) -> Finding:
    places = list(dict.fromkeys(map(own_place, found)))
    places.sort(key=lambda one: (not one.is_in_checkout, not one.file, one.file, one.line))
    return replace(finding, source=tuple(places), has_more_sites=has_more) if places else finding
