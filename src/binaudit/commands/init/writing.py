"""What `init` has learnt, as YAML that a person would write and will go on to edit."""

from collections.abc import Iterable, Iterator, Sequence

from binaudit.commands.init.learnt import (
    DeviceTargets,
    ExportList,
    KeptCards,
    KeptFeatures,
    LearntRules,
    LearntWaiver,
    Machines,
    OwnFiles,
    SearchPaths,
    Selection,
    Sonames,
    VersionCeilings,
)
from binaudit.policy.nodes import flow

_WIDTH = 108
_RULE_KEY_INDENT = 4
_OPTION_INDENT = 6
_HEADING = (
    "# Learnt by `binaudit init` from a known-good build. "
    "Review it, commit it as binaudit.yaml, then tighten it:\n"
    "# `binaudit explain` lists the checks, and the built-in policies that `extends` can add.\n"
    "version: 1\n"
    "extends: [default@1]"
)
_TARGETS_COMMENT = "# What `binaudit check` and the build hook look at, from this file's directory."
_ABSOLUTE_TARGET_COMMENT = "# REVIEW: other machines may not have an absolute path."
_UNSEEN_STACK_RULE = "  - {id: no-writable-code, on_unknown: warn}  # a rule of default@1\n"
_SONAMES_COMMENT = "  # Programs ask for a library by its SONAME."
_WAIVERS_HEADING = (
    "\n"
    "# Found in this build. "
    "Fix each and delete its waiver, or replace REVIEW with a real reason.\n"
    "waivers:"
)


def write_rules(rules: LearntRules, *, targets: Sequence[str]) -> str:
    """A whole policy, to which waivers can be appended."""
    blocks = [_HEADING, _targets(targets), "rules:"]
    blocks += [_needed(rules.needed), _dlopen(rules.dlopen), _search_paths(rules.search_paths)]
    blocks += [_version_ceilings(learnt) for learnt in rules.versions]
    blocks += _device_targets(rules.device_targets)
    blocks += _kept_cards(rules.cards)
    blocks += [_kept_features(learnt) for learnt in rules.hardening.kept]
    blocks.append(_UNSEEN_STACK_RULE)
    blocks += _machines(rules.machines)
    blocks += _sonames(rules.sonames)
    return "\n".join(blocks).rstrip() + "\n"


def write_exports(lists: Sequence[ExportList]) -> str:
    """More rules, to follow those of `write_rules`."""
    return "".join(f"\n{_exports(learnt)}" for learnt in lists)


def write_left_open(items: Iterable[str]) -> str:
    return "\n# Left open:\n" + "".join(f"# - {item}\n" for item in items)


def write_waivers(waivers: Sequence[LearntWaiver]) -> str:
    if not waivers:
        return ""
    lines = [_WAIVERS_HEADING]
    for waiver in waivers:
        reason = f"REVIEW: it {waiver.problem}"
        lines += [
            f"  - rule: {flow(waiver.rule)}",
            f"    reason: {flow(reason)}",
            _list("subject", waiver.subjects, indent=_RULE_KEY_INDENT),
            _list("files", waiver.files, indent=_RULE_KEY_INDENT),
        ]
    return "\n".join(lines) + "\n"


def _targets(targets: Sequence[str]) -> str:
    lines = [_TARGETS_COMMENT]
    if any(target.startswith("/") for target in targets):
        lines.append(_ABSOLUTE_TARGET_COMMENT)
    lines.append(_list("targets", targets, indent=0))
    return "\n".join(lines) + "\n"


def _machines(learnt: Machines) -> Iterator[str]:
    description = "A file for another machine does not load"
    allowed = f"    machine: {{allow: {flow(list(learnt.allowed))}}}"
    yield _rule(id="known-machines", description=description, lines=[allowed])
    for pin in learnt.pins:
        selection = Selection(key="files", patterns=tuple(pin.files), optional=True)
        lines = [*_selection(selection), f"    machine: {{allow: {flow(pin.machine)}}}"]
        yield _rule(id=f"machine-{pin.machine}", description=description, lines=lines)


def _sonames(learnt: Sonames) -> Iterator[str]:
    if learnt.pooled:
        yield _rule(
            id="known-sonames",
            description="Programs ask for a library by its SONAME",
            lines=["    soname:", _list("allow", learnt.pooled, indent=_OPTION_INDENT)],
        )
    if learnt.pins:
        yield _SONAMES_COMMENT
    for pin in learnt.pins:
        soname: dict[str, object] = {"allow": list(pin.allowed)}
        if pin.required:
            soname["count"] = {"min": "1"}
        rule = {"id": f"soname-{pin.name}", **_own_files(pin.selection), "soname": soname}
        if pin.names_the_file:
            rule["installed_name"] = "true"
        yield f"  - {flow(rule)}"


def _exports(learnt: ExportList) -> str:
    options = {"exactly": "file:" + learnt.path.replace("$(", "$$(")}
    if learnt.only_global:
        options["binding"] = "global"
    keys = {**_own_files(learnt.selection), "exports": options}
    return _rule(
        id=f"exports-{learnt.name}",
        description="A lost export breaks programs, and a new one must be kept",
        lines=[f"    {key}: {flow(value)}" for key, value in keys.items()],
    )


def _own_files(selection: OwnFiles) -> dict[str, object]:
    keys: dict[str, object] = {"files": selection.pattern}
    if selection.excluded:
        keys["exclude"] = list(selection.excluded)
    return {**keys, "optional": "true"}


def _needed(allowed: Sequence[str]) -> str:
    return _rule(
        id="known-dependencies",
        description="A new dependency must be shipped or installed by users",
        lines=["    needed:", _list("allow", allowed, indent=_OPTION_INDENT)],
    )


def _dlopen(allowed: Sequence[str]) -> str:
    return _rule(
        id="known-dlopen-names",
        description="A library that is opened at run time is a dependency that no linker shows",
        lines=["    dlopen:", _list("allow", allowed, indent=_OPTION_INDENT)],
    )


def _search_paths(learnt: SearchPaths) -> str:
    lines = ["    search_path:", _list("allow", learnt.allowed, indent=_OPTION_INDENT)]
    if learnt.most_absolute is not None:
        lines.append(f'      count: {{of: "/*", max: {learnt.most_absolute}}}')
    return _rule(
        id="known-search-paths",
        description="A new search path is often a leak from the build machine",
        lines=lines,
    )


def _version_ceilings(learnt: VersionCeilings) -> str:
    rule_id = "version-ceilings"
    lines = []
    if learnt.machine is not None:
        rule_id += f"-{learnt.machine}"
        lines.append(f"    when: {{machine: {learnt.machine}}}")
    lines += ["    versions:", f"      max: {flow(dict(learnt.ceilings))}"]
    if learnt.exceptions:
        lines.append(_list("except", learnt.exceptions, indent=_OPTION_INDENT))
    return _rule(
        id=rule_id,
        description="A newer symbol version drops the systems that lack it",
        lines=lines,
    )


def _device_targets(groups: Sequence[DeviceTargets]) -> Iterator[str]:
    for number, learnt in enumerate(groups, start=1):
        yield _rule(
            id=f"device-targets-{number}" if len(groups) > 1 else "device-targets",
            description="A lost target drops its GPUs",
            lines=[
                *_selection(learnt.selection),
                "    gpu:",
                _list("exactly", learnt.targets, indent=_OPTION_INDENT),
            ],
        )


def _kept_cards(groups: Sequence[KeptCards]) -> Iterator[str]:
    for number, learnt in enumerate(groups, start=1):
        pin = learnt.pin
        lines = [*_selection(learnt.selection), "    runs_on:"]
        lines.append(_list("gpus", pin.gpus, indent=_OPTION_INDENT))
        if pin.min_share < 1:
            lines.append(f"      min_share: {pin.min_share:.5f}".rstrip("0"))
        if pin.native:
            lines.append("      native: true")
        if pin.driver:
            lines.append(f'      driver: "{pin.driver}"')
        yield _rule(
            id=f"keep-cards-{number}" if len(groups) > 1 else "keep-cards",
            description="The cards and drivers that run this code must go on running it",
            lines=lines,
        )


def _kept_features(learnt: KeptFeatures) -> str:
    rule_id = "keep-hardening"
    lines: list[str] = []
    if learnt.selection is not None:
        rule_id = f"keep-{learnt.features[0].replace('_', '-')}"
        lines += _selection(learnt.selection)
    lines.append("    on_unknown: warn")  # as when the last fortified call goes away
    lines.append(f"    hardening: {{require: {flow(list(learnt.features))}}}")
    return _rule(id=rule_id, description="Hardening that is there must stay", lines=lines)


def _rule(*, id: str, description: str, lines: Sequence[str]) -> str:
    return "\n".join([f"  - id: {id}", f"    description: {description}", *lines]) + "\n"


def _selection(selection: Selection) -> Iterator[str]:
    yield _list(selection.key, selection.patterns, indent=_RULE_KEY_INDENT)
    if selection.optional:
        yield "    optional: true"


def _list(key: str, values: Iterable[str], *, indent: int) -> str:
    """A key with its values in brackets, wrapped."""
    margin = " " * indent
    lines = []
    line = f"{margin}{key}: ["
    for position, value in enumerate(values):
        text = flow(value)
        if position > 0 and len(line) + len(text) > _WIDTH:
            lines.append(line.rstrip())
            line = f"{margin}  "
        line += f"{text}, "
    lines.append(line.removesuffix(", ") + "]")
    return "\n".join(lines)
