"""The list of compiler flags. Unlike in other lists, `require` must hold in every unit."""

from collections import defaultdict
from collections.abc import Iterator

from binaudit.checks.framework import operators
from binaudit.checks.framework.check import Violation
from binaudit.checks.framework.file_list import FileList, Wording
from binaudit.dwarf.recorded_flags import RecordedFlags, recorded_flags
from binaudit.elf.facts import Facts
from binaudit.model.items import Evidence, Item, Listing
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import listed
from binaudit.names.compiler_flags import gcc_omits
from binaudit.patterns import Form, Pattern, PatternSet


def is_omitted_by_gcc(pattern: Pattern) -> bool:
    text = pattern.text.removeprefix(Form.LITERAL.value).removeprefix(Form.REGEX.value)
    return gcc_omits(text.lstrip("^(*")) or "_FORTIFY_SOURCE" in text or "_GLIBCXX_" in text


def _flags(facts: Facts, wanted: PatternSet | None) -> Listing:
    recorded = recorded_flags(facts)
    units: dict[str, list[str]] = defaultdict(list)
    for compilation in recorded.compilations:
        for flag in compilation.flags:
            units[flag] += compilation.units
    items = [Item(flag, evidence=(f"in {listed(names)}",)) for flag, names in units.items()]
    for pattern in wanted or ():
        if doubt := _doubt(recorded, pattern):
            return Listing(certain=items, gap=doubt)
    return Listing(certain=items, gap=recorded.gap)


def _doubt(recorded: RecordedFlags, pattern: Pattern) -> Evidence:
    has_gcc = any(compilation.by_gcc for compilation in recorded.compilations)
    if has_gcc and is_omitted_by_gcc(pattern):
        return (f"gcc does not record flags like {pattern.text}",)
    return recorded.gap


def require_in_every_unit(recorded: RecordedFlags, patterns: PatternSet) -> Iterator[Violation]:
    for pattern in patterns:
        lacking = []
        for compilation in recorded.compilations:
            if compilation.by_gcc and is_omitted_by_gcc(pattern):
                continue
            if not any(pattern.matches(Item(flag)) for flag in compilation.flags):
                lacking += compilation.units
        evidence = (f"not in force in {listed(lacking)}",) if lacking else _doubt(recorded, pattern)
        if evidence:
            noun = COMPILER_FLAGS.wording.noun
            yield operators.lacking(pattern.text, noun, evidence, is_certain=bool(lacking))


COMPILER_FLAGS = FileList(
    name="compiler_flags",
    doc=(
        "The flags that gcc and Clang recorded, in DWARF or `.GCC.command.line`, without those "
        "that a later flag overrode. `require` must hold in every compilation unit, and `deny` "
        "in none."
    ),
    items=_flags,
    wording=Wording(verb="was built with", noun="compiler flag{s}"),
    fix="Change the flags of the units that are named, and build again.",
    example="{require: [-fstack-protector-strong, -fstack-clash-protection], deny: -O0}",
    risks=None,  # it takes the DWARF, and holds paths of the build
    kinds=LOADED_KINDS | {"object"},
    costly=True,
)
