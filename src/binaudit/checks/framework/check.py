"""What a check is. Its model is the one source of its validation, its JSON Schema and its `explain` text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from binaudit.checks.framework.options import Options
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.model.summary import LOADED_KINDS, Kind, Summary

if TYPE_CHECKING:  # reading a policy must not import LIEF
    from binaudit.elf.facts import Facts


class Violation(NamedTuple):
    subject: str
    operator: str
    problem: str  # see Finding.problem; never holds a name from a binary
    detail: str = ""
    status: Literal["fail", "unknown", "notice"] = "fail"
    help: str = ""  # if more exact than the check's own
    value: int | None = None
    version: str = ""  # of a symbol, for waivers
    path: str = ""  # from a bundle check: the file at fault, if there is one
    moot_if_failed: bool = (
        False  # an unknown that is worth reporting only while its operator has no failure
    )


Outcome = list[Violation] | None  # None: not applicable


@dataclass(frozen=True)
class BundleView:
    """A bundle as one rule sees it."""

    bundle: Bundle
    companions: Sequence[Bundle]
    summaries: Mapping[Binary, Summary]  # a damaged file has none
    collected: Mapping[Binary, Any]  # what `collect` returned for each file
    entries: Sequence[Entry]  # those that the rule selects
    selected: Sequence[Binary]  # those that the rule selects and that could be read
    partial: bool


class Check(Options):
    key: ClassVar[str]
    fix: ClassVar[str]  # the advice where a rule gives no `help`
    example: ClassVar[str]  # its options in YAML

    @classmethod
    def parse(cls, data: Any) -> Self:
        return cls.model_validate(data)


class FileCheck(Check):
    kinds: ClassVar[frozenset[Kind]] = LOADED_KINDS

    def check_file(self, facts: "Facts", siblings: frozenset[str]) -> Outcome:
        """Runs in a worker, on files of `kinds`. `siblings` are the keys of the rule's checks."""
        raise NotImplementedError


class BundleCheck(Check):
    reads_binaries: ClassVar[bool] = True  # false if `files` may select any path

    def collect(self, facts: "Facts", names: Sequence[str]) -> Any:
        """Runs in a worker, on every file: the little that `check_bundle` needs beyond the summary."""
        return None

    def check_bundle(self, view: BundleView) -> Outcome:
        raise NotImplementedError
