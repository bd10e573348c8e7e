"""Merges a policy with those that it extends, before any value is interpreted."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from binaudit.policy.keys import is_check
from binaudit.policy.loaded import ALWAYS, WayIn
from binaudit.policy.models import Condition, Header
from binaudit.policy.nodes import Mapping, Mark, Node, PolicyFile, Problems, Scalar, plain
from binaudit.policy.reader import parse_yaml
from binaudit.policy.sources import locate, read_text
from binaudit.policy.validation import validated

_SECTIONS = ("vars", "rules", "waivers")
_DEEPEST = 50


@dataclass(frozen=True, kw_only=True)
class WrittenRule:
    node: Mapping
    ways_in: tuple[WayIn, ...] = ALWAYS
    overrides: tuple[Mapping, ...] = ()  # the inherited rules whose place it took
    only_warns: bool = False  # by `warnings` in `extends`


@dataclass(kw_only=True)
class Merged:
    variables: dict[str, Mapping] = field(default_factory=dict)
    # By the id as written, so that the value of a variable never decides which rule replaces
    # which. A rule whose id is missing or taken is kept by its place, to report its other faults.
    rules: dict[str | Mark, WrittenRule] = field(default_factory=dict)
    waivers: list[Node] = field(default_factory=list)
    targets: list[Node] = field(default_factory=list)
    ignore: list[Node] = field(default_factory=list)
    stale_waivers: set[str] = field(default_factory=set)
    all_archives: bool = False
    description: str = ""


class Merger:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._done: dict[str, Merged] = {}  # by real path
        self._in_progress: dict[str, str] = {}  # the reported name of each, by real path
        self.files: list[Path] = []
        self.conditions: list[tuple[Condition, Mark]] = []  # those in `extends`

    def merge(self, files: Iterable[PolicyFile]) -> Merged:
        merged = Merged()
        for file in files:
            self._add_sibling(self._load(file, asked_at=None), merged)
        return merged

    def _add_sibling(self, sibling: Merged, merged: Merged) -> None:
        """Policies that stand side by side may not hide what the other says."""
        for key, rule in sibling.rules.items():
            merged.rules[key] = self._one_rule(merged.rules.get(key, rule), rule, key)
        for name, variable in sibling.variables.items():
            first = merged.variables.setdefault(name, variable)
            merged.variables[name] = self._one_variable(first, variable, name)
        _add_new(sibling.waivers, merged.waivers)
        _add_new(sibling.targets, merged.targets)
        _add_new(sibling.ignore, merged.ignore)
        merged.stale_waivers |= sibling.stale_waivers
        merged.all_archives |= sibling.all_archives
        merged.description = merged.description or sibling.description

    def _one_rule(self, first: WrittenRule, second: WrittenRule, key: str | Mark) -> WrittenRule:
        """A policy that extends a built-in may have changed a rule of it."""
        if _has_changed(second, first):
            first, second = second, first
        if not _has_changed(first, second):
            self._expect_same(
                first.node, second.node, what=f"rule '{key}'", cure="give one another id"
            )
        new_ways = [way for way in second.ways_in if way not in first.ways_in]
        only_warns = first.only_warns and second.only_warns
        return replace(first, ways_in=(*first.ways_in, *new_ways), only_warns=only_warns)

    def _one_variable(self, first: Mapping, second: Mapping, name: str) -> Mapping:
        """What a built-in says of one is only a default."""
        if first.mark.file.built_in:
            return second
        if not second.mark.file.built_in:
            what = f"variable '{name}'"
            self._expect_same(first, second, what=what, cure="declare it alike in both")
        return first

    def _expect_same(self, first: Mapping, second: Mapping, *, what: str, cure: str) -> None:
        if _are_alike(first, second):
            return
        message = f"the {what} differs in a sibling policy, at {first.mark.file_and_line}; {cure}"
        self._problems.at(second.mark, message)

    def _load(self, file: PolicyFile, asked_at: Mark | None) -> Merged:
        identity = _identity(file)
        if identity in self._in_progress or len(self._in_progress) > _DEEPEST:
            chain = " -> ".join([*self._in_progress.values(), file.name])
            message = f"'extends' goes round in a cycle: {chain}"
            self._problems.at(asked_at or Mark(file=file), message)
            return Merged()
        if identity not in self._done:
            self._in_progress[identity] = file.name
            root = self._read(file, asked_at)
            self._done[identity] = self._with_parents(root) if root else Merged()
            del self._in_progress[identity]
        return self._done[identity]

    def _read(self, file: PolicyFile, asked_at: Mark | None) -> Mapping | None:
        self.files.append(file.path)
        text = read_text(file, self._problems, asked_at)
        if text is None:
            return None
        root = parse_yaml(text, file, self._problems)
        if root is None or isinstance(root, Mapping):
            return root
        self._problems.at(root.mark, "a policy is a mapping; put its rules under the key 'rules'")
        return None

    def _with_parents(self, root: Mapping) -> Merged:
        # `ignore` may use variables, so it is validated once they are known.
        header_keys = root.without([*_SECTIONS, "ignore"])
        header = validated(Header, header_keys, self._problems, other_keys=lambda: _SECTIONS)
        merged = self._parents(root)
        if header:
            merged.description = header.description
            if "stale_waivers" in root.values:
                merged.stale_waivers = {header.stale_waivers}
            if "archives" in root.values:
                merged.all_archives = header.archives == "all"
        merged.targets = list(root.list_at("targets")) or merged.targets
        merged.ignore += root.list_at("ignore")
        merged.waivers += root.list_at("waivers")
        if "vars" in root.values:
            self._add_variables(root.values["vars"], merged)
        self._add_rules(root.list_at("rules"), merged)
        return merged

    def _parents(self, root: Mapping) -> Merged:
        merged = Merged()
        for entry in root.list_at("extends"):
            name = entry.values.get("policy") if isinstance(entry, Mapping) else entry
            if not isinstance(name, Scalar) or name.unresolved:
                continue
            try:
                file = locate(name.text, name.mark.directory)
            except ValueError as error:
                self._problems.at(name.mark, str(error))
                continue
            parent = self._load(file, asked_at=name.mark)
            if isinstance(entry, Mapping) and "when" in entry.values:
                parent = self._only_when(entry.values["when"], parent)
            if isinstance(entry, Mapping):
                parent = self._with_warnings(entry.list_at("warnings"), parent)
            self._add_sibling(parent, merged)
        return merged

    def _with_warnings(self, ids: Iterable[Node], parent: Merged) -> Merged:
        rules = dict(parent.rules)
        for node in ids:
            if isinstance(node, Scalar) and node.text in rules:
                rules[node.text] = replace(rules[node.text], only_warns=True)
            else:
                self._problems.at(node.mark, "the policy that is extended has no rule with this id")
        return replace(parent, rules=rules)

    def _only_when(self, node: Node, parent: Merged) -> Merged:
        condition = validated(Condition, node, Problems())
        if condition is None:  # reported with the file's header
            return parent
        self.conditions.append((condition, node.mark))
        rules = {
            # What it changed must not spread to the bundles for which it is not meant.
            key: replace(rule, overrides=(), ways_in=tuple((condition, *w) for w in rule.ways_in))
            for key, rule in parent.rules.items()
        }
        return replace(parent, rules=rules)

    def _add_variables(self, section: Node, merged: Merged) -> None:
        if not isinstance(section, Mapping):
            self._problems.about(section, "'vars' must be a mapping, as in {arch: sm_86}")
            return
        for name, node in section.values.items():
            mark = section.keys[name]
            if not isinstance(node, Mapping):
                node = Mapping.of_one("default", node, mark=mark)
            inherited = merged.variables.get(name, Mapping(mark=mark))
            merged.variables[name] = inherited.updated(node, mark=mark)

    def _add_rules(self, rules: Iterable[Node], merged: Merged) -> None:
        own_ids: dict[str, Mark] = {}
        for rule in rules:
            if not isinstance(rule, Mapping):
                message = "a rule must be a mapping, as in {id: no-gets, imports: {deny: gets}}"
                self._problems.about(rule, message)
                continue
            rule_id = rule.text_at("id")
            if rule_id in own_ids:
                line = own_ids[rule_id].line
                message = f"duplicate id '{rule_id}' (also on line {line}); rename one"
                self._problems.at(rule.keys["id"], message)
            if not rule_id or rule_id in own_ids:
                merged.rules[rule.mark] = WrittenRule(node=rule)
                continue
            own_ids[rule_id] = rule.mark
            merged.rules[rule_id] = _overridden(merged.rules.get(rule_id), rule)


def _overridden(inherited: WrittenRule | None, rule: Mapping) -> WrittenRule:
    """A rule with a check replaces the inherited one. One without only changes its keys."""
    if inherited is None:
        return WrittenRule(node=rule)
    overrides = (*inherited.overrides, inherited.node)
    if any(map(is_check, rule.values)):
        return WrittenRule(node=rule, overrides=overrides)
    changed = inherited.node.updated(rule, mark=rule.mark)
    only_warns = inherited.only_warns and "severity" not in rule.values
    return replace(inherited, node=changed, overrides=overrides, only_warns=only_warns)


def _has_changed(rule: WrittenRule, built_in: WrittenRule) -> bool:
    if not built_in.node.mark.file.built_in:
        return False
    return any(_are_alike(old, built_in.node) for old in rule.overrides)


def _are_alike(first: Mapping, second: Mapping) -> bool:
    return first is second or plain(first, _comparable) == plain(second, _comparable)


def _add_new(nodes: list[Node], into: list[Node]) -> None:
    """Two siblings that extend one policy both bring its nodes."""
    known = set(map(id, into))
    into += [node for node in nodes if id(node) not in known]


def _identity(file: PolicyFile) -> str:
    if "\0" in str(file.path):  # no file has such a path, and `realpath` refuses it
        return file.name
    return os.path.realpath(file.path)


def _comparable(scalar: Scalar) -> str:
    """Two policies in different directories may spell different pattern files alike."""
    if scalar.text.startswith("file:"):
        return os.path.abspath(scalar.mark.directory / scalar.text.removeprefix("file:"))
    return scalar.text
