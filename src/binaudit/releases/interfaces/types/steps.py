"""What comparing two types gives: a difference, a doubt, or two parts to compare next."""

from dataclasses import dataclass
from typing import Literal

from binaudit.model.data_types import TypeId

# `passed` is by value too, as a parameter or a result.
Use = Literal["pointer", "value", "passed"]


@dataclass(frozen=True)
class Difference:
    text: str


@dataclass(frozen=True)
class Doubt:
    text: str


@dataclass(frozen=True, kw_only=True)
class Part:
    place: str  # such as `member y`
    old: TypeId
    new: TypeId
    use: Use = "value"


Step = Difference | Doubt | Part
