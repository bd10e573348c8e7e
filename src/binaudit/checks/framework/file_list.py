"""A list of names that a file has, which rules and conditions can speak of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from binaudit.elf.facts import Facts
from binaudit.errors import suggest
from binaudit.model.items import Item, Listing
from binaudit.model.summary import LOADED_KINDS, Kind
from binaudit.patterns import Domain, Pattern, PatternSet

# The patterns, if there are any, match every item that matters. Other items may be left out.
Lister = Callable[[Facts, PatternSet | None], Listing]
Risk = Literal["high", "medium", "low"]


class Risks(NamedTuple):
    """How `diff` rates a name that comes or goes. A single value that changes counts as added."""

    added: Risk
    removed: Risk


LOW_RISKS = Risks(added="low", removed="low")
HIGH_RISKS = Risks(added="high", removed="high")


@dataclass(frozen=True, kw_only=True)
class Wording:
    """How messages speak of a list, as in "imports 2 denied symbols"."""

    verb: str  # "imports"
    noun: str  # "symbol{s}" or "librar{y}"

    @property
    def plural(self) -> str:
        return self.noun.format(s="s", y="ies")


@dataclass(frozen=True, kw_only=True, eq=False)
class FileList:
    name: str
    doc: str
    items: Lister
    wording: Wording
    fix: str  # the advice where a rule gives no `help`
    example: str  # its options in YAML
    risks: Risks | None  # None keeps it out of `diff`
    fix_to_have_none: str = ""  # the advice where a rule wants the list empty, if it differs
    domain: Domain = Domain.PLAIN
    kinds: frozenset[Kind] = LOADED_KINDS
    only_if: Callable[[Facts], bool] | None = None  # which files of those kinds have it
    elf_only: bool = False  # device code in another format does not have it
    single: bool = False  # one item or none
    costly: bool = False  # `inspect` leaves it out, and a condition reads it last
    long: bool = False  # `inspect` shows it sorted, without repeats, and folded
    values: tuple[str, ...] = ()  # all that there can be, if the set is closed
    check_spelling: Callable[[Pattern], None] | None = None  # raises ValueError for a mistake
    # Gives patterns that deny or select the other names of what they match.
    widen: Callable[[PatternSet], PatternSet] = lambda patterns: patterns

    def applies_to(self, facts: Facts) -> bool:
        if self.elf_only and not facts.headers.type:
            return False
        if facts.kind not in self.kinds:
            return False
        return self.only_if is None or self.only_if(facts)


def reject_impossible(file_list: FileList, patterns: PatternSet) -> PatternSet:
    """A pattern that can match nothing would make `deny` pass and `when` skip, for ever."""
    for pattern in patterns:
        if file_list.values and not any(pattern.matches(Item(value)) for value in file_list.values):
            hint = suggest(pattern.text, file_list.values)
            raise ValueError(f"nothing in {file_list.name} is ever '{pattern.text}'; {hint}")
        if file_list.check_spelling:
            file_list.check_spelling(pattern)
    return patterns
