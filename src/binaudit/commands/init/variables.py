"""The variables of the built-ins that say what users must have: libraries, and a processor."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from binaudit.commands.init.selectors import library_pattern
from binaudit.commands.init.writing import listed
from binaudit.commands.inspection import Inspection
from binaudit.engine.needs import levels_of
from binaudit.model.findings import Finding
from binaudit.names.cpu_levels import LEVELS, Level
from binaudit.names.libraries import without_hashes
from binaudit.policy.models import Variables

Proposal = Mapping[str, str]  # for each library, the variable that is to list it

_HOST = "host_libraries"
_PRELOADED = "preloaded_libraries"
_TO_REVIEW = {
    _HOST: "users must install these. Ship those that they will not have",
    _PRELOADED: "no search path leads to these. Keep those that your code loads first",
}
_PLAIN_NAME = re.compile(r"[\w.+-]+")


def propose(findings: Sequence[Finding], inspection: Inspection) -> Proposal:
    bundles = inspection.bundles
    shipped = {entry.name for bundle in bundles for entry in bundle.entries if entry.binary}
    # Nobody installs a library into a finished image.
    in_images = {one.location for each in bundles if each.format == "image" for one in each.entries}
    proposal = {}
    for name in _lost([one for one in findings if one.location not in in_images]):
        if name in shipped:
            proposal[name] = _PRELOADED
        elif _PLAIN_NAME.fullmatch(name) and without_hashes(name) == name:
            proposal[name] = _HOST
    return proposal


def effective(
    proposal: Proposal, *, before: Sequence[Finding], after: Sequence[Finding]
) -> Proposal:
    """Nothing is preloaded for a program, for one."""
    mended = _lost(before) - _lost(after)
    return {name: variable for name, variable in proposal.items() if name in mended}


def raised_levels(findings: Sequence[Finding], inspection: Inspection) -> list[Level]:
    """For each machine on which a package needs more than the built-ins allow."""
    too_new = (one for one in findings if one.operator == "cpu" and one.status == "fail")
    machines = {LEVELS[one.subject].machine for one in too_new if one.policy.built_in}
    return [level for level in levels_of(inspection.needs).values() if level.machine in machines]


def written(proposal: Proposal, levels: Sequence[Level], defaults: Variables) -> str:
    lines = ["\nvars:"]
    if levels:
        lines.append("  # REVIEW: it dies on older processors. Was it built with -march=native?")
        lines.append(listed("cpu", map(str, levels), indent=2))
    for variable in sorted(set(proposal.values())):
        names = [name for name in proposal if proposal[name] == variable]
        patterns = names if variable == _HOST else map(library_pattern, names)
        lines.append(f"  # REVIEW: {_TO_REVIEW[variable]}.")
        lines.append(listed(variable, sorted({*defaults[variable], *patterns}), indent=2))
    return "\n".join(lines) + "\n"


def _lost(findings: Sequence[Finding]) -> Counter[str]:
    return Counter(one.subject for one in findings if one.operator == "library")
