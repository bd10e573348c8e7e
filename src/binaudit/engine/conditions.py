"""`when` and `unless`. A condition holds, does not hold, or cannot be decided."""

from collections.abc import Iterable
from dataclasses import dataclass

from binaudit.checks.framework.file_list import FileList
from binaudit.elf.facts import Facts
from binaudit.engine.toolkits import toolkits_in
from binaudit.inputs.model import Bundle
from binaudit.inputs.nested import archives_with_binaries, nested_packages
from binaudit.model.items import Evidence, Item
from binaudit.model.location import InnerPath
from binaudit.names.libraries import named_like_library
from binaudit.patterns import PatternSet
from binaudit.policy.loaded import ALWAYS, Rule, WayIn
from binaudit.policy.models import Condition, Variables


@dataclass(frozen=True, kw_only=True)
class Truth:
    value: bool | None
    doubt: Evidence = ()  # why the value is None


TRUE = Truth(value=True)
FALSE = Truth(value=False)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What became of a rule's `when` and `unless`."""

    when: Truth = TRUE
    unless: Truth = FALSE

    @property
    def rule_applies(self) -> Truth:
        if self.when.value is False or self.unless.value is True:
            return FALSE
        if self.when.value is True and self.unless.value is False:
            return TRUE
        return Truth(value=None, doubt=self.when.doubt or self.unless.doubt)


UNCONDITIONAL = Conditions()


@dataclass(frozen=True, kw_only=True, eq=False)
class ActiveRule:
    """A rule in a bundle in which its `vars` and `bundle` conditions let it run."""

    rule: Rule
    ways_in: tuple[WayIn, ...] = ALWAYS  # what `extends` has left to ask of each file
    when: Condition | None  # None if nothing is left to ask of each file
    unless: Condition | None
    excused_archives: tuple[InnerPath, ...] = ()  # those in the bundle that it leaves alone

    def reaches(self, path: InnerPath) -> bool:
        return not any(archive.holds(path) for archive in self.excused_archives)

    @property
    def asks_each_file(self) -> bool:
        return self.when is not None or () not in self.ways_in

    def conditions_in(self, facts: Facts) -> Conditions:
        if not self.asks_each_file and self.unless is None:
            return UNCONDITIONAL
        is_inherited = any(all(_holds(one, facts).value for one in way) for way in self.ways_in)
        when = _holds(self.when, facts) if self.when else TRUE
        return Conditions(
            when=when if is_inherited else FALSE,
            unless=_holds(self.unless, facts) if self.unless else FALSE,
        )


def is_for(rule: Rule, bundle: Bundle, variables: Variables) -> bool:
    """Whether the rule is on, and what it asks of variables and of the bundle holds."""
    if rule.keys.severity == "off":
        return False
    return any(_is_open(way, bundle, variables) for way in rule.ways)


def _is_open(way: WayIn, bundle: Bundle, variables: Variables) -> bool:
    return all(_ships(bundle, condition) for condition in way) and any(
        all(condition.can_hold_in(name, bundle.format, variables) for condition in way)
        for name in (bundle.base_name, *bundle.other_names)
    )


def _ships(bundle: Bundle, condition: Condition) -> bool:
    if condition.bundled is None:
        return True
    return any(
        condition.bundled.matches(Item(entry.name, path=bundle.item(entry).path))
        for entry in bundle.entries
        if entry.binary and entry.is_installed and named_like_library(entry.name)
    )


def activate(rule: Rule, bundle: Bundle, variables: Variables) -> ActiveRule | None:
    """For a rule that is for this bundle. None if `unless` keeps it from all of it."""
    when = rule.when if rule.when and rule.when.asks_each_file else None
    open_ways = (way for way in rule.ways_in if _is_open(way, bundle, variables))
    ways_in = tuple(tuple(one for one in way if one.toolkit) for way in open_ways)
    # A package in it has a format of its own.
    excused = nested_packages(bundle) if rule.goes_by_format else ()
    unless = rule.unless if rule.unless and _ships(bundle, rule.unless) else None
    if unless is not None and unless.can_hold_in(bundle.base_name, bundle.format, variables):
        if not unless.asks_each_file:
            return None
        return ActiveRule(
            rule=rule, ways_in=ways_in, when=when, unless=unless, excused_archives=excused
        )
    if unless is not None and (unless.bundle or unless.format) and not unless.asks_each_file:
        excused += tuple(
            archive
            for archive in archives_with_binaries(bundle)
            if unless.can_hold_in(archive.name, bundle.format_at(archive), variables)
        )
    return ActiveRule(rule=rule, ways_in=ways_in, when=when, unless=None, excused_archives=excused)


def any_holds(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    if TRUE in found:
        return TRUE
    return min(found - {FALSE}, key=lambda truth: truth.doubt, default=FALSE)


def _holds(condition: Condition, facts: Facts) -> Truth:
    """All of its entries must hold."""
    if condition.toolkit and toolkits_in(facts).isdisjoint(condition.toolkit):
        return FALSE
    result = TRUE
    for subject, patterns in condition.per_file:
        truth = _has_match(subject, patterns, facts)
        if truth.value is False:
            return FALSE
        if result is TRUE:
            result = truth
    return result


def _has_match(subject: FileList, patterns: PatternSet, facts: Facts) -> Truth:
    if not subject.applies_to(facts):
        return FALSE
    listing = subject.items(facts, patterns)
    if any(map(patterns.matches, listing.certain)):
        return TRUE
    possible = next(filter(patterns.matches, listing.possible), None)
    if possible is None and not listing.gap:
        return FALSE
    cause, *rest = possible.evidence if possible else listing.gap
    doubt = (f"its condition on {subject.name} cannot be decided: {cause}", *rest)
    return Truth(value=None, doubt=doubt)
