"""A list of names that rules and conditions can speak of."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from binaudit.errors import suggest
from binaudit.model.items import Item, Listing
from binaudit.model.summary import LOADED_KINDS, Kind
from binaudit.patterns.language import Domain, PatternSet

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

# The second argument, if there is one, matches every item that matters. Others may be left out.
Lister = Callable[["Facts", PatternSet | None], Listing]


@dataclass(frozen=True)
class Wording:
    verb: str  # "imports"
    noun: str  # "symbol{s}"
    fix: str
    example: str


@dataclass(frozen=True)
class Subject:
    name: str
    doc: str
    items: Lister
    wording: Wording
    domain: Domain = Domain.PLAIN
    kinds: frozenset[Kind] = LOADED_KINDS
    single: bool = False  # one item or none
    costly: bool = False  # read only when a rule asks
    long: bool = False  # `inspect` shows it sorted, without repeats, and folded
    values: tuple[str, ...] = ()  # all that there can be, if the set is closed

    def applies_to(self, facts: "Facts") -> bool:
        is_elf = bool(facts.headers.type)
        return facts.kind in self.kinds and (
            is_elf or self.name not in ("symbols", "sections", "build_id")
        )


_DEVICE_TARGET = re.compile(r"(sm|compute|lto)_\d+[af]?|gfx\d[\w:+-]*|amdgcnspirv")
_USUAL_MISNOMERS = {
    "amd64": "x86_64",
    "x86-64": "x86_64",
    "x64": "x86_64",
    "arm64": "aarch64",
    "i386": "i686",
}


def reject_impossible(subject: Subject, patterns: PatternSet) -> None:
    """A pattern that can match nothing would make `deny` pass and `when` skip, for ever."""
    for pattern in patterns:
        if subject.values and not any(pattern.matches(Item(value)) for value in subject.values):
            raise ValueError(
                f"nothing in {subject.name} is ever '{pattern.text}'; {suggest(pattern.text, subject.values)}"
            )
        if subject.name == "machine" and pattern.text in _USUAL_MISNOMERS:
            raise ValueError(f"that machine is called '{_USUAL_MISNOMERS[pattern.text]}' here")
        if subject.name == "machine" and not pattern.risky and pattern.text != pattern.text.lower():
            raise ValueError(f"machines are named in lower case; write '{pattern.text.lower()}'")
        if (
            subject.name == "gpu"
            and pattern.literal is not None
            and not _DEVICE_TARGET.fullmatch(pattern.literal)
        ):
            raise ValueError(
                f"no device target is '{pattern.text}'; they look like sm_86, compute_90 and gfx942"
            )
