"""The keys of a policy, a rule, a condition, a variable and a waiver."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, cached_property, partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    WithJsonSchema,
    create_model,
    model_validator,
)

from binaudit.checks.framework.file_list import FileList, reject_impossible
from binaudit.checks.framework.options import (
    SCALAR,
    BundlePatterns,
    ExcusedPaths,
    Flag,
    NamePatterns,
    OneOrMore,
    Options,
    SomeExcusedPaths,
    SomePathPatterns,
    SomeSubjectPatterns,
    Text,
    one_text,
    parsed_by,
    patterns_in,
)
from binaudit.inputs.model import BundleFormat
from binaudit.patterns import NO_PATTERNS, Domain, PatternSet, parse_pattern

STALE_WAIVER = "stale-waiver"
INCOMPLETE = "binaudit/incomplete"  # how formats that know only findings show an error

Variables = Mapping[str, Sequence[str]]
Allowance = Literal["build-tree", "own-directories", "other-systems"]
StaleWaivers = Literal["error", "warning", "off"]

_LONGEST_ID = 200


def _format_version(text: str) -> int:
    if text != "1":
        raise ValueError(
            f"this binaudit reads policies of version 1, not '{text}'; "
            "upgrade it, or write version: 1"
        )
    return 1


def _rule_id(text: str) -> str:
    if not text.strip() or not text.isprintable() or len(text) > _LONGEST_ID:
        raise ValueError("an id is a short name on one line, as in no-peer-access")
    if text in (STALE_WAIVER, INCOMPLETE):
        raise ValueError(f"the id '{text}' is binaudit's own; choose another")
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this is empty; a waiver needs a rule and a reason")
    return text


def _day(text: str) -> date:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    raise ValueError(f"'{text}' is not a date; write year-month-day, as in 2027-06-30")


def _capture(text: str) -> re.Pattern[str]:
    example = "as in 're:-(\\w+)-unknown-linux'"
    if not text.startswith("re:"):
        raise ValueError(f"write 're:' and a regular expression with one group, {example}")
    try:
        expression = re.compile(text.removeprefix("re:"))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if expression.groups != 1:
        raise ValueError(f"put one group around the value, {example}; write any other as (?:...)")
    return expression


def _spelling(text: str) -> PatternSet:
    return PatternSet([parse_pattern(text, Domain.PLAIN)])


_Capture = Annotated[re.Pattern[str], parsed_by(_capture), WithJsonSchema({"type": "string"})]
_Spelling = Annotated[PatternSet, parsed_by(_spelling), WithJsonSchema({"type": "string"})]
_Version = Annotated[int, parsed_by(_format_version), WithJsonSchema({"enum": [1, "1"]})]
_RuleId = Annotated[str, parsed_by(_rule_id), WithJsonSchema(SCALAR)]
_Filled = Annotated[str, parsed_by(_filled), WithJsonSchema(SCALAR)]
_Day = Annotated[date, parsed_by(_day), WithJsonSchema({"type": "string"})]


class Condition(Options):
    """All entries must hold, and an entry holds if any item matches."""

    lists: ClassVar[tuple[FileList, ...]] = ()  # `condition_on` adds a key for each

    vars: dict[str, NamePatterns] = Field(
        {}, description="Variables, each with the values for which this holds."
    )
    bundle: BundlePatterns | None = Field(
        None, description="The base name of the bundle, or of an archive that the file lies in."
    )
    bundled: Annotated[PatternSet, patterns_in(Domain.BUNDLED, at_least=1)] | None = Field(
        None, description="The libraries that the bundle ships, by the name of a file or link."
    )
    format: OneOrMore[BundleFormat] | None = Field(
        None,
        min_length=1,
        description="The format of the bundle, or of the innermost package that the file lies in.",
    )
    toolkit: OneOrMore[Literal["cuda", "rocm"]] = Field(
        (), description="The file holds device code of this toolkit, or is or needs its library."
    )

    @model_validator(mode="after")
    def _has_entries(self) -> Self:
        if not (self.vars or self.bundle or self.bundled or self.format or self.asks_each_file):
            raise ValueError("the condition is empty; give it an entry, as in {kind: library}")
        return self

    @property
    def asks_each_file(self) -> bool:
        return bool(self.toolkit or self.per_file)

    @cached_property
    def per_file(self) -> list[tuple[FileList, PatternSet]]:
        """The cheap ones first, since one that fails settles the matter."""
        lists = sorted(self.lists, key=lambda file_list: file_list.costly)
        return [(file_list, getattr(self, f"list_{file_list.name}")) for file_list in lists]

    def can_hold_in(self, bundle_name: str, format: BundleFormat, variables: Variables) -> bool:
        if self.format is not None and format not in self.format:
            return False
        if self.bundle is not None and not self.bundle.matches_name(bundle_name):
            return False
        return all(self._holds_for(name, variables[name]) for name in self.vars)

    def _holds_for(self, variable: str, values: Sequence[str]) -> bool:
        return any(self.vars[variable].matches_name(value) for value in values)


class Extension(Options):
    """An entry of `extends`."""

    policy: Text = Field(description="A built-in name, or a path relative to this file.")
    when: Condition | None = Field(
        None,
        description="Its rules apply only where this holds. It may not name a list of a file.",
    )
    warnings: OneOrMore[Text] = Field(
        (), description="Ids of its rules that only warn, unless it is also extended without this."
    )


def _as_extension(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"policy": one_text(entry)}


_Extension = Annotated[
    Extension, BeforeValidator(_as_extension, json_schema_input_type=Text | Extension)
]


class Header(Options):
    """The keys of a policy beside `vars`, `rules` and `waivers`."""

    version: _Version = Field(1, description="The version of the policy language.")
    description: Text = Field("", description="What the policy is for.")
    extends: OneOrMore[_Extension] = Field(
        (),
        description="Policies to inherit from: built-in names, or paths relative to this file. "
        "An entry may also be {policy: NAME, when: CONDITION}.",
    )
    targets: OneOrMore[Text] = Field(
        (), description="What to check when no path is given; relative to this file."
    )
    ignore: ExcusedPaths = Field(
        NO_PATTERNS, description="Paths that are never read, such as broken test data."
    )
    archives: Literal["native", "all"] = Field(
        "native", description="With `all`, an archive that holds no ELF file is checked too."
    )
    stale_waivers: StaleWaivers = Field(
        "warning", description="The severity of a waiver that matched nothing."
    )


class Variable(Options):
    default: OneOrMore[Text] | None = Field(
        None, description="Its value; without one, --var must give it."
    )
    choices: NamePatterns | None = Field(None, description="The values that it may have.")
    description: Text = Field("", description="What the variable is for.")
    from_bundle: _Capture | None = Field(
        None, description="`re:` and an expression whose group takes it from each bundle's name."
    )
    map: dict[_Spelling, OneOrMore[Text]] = Field(
        {}, description="For `from_bundle`: patterns, each with the value that a match stands for."
    )

    @model_validator(mode="after")
    def _maps_a_name(self) -> Self:
        if self.map and self.from_bundle is None:
            raise ValueError("'map' translates what 'from_bundle' finds, so give that too")
        return self


@cache
def condition_on(*lists: FileList, excuses: bool = False) -> type[Condition]:
    """`unless` lets a file pass, so with `excuses` its patterns take the narrower reading."""
    fields: dict[str, Any] = {}
    for file_list in lists:
        patterns = patterns_in(file_list.domain, at_least=1, excuses=excuses)
        can_hold = AfterValidator(partial(reject_impossible, file_list))
        annotated: Any = Annotated[PatternSet, patterns, can_hold]
        if not excuses:
            annotated = Annotated[annotated, AfterValidator(file_list.widen)]
        # An installed list may be named like an attribute of the model.
        field = Field(NO_PATTERNS, alias=file_list.name, description=file_list.doc)
        fields[f"list_{file_list.name}"] = (annotated, field)
    model = create_model("Condition", __base__=Condition, __doc__=Condition.__doc__, **fields)
    model.lists = lists
    return model


class RuleKeys(Options):
    """The keys of a rule beside its checks."""

    id: _RuleId = Field(
        description="Its stable name. An inherited rule with this id is replaced or, "
        "if no check is given, changed."
    )
    description: Text = Field("", description="Why the rule exists.")
    message: Text = Field(
        "", description="What a failure says of the file, in place of the check's own words."
    )
    help: Text = Field("", description="How to fix a failure.")
    severity: Literal["error", "warning", "note", "off"] = Field(
        "error", description="The severity of its findings; `off` disables the rule."
    )
    files: SomePathPatterns | None = Field(
        None, description="The paths that it applies to; by default, all."
    )
    exclude: ExcusedPaths = Field(NO_PATTERNS, description="Paths that it does not apply to.")
    when: Condition | None = Field(None, description="It applies only where this holds.")
    unless: Condition | None = Field(None, description="It does not apply where this holds.")
    allow_for: OneOrMore[Allowance] = Field(
        (),
        description="What it leaves alone: a CMake `build-tree`, search paths into an installed "
        "package's `own-directories`, and an archive's builds for `other-systems`.",
    )
    optional: Flag = Field(False, description="It is no error if `files` matches nothing.")
    on_unknown: Literal["fail", "warn"] = Field(
        "fail", description="With `warn`, what cannot be decided does not block the run."
    )


class WaiverKeys(Options):
    rule: _Filled = Field(description="The id of the rule.")
    reason: _Filled = Field(description="Why the finding is accepted.")
    files: SomeExcusedPaths | None = Field(None, description="Accept only findings in these files.")
    subject: SomeSubjectPatterns | None = Field(
        None, description="Accept only findings about these names, such as a symbol or a library."
    )
    expires: _Day | None = Field(None, description="The last day on which it holds, as 2027-06-30.")
