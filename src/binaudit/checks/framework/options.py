"""The types of policy values. Every scalar arrives as the text that the user wrote."""

import re
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    PlainValidator,
    WithJsonSchema,
)
from pydantic_core import core_schema

from binaudit.gpu.target_lists import as_target_patterns
from binaudit.model.units import parse_size
from binaudit.patterns import Domain, PatternSet, parse_pattern

T = TypeVar("T")

VARIABLE = {"type": "string", "pattern": r"\$\(.+\)"}
SCALAR = {"type": ["string", "number", "boolean"]}
SCALARS = {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]}


class Options(BaseModel):
    # Built on first use, so that a run pays only for the checks that its policy names.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def one_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        raise ValueError("expected one value, not a list")
    hint = "; if this is one value, put it in quotes" if isinstance(value, dict) else ""
    raise ValueError(f"expected one value, not a mapping{hint}")


def parsed_by(parse: Callable[[str], Any]) -> PlainValidator:
    return PlainValidator(lambda value: parse(one_text(value)))


def patterns_in(
    domain: Domain | None, *, at_least: int = 0, excuses: bool = False
) -> GetPydanticSchema:
    """With no domain, the check that is being validated supplies it."""

    def parse(value: Any, info: Any) -> Any:
        text, own = one_text(value), domain or info.context["domain"]
        texts = as_target_patterns(text) if own is Domain.DEVICE else [text]
        return [parse_pattern(one, own, excuses=excuses) for one in texts]

    items = core_schema.list_schema(
        core_schema.with_info_plain_validator_function(parse), min_length=at_least
    )
    pattern_set = core_schema.no_info_after_validator_function(
        lambda lists: PatternSet(chain(*lists)), items
    )
    one_or_more = core_schema.no_info_before_validator_function(as_list, pattern_set)
    return GetPydanticSchema(
        get_pydantic_core_schema=lambda *_: one_or_more,
        get_pydantic_json_schema=lambda *_: dict(SCALARS),
    )


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"write true or false, not '{text}'")
    return text.lower() == "true"


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ValueError(f"write a whole number, not '{text}'")
    return int(text)


def _power_of_two(text: str) -> int:
    size = parse_size(text)
    if size.bit_count() != 1:
        raise ValueError(
            f"a page size is a power of two, and '{text}' is not; write 4KiB, 16KiB or 64KiB"
        )
    return size


Text = Annotated[str, parsed_by(str), WithJsonSchema(SCALAR)]
Flag = Annotated[bool, parsed_by(_flag), WithJsonSchema({"anyOf": [{"type": "boolean"}, VARIABLE]})]
FlagOrCertain = Annotated[
    bool | Literal["certain", "programs"],
    parsed_by(lambda text: text if text in ("certain", "programs") else _flag(text)),
    WithJsonSchema({"anyOf": [{"type": "boolean"}, {"enum": ["certain", "programs"]}, VARIABLE]}),
]
Whole = Annotated[
    int,
    parsed_by(_whole_number),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 0}, VARIABLE]}),
]
Size = Annotated[int, parsed_by(parse_size), WithJsonSchema({"type": ["string", "integer"]})]
PowerOfTwo = Annotated[
    int, parsed_by(_power_of_two), WithJsonSchema({"type": ["string", "integer"]})
]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(as_list)]

Patterns = Annotated[PatternSet, patterns_in(None)]
ExcusingPatterns = Annotated[PatternSet, patterns_in(None, excuses=True)]
NamePatterns = Annotated[PatternSet, patterns_in(Domain.PLAIN, at_least=1)]
ExcusingNames = Annotated[PatternSet, patterns_in(Domain.PLAIN, excuses=True)]
ExcusingKernels = Annotated[PatternSet, patterns_in(Domain.KERNEL, excuses=True)]
LibraryPatterns = Annotated[PatternSet, patterns_in(Domain.LIBRARY)]
ShippedLibraryPatterns = Annotated[PatternSet, patterns_in(Domain.SHIPPED_LIBRARY)]
BundlePatterns = Annotated[PatternSet, patterns_in(Domain.BUNDLE, at_least=1)]
VersionPatterns = Annotated[PatternSet, patterns_in(Domain.VERSION, at_least=1)]
SymbolPatterns = Annotated[PatternSet, patterns_in(Domain.SYMBOL)]
ExcusingSymbols = Annotated[PatternSet, patterns_in(Domain.SYMBOL, excuses=True)]
PathPatterns = Annotated[PatternSet, patterns_in(Domain.FILES)]
SomePathPatterns = Annotated[PatternSet, patterns_in(Domain.FILES, at_least=1)]
ExcusedPaths = Annotated[PatternSet, patterns_in(Domain.FILES, excuses=True)]
SomeExcusedPaths = Annotated[PatternSet, patterns_in(Domain.FILES, at_least=1, excuses=True)]
SubjectPatterns = Annotated[PatternSet, patterns_in(Domain.ANY, excuses=True)]
SomeSubjectPatterns = Annotated[PatternSet, patterns_in(Domain.ANY, at_least=1, excuses=True)]
