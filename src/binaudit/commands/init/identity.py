"""The rules that hold each file to its machine, and each library to its SONAME."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from binaudit.commands.init.selectors import (
    Files,
    file_patterns,
    lasting_patterns,
    library_pattern,
    literal,
    name_pattern,
    rule_names,
)
from binaudit.commands.init.writing import Learnt, only_files, option, rule
from binaudit.commands.inspection import Inspection
from binaudit.inputs.model import Binary
from binaudit.model.units import plural
from binaudit.names.libraries import is_fixed_path
from binaudit.policy.nodes import flow

_MOST_SONAME_RULES = 50
_WHY_MACHINES = "A file for another machine does not load"
_WHY_SONAMES = "Programs ask for a library by its SONAME"


def learn_machines(inspection: Inspection, files: Files) -> Learnt:
    by_machine: dict[str, set[Binary]] = defaultdict(set)
    for binary, facts in inspection.facts.items():
        by_machine[facts.machine].add(binary)
    allowed = f"    machine: {{allow: {flow(sorted(by_machine))}}}"
    learnt = Learnt(rules=[rule("known-machines", _WHY_MACHINES, [allowed])])
    if len(by_machine) == 1:
        return learnt

    unplaced = set(inspection.facts)
    for machine, own in sorted(by_machine.items()):
        others = [binary.inner for binary in inspection.facts if binary not in own]
        patterns = []
        for pattern in file_patterns([binary.inner for binary in own], others):
            selected = files.selected_by(pattern)
            if selected <= own:
                patterns.append(pattern)
                unplaced -= selected
        if patterns:
            lines = [
                *only_files(patterns, optional=True),
                f"    machine: {{allow: {flow(machine)}}}",
            ]
            learnt.rules.append(rule(f"machine-{machine}", _WHY_MACHINES, lines))
    if unplaced:
        count = plural(len(unplaced), "file")
        learnt.left_open.append(
            f"Which of the machines is right for {count}: no lasting path tells them apart."
        )
    return learnt


def learn_sonames(inspection: Inspection, files: Files) -> Learnt:
    sonames = {
        binary: facts.subjects["soname"][0]
        for binary, facts in inspection.facts.items()
        if facts.subjects["soname"]
    }
    patterns = lasting_patterns(sonames)
    if not patterns:
        return Learnt()
    if len(patterns) > _MOST_SONAME_RULES:
        pooled = sorted(set(map(_soname_pattern, sonames.values())))
        return Learnt(
            rules=[rule("known-sonames", _WHY_SONAMES, option("soname", "allow", pooled))],
            left_open=[
                "Which library has which SONAME, and whether it has one: there are too many."
            ],
        )
    return Learnt(
        rules=[f"  # {_WHY_SONAMES}.", *_soname_rules(patterns, sonames, files)],
        left_open=["The version in a SONAME: see `binaudit explain compatible`."],
    )


def _soname_rules(
    patterns: Sequence[str], sonames: dict[Binary, str], files: Files
) -> Iterator[str]:
    for pattern, name in zip(patterns, rule_names(patterns), strict=True):
        selection, selected = files.narrowed(pattern)
        named = {binary: sonames[binary] for binary in selected if binary in sonames}
        allowed = sorted(set(map(_soname_pattern, named.values())))
        soname: dict[str, object] = {"allow": allowed}
        if len(named) == len(selected):
            soname["count"] = {"min": "1"}
        keys = {"id": f"soname-{name}", **selection, "soname": soname}
        if all(_is_shipped_as(*each) for each in named.items()):
            keys["installed_name"] = "true"
        yield f"  - {flow(keys)}"


def _soname_pattern(soname: str) -> str:
    if is_fixed_path(soname) or "*" not in name_pattern(soname):
        return literal(soname)
    return library_pattern(soname)


def _is_shipped_as(binary: Binary, soname: str) -> bool:
    directories = {entry.inner.directory for entry in binary.names if entry.type == "file"}
    found_in = {entry.inner.directory for entry in binary.names if entry.name == soname}
    return bool(directories) and directories <= found_in
