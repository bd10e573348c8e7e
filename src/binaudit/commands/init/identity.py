"""The rules that hold each file to its machine, and each library to its SONAME."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from binaudit.commands.init.learnt import MachinePin, Machines, SonamePin, Sonames
from binaudit.commands.init.selectors import (
    Files,
    file_patterns,
    lasting_patterns,
    literal,
    name_pattern,
    rule_names,
)
from binaudit.commands.inspection import Inspection
from binaudit.inputs.model import Binary
from binaudit.names.libraries import is_fixed_path, library_stem, version_in_name, without_hashes

_MOST_SONAME_RULES = 50


def learn_machines(inspection: Inspection, files: Files) -> Machines:
    by_machine: dict[str, set[Binary]] = defaultdict(set)
    for binary, facts in inspection.facts.items():
        by_machine[facts.machine].add(binary)
    if len(by_machine) == 1:
        return Machines(allowed=list(by_machine))

    pins = []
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
            pins.append(MachinePin(machine=machine, files=patterns))
    return Machines(allowed=sorted(by_machine), pins=pins, files_unplaced=len(unplaced))


def learn_sonames(inspection: Inspection, files: Files) -> Sonames:
    sonames = {
        binary: facts.subjects["soname"][0]
        for binary, facts in inspection.facts.items()
        if facts.subjects["soname"]
    }
    patterns = lasting_patterns(sonames)
    if len(patterns) > _MOST_SONAME_RULES:
        return Sonames(pooled=sorted({_soname_pattern(*each) for each in sonames.items()}))
    return Sonames(pins=list(_soname_pins(patterns, sonames, files)))


def _soname_pins(
    patterns: Sequence[str], sonames: dict[Binary, str], files: Files
) -> Iterator[SonamePin]:
    for pattern, name in zip(patterns, rule_names(patterns), strict=True):
        selection, selected = files.narrowed(pattern)
        named = {binary: sonames[binary] for binary in selected if binary in sonames}
        yield SonamePin(
            name=name,
            selection=selection,
            allowed=sorted({_soname_pattern(*each) for each in named.items()}),
            required=len(named) == len(selected),
            names_the_file=all(_is_shipped_as(*each) for each in named.items()),
        )


def _soname_pattern(binary: Binary, soname: str) -> str:
    """The version is left open only if it is in the file's name too."""
    if is_fixed_path(soname) or not library_stem(soname):
        return literal(soname)
    if ".cpython-" in soname:
        return name_pattern(soname)
    if version_in_name(binary.inner.name) or without_hashes(soname) != soname:
        return literal(library_stem(soname))
    return literal(soname)


def _is_shipped_as(binary: Binary, soname: str) -> bool:
    directories = {_directory(entry.inner.layers) for entry in binary.names if entry.type == "file"}
    found_in = {_directory(entry.inner.layers) for entry in binary.names if entry.name == soname}
    return bool(directories) and directories <= found_in


def _directory(layers: Sequence[str]) -> tuple[str, ...]:
    return (*layers[:-1], layers[-1].rpartition("/")[0])
