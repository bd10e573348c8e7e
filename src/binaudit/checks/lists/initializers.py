"""The list of functions that run at load. Stripping removes their names, but not their number."""

from dataclasses import replace
from typing import TYPE_CHECKING

from binaudit.checks.framework import operators
from binaudit.checks.framework.check import Violation
from binaudit.checks.framework.file_list import FileList, Wording
from binaudit.checks.framework.list_check import Count
from binaudit.elf.facts import Facts
from binaudit.model.items import Evidence, Item, Listing
from binaudit.model.summary import CODE_KINDS
from binaudit.patterns import Domain, PatternSet

if TYPE_CHECKING:
    from binaudit.code.initializers.search import Initializers


def read_initializers(facts: Facts) -> "Initializers":
    # The disassembler is slow to import.
    from binaudit.code.initializers.search import find_initializers

    return find_initializers(facts)


def list_by_name(found: "Initializers", wanted: PatternSet | None) -> Listing:
    if found.gap or not _may_match_unnamed(found, wanted):
        return Listing(certain=found.named, gap=found.gap)
    return Listing(certain=found.named, gap=_lost_names(found))


def _may_match_unnamed(found: "Initializers", patterns: PatternSet | None) -> bool:
    if patterns is None:
        return True
    return any(pattern.literal not in found.known_by_code for pattern in patterns)


def _lost_names(found: "Initializers") -> Evidence:
    number = found.unnamed + found.doubtful
    if not number:
        return ()
    return (
        f"no name is left for {number} of them",
        "give its debug file with --debug, or check it before it is stripped",
    )


def count_initializers(found: "Initializers", count: Count, except_: PatternSet) -> list[Violation]:
    """Unknown only if the answer depends on what the unnamed ones are."""
    items = [item for item in found.named if not except_.matches(item)]
    if count.of is not None:
        items = [item for item in items if count.of.matches(item)]
    undecided = 0
    if count.of is None and not _may_match_unnamed(found, except_):
        items += [Item("", identity=f"unnamed {number}") for number in range(found.unnamed)]
        undecided = found.doubtful
    elif _may_match_unnamed(found, count.of):
        undecided = found.unnamed + found.doubtful

    selection = operators.Selection(
        key=INITIALIZERS.name,
        wording=INITIALIZERS.wording,
        certain=items,
        possible=[],
        gap=found.gap,
    )
    certain = len({item.identity for item in items})
    may_be_too_many = count.max is not None and certain + undecided > count.max
    may_be_enough = certain < count.min <= certain + undecided
    if undecided and not found.gap and (may_be_too_many or may_be_enough):
        selection = replace(selection, gap=_lost_names(found))
    return list(operators.count(selection, fewest=count.min, most=count.max, of=count.of))


INITIALIZERS = FileList(
    name="initializers",
    doc=(
        "Functions that run when the file is loaded: those in `.preinit_array`, `.ctors` and "
        "`.init_array`, without the toolchain's own. In a stripped file, their number is known, "
        "and whether `set_fast_math` is among them."
    ),
    items=lambda facts, wanted: list_by_name(read_initializers(facts), wanted),
    wording=Wording(verb="runs", noun="initializer{s}"),
    fix=(
        "Make the global variable constinit, or a static inside a function; _GLOBAL__sub_I_NAME "
        "names its source file. set_fast_math comes from linking with -ffast-math or -Ofast."
    ),
    example="{deny: set_fast_math, count: {max: 2}}",
    risks=None,  # it takes the disassembler, and stripping removes the names
    domain=Domain.SYMBOL,
    kinds=CODE_KINDS,
    costly=True,
)
