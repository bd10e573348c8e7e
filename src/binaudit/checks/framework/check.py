"""What a check is. Its model is the one source of its validation, schema and `explain` page."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from binaudit.checks.framework.options import Options
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.findings import Lead
from binaudit.model.items import Evidence, Item
from binaudit.model.location import InnerPath, Location
from binaudit.model.summary import LOADED_KINDS, Kind, Summary
from binaudit.patterns import PatternSet


@dataclass(frozen=True, kw_only=True)
class Violation:
    """What a check found. The engine makes a finding of it."""

    subject: str
    operator: str
    problem: str  # a template, as in Finding; it never holds a name from a binary
    evidence: Evidence = ()
    status: Literal["fail", "unknown"] = "fail"
    is_warning: bool = False  # even in a rule whose severity is `error`
    help: str = ""  # if more exact than the check's own
    subject_is_label: bool = False  # as `size` is: reports show the evidence in its place
    value: int | None = None  # the size or count that is out of range
    lower_is_worse: bool = False  # how a baseline compares `value`
    leads: bool = False  # it is listed before the others of its check and file
    version: str = ""  # of a symbol, for waivers
    variant: str = ""  # what else tells it apart: a baseline accepts no other for this subject
    location: Location | None = None  # from a bundle check: the file at fault, if there is one
    lead: Lead | None = None
    moot_if_failed: bool = False  # an unknown to report only while its operator has no failure


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Something that the policy's author should know, and that fails nothing."""

    message: str
    is_urgent: bool = False  # it says what was not checked, so `-q` keeps it
    once: bool = False  # a rule says it once, of the first file, and names the others
    location: Location | None = None  # from a bundle check: the file that it is about


Said = Violation | Notice
Outcome = Sequence[Said] | None  # None if the check does not apply


@dataclass(frozen=True, kw_only=True)
class BundleView:
    """A bundle as one rule sees it."""

    bundle: Bundle
    companions: Sequence[Bundle]
    summaries: Mapping[Binary, Summary]  # a damaged file has none
    collected: Mapping[Binary, Any]  # what `collect` returned for each file
    entries: Sequence[BundlePath]  # those that the rule selects
    selected: Sequence[Binary]  # those that the rule selects and that could be read
    partial: bool
    named: Sequence[Binary] = ()  # of the selected, those that `files` names with no wildcard
    is_unasked: bool = False  # a built-in applies the rule for the bundle's format

    @property
    def installed(self) -> list[BundlePath]:
        """The selected entries, without native code among a package's metadata."""
        return [entry for entry in self.entries if entry.is_installed]

    def installed_with(self, package: InnerPath) -> list[Binary]:
        """Its own files and the companions'. Another package of the bundle is installed apart."""
        binaries = [binary for binary in self.bundle.binaries if package.holds(binary.inner)]
        for companion in self.companions:
            binaries += companion.binaries
        return binaries


@dataclass(frozen=True, kw_only=True)
class Release:
    """A bundle of the last release or of this one, as one rule sees it."""

    bundle: Bundle
    collected: Mapping[Binary, Any]  # a damaged file has nothing here
    selected: Set[Binary]  # by `files` and `when`
    exempt: Set[Binary]  # by `exclude` or `unless`
    headers: Mapping[str, bytes] = field(default_factory=dict)  # in any part of the release


@dataclass(frozen=True, kw_only=True)
class Glossary:
    """The words that a check takes, for `explain`."""

    title: str
    terms: Mapping[str, str]


class Check(Options):
    key: ClassVar[str]
    fix: ClassVar[str]  # the advice where a rule gives no `help`
    example: ClassVar[str]  # its options in YAML
    glossary: ClassVar[Glossary | None] = None
    # Whether a failure in one file explains the unknowns of every other file.
    failure_explains_other_files: ClassVar[bool] = False
    # Whether it knows each library of a process, and so can judge what one file alone cannot.
    follows_the_loader: ClassVar[bool] = False
    subject_is_path: ClassVar[bool] = False  # a path from the bundle's root

    @classmethod
    def parse(cls, data: Any) -> Self:
        return cls.model_validate(data)

    @property
    def advice(self) -> str:
        """`fix`, unless these options ask for something else."""
        return self.fix

    def is_waived_by(self, patterns: PatternSet, subject: Item) -> bool:
        """Whether a waiver's `subject` covers this subject of a finding."""
        return patterns.matches(subject)


class FileCheck(Check):
    kinds: ClassVar[frozenset[Kind]] = LOADED_KINDS
    judges_search_path: ClassVar[bool] = False  # its subjects are then the entries

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        """Runs in a worker, on files of `kinds`. `siblings` are all the checks of the rule."""
        raise NotImplementedError


class BundleCheck(Check):
    reads_binaries: ClassVar[bool] = True  # false if `files` may select any path
    collects_from_all: ClassVar[bool] = True  # false to skip files that a condition leaves out

    def collect(self, facts: Facts, names: Sequence[str]) -> Any:
        """Runs in a worker, on every file: what `check_bundle` needs beyond the summary."""
        return None

    def check_bundle(self, view: BundleView) -> Outcome:
        """Runs in a worker, after every file has been read."""
        raise NotImplementedError


class ReleaseCheck(BundleCheck):
    """Compares each bundle with its twin in the release that `--against` names."""

    def collect_in_passing(self, facts: Facts) -> Any:
        """In place of `collect`, on a file that the rule does not select."""
        raise NotImplementedError

    def has_subject(self, collected: Any) -> bool:
        """Whether the file that this was collected from has anything to compare."""
        raise NotImplementedError

    def compare(self, old: Release, new: Release | None, *, partial: bool) -> Outcome:
        """Runs in a worker. `new` is None if the bundle is gone.

        With `partial`, a file that is missing may merely not have been named.
        """
        raise NotImplementedError
