"""Merges a policy with those that it extends, before any value is interpreted."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from binaudit.checks.registry import CHECKS
from binaudit.policy.models import Header
from binaudit.policy.nodes import (
    Items,
    Mapping,
    Mark,
    Node,
    PolicyFile,
    Problems,
    Scalar,
    elements,
    plain,
)
from binaudit.policy.reader import parse_yaml, read_text
from binaudit.policy.sources import locate
from binaudit.policy.validation import validated

_SECTIONS = ("vars", "rules", "waivers")
_DEEPEST = 50


@dataclass
class Merged:
    variables: dict[str, Mapping] = field(default_factory=dict)
    rules: dict[str, Mapping] = field(default_factory=dict)
    waivers: list[Node] = field(default_factory=list)
    targets: list[Node] = field(default_factory=list)
    ignore: list[Node] = field(default_factory=list)
    stale_waivers: set[str] = field(default_factory=set)
    description: str = ""


class Merger:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._done: dict[str, Merged] = {}
        self._open: dict[str, str] = {}
        self.files: list[Path] = []

    def siblings(self, files: Iterable[tuple[PolicyFile, Mark | None]]) -> Merged:
        """None may hide what another says."""
        merged = Merged()
        for file, asked_at in files:
            parent = self._merged(file, asked_at)
            self._agree(merged.rules, parent.rules, "rule", "give one another id")
            self._agree(merged.variables, parent.variables, "variable", "declare it alike in both")
            for own, other in (
                (merged.waivers, parent.waivers),
                (merged.targets, parent.targets),
                (merged.ignore, parent.ignore),
            ):
                known = set(map(id, own))
                own += [node for node in other if id(node) not in known]
            merged.stale_waivers |= parent.stale_waivers
            merged.description = merged.description or parent.description
        return merged

    def _agree(
        self, into: dict[str, Mapping], more: dict[str, Mapping], what: str, cure: str
    ) -> None:
        for name, node in more.items():
            first = into.setdefault(name, node)
            if first is not node and plain(first, _meaning) != plain(node, _meaning):
                other = f"{first.mark.file.name}:{first.mark.line}"
                self._problems.at(
                    node.mark,
                    f"the {what} '{name}' differs in a sibling policy, at {other}; {cure}",
                )

    def _merged(self, file: PolicyFile, asked_at: Mark | None) -> Merged:
        identity = os.path.realpath(file.path) if "\0" not in str(file.path) else file.name
        if identity in self._open or len(self._open) > _DEEPEST:
            chain = " -> ".join([*self._open.values(), file.name])
            self._problems.at(asked_at or Mark(file), f"'extends' goes round in a cycle: {chain}")
            return Merged()
        if identity not in self._done:
            self._open[identity] = file.name
            self.files.append(file.path)
            text = read_text(file, self._problems, asked_at)
            root = None if text is None else parse_yaml(text, file, self._problems)
            if root is not None and not isinstance(root, Mapping):
                self._problems.at(
                    root.mark, "a policy is a mapping; put its rules under the key 'rules'"
                )
            self._done[identity] = self._extend(root) if isinstance(root, Mapping) else Merged()
            del self._open[identity]
        return self._done[identity]

    def _extend(self, root: Mapping) -> Merged:
        keys = root.only(lambda key: key not in (*_SECTIONS, "ignore"))
        header = validated(Header, keys, self._problems, other_keys=_SECTIONS)
        merged = self.siblings(self._parents(root))
        if header:
            merged.description = header.description
            if "stale_waivers" in root.values:
                merged.stale_waivers = {header.stale_waivers}
        merged.targets = list(elements(root.values.get("targets"))) or merged.targets
        merged.ignore += elements(root.values.get("ignore"))
        merged.waivers += elements(root.values.get("waivers"))
        self._add_variables(root.values.get("vars"), merged)
        self._add_rules(root.values.get("rules"), merged)
        return merged

    def _parents(self, root: Mapping) -> Iterable[tuple[PolicyFile, Mark]]:
        for name in elements(root.values.get("extends")):
            if isinstance(name, Scalar) and not name.unresolved:
                try:
                    file = locate(name.text, name.mark.file.path.parent)
                except ValueError as error:
                    self._problems.at(name.mark, str(error))
                else:
                    yield file, name.mark

    def _add_variables(self, section: Node | None, merged: Merged) -> None:
        if not isinstance(section, Mapping):
            self._expect_mapping(section, "'vars' must be a mapping, as in {arch: sm_86}")
            return
        for name, node in section.values.items():
            mark = section.keys[name]
            own = (
                node
                if isinstance(node, Mapping)
                else Mapping(mark, {"default": node}, {"default": mark})
            )
            merged.variables[name] = (
                Mapping(mark).updated(merged.variables.get(name, own)).updated(own)
            )

    def _add_rules(self, section: Node | None, merged: Merged) -> None:
        own: dict[str, Mark] = {}
        for rule in elements(section):
            if not isinstance(rule, Mapping):
                self._expect_mapping(
                    rule, "a rule must be a mapping, as in {id: no-gets, imports: {deny: gets}}"
                )
                continue
            written = rule.values.get("id")
            name = written.text if isinstance(written, Scalar) else ""
            if name in own:
                self._problems.at(
                    rule.keys["id"],
                    f"duplicate id '{name}' (also on line {own[name].line}); rename one",
                )
            if (
                not name or name in own
            ):  # kept under a key of its own, to report its other faults too
                name = f"\0{rule.mark}"
            own[name] = rule.mark
            changes_only = name in merged.rules and not CHECKS.keys() & rule.values.keys()
            merged.rules[name] = (
                Mapping(rule.mark).updated(merged.rules[name]).updated(rule)
                if changes_only
                else rule
            )

    def _expect_mapping(self, node: Node | None, message: str) -> None:
        if isinstance(node, Items) or (isinstance(node, Scalar) and not node.unresolved):
            self._problems.at(node.mark, message)


def _meaning(scalar: Scalar) -> str:
    """Two policies in different directories may spell different pattern files alike."""
    if scalar.text.startswith("file:"):
        return os.path.abspath(scalar.mark.file.path.parent / scalar.text.removeprefix("file:"))
    return scalar.text
