"""A policy that is ready to run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from binaudit.checks.framework.check import Check
from binaudit.errors import PolicyProblem
from binaudit.inputs.model import Bundle
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.findings import Origin
from binaudit.model.items import Item
from binaudit.patterns import PatternSet
from binaudit.policy.models import Condition, RuleKeys, StaleWaivers, Variables, WaiverKeys

C = TypeVar("C", bound=Check)


class UnfitBundleError(Exception):
    """A bundle's name gives a variable no value, or one that the rules cannot use."""

    def __init__(self, bundle: Bundle, problem: str) -> None:
        super().__init__(problem)
        self.diagnostic = Diagnostic(
            code=Code.UNFIT_NAME, location=bundle.location, problem=problem
        )


# The conditions on the entries of `extends` that lead to a rule, from the policy that was named.
WayIn = tuple[Condition, ...]
ALWAYS: tuple[WayIn, ...] = ((),)


class WrittenCheck(NamedTuple):
    check: Check
    origin: Origin


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    keys: RuleKeys
    checks: tuple[WrittenCheck, ...]
    ways_in: tuple[WayIn, ...] = ALWAYS  # it applies where all the conditions of one of them hold

    @property
    def id(self) -> str:
        return self.keys.id

    @property
    def when(self) -> Condition | None:
        return self.keys.when

    @property
    def unless(self) -> Condition | None:
        return self.keys.unless

    @property
    def is_inherited_on_condition(self) -> bool:
        return () not in self.ways_in

    @cached_property
    def ways(self) -> list[WayIn]:
        """With its own `when`."""
        return [(*way, self.when) if self.when else way for way in self.ways_in]

    @cached_property
    def goes_by_format(self) -> bool:
        return all(any(condition.format for condition in way) for way in self.ways)

    @property
    def is_built_in(self) -> bool:
        return all(written.origin.built_in for written in self.checks)

    @cached_property
    def is_unasked(self) -> bool:
        """A built-in applies it for the bundle's format, so it may ask only what that promises."""
        return self.goes_by_format and self.is_built_in

    def checks_of(self, kind: type[C]) -> list[C]:
        return [written.check for written in self.checks if isinstance(written.check, kind)]

    def selects(self, path: Item) -> bool:
        files = self.keys.files
        if files is not None and not files.matches(path):
            return False
        return not self.keys.exclude.matches(path)


@dataclass(frozen=True, eq=False, kw_only=True)
class Waiver:
    keys: WaiverKeys
    origin: Origin


@dataclass(frozen=True, kw_only=True)
class Policy:
    names: tuple[str, ...]  # of the files and built-ins that were asked for
    description: str
    rules: tuple[Rule, ...]
    rule_count: int  # more than `rules` holds if some wait for the value of a variable
    waivers: tuple[Waiver, ...]
    variables: Variables
    targets: tuple[str, ...]  # globs from the working directory
    ignore: PatternSet
    stale_waivers: StaleWaivers
    all_archives: bool  # whether an archive with no ELF file is a bundle too
    files: tuple[Path, ...]  # every file that was read
    warnings: tuple[PolicyProblem, ...] = ()  # patterns that can hardly match
    # Set if a variable comes from each bundle's name. Until `for_bundle` has given it a value,
    # `rules` only says which rules and checks there are, and must not be run.
    per_bundle: Callable[["Policy", Bundle], "Policy"] | None = None

    def for_bundle(self, bundle: Bundle) -> "Policy":
        """With the variables that its name gives put in. Raises UnfitBundleError."""
        if self.per_bundle is None:
            return self
        return self.per_bundle(self, bundle)
