"""The differences between two structs, classes or unions."""

import re
from collections.abc import Iterator

from binaudit.model.data_types import Record
from binaudit.releases.interfaces.types.layouts import Layout, compare_layouts
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Part, Step
from binaudit.releases.interfaces.types.virtual_tables import compare_virtual_tables

_WORD = re.compile(r"\b(?!int\b)(?:[A-Za-z_]\w*|\d+)")


def compare_records(old: Layout, new: Layout) -> Iterator[Step]:
    if old.record.size is None or new.record.size is None:
        yield from _undefined(old.record, new.record)
        return
    # The system keeps its layouts, while it renames and regroups what is in them. Of some
    # templates, such as `std::tuple`, only the members show the user's types.
    is_plain = old.record.is_system and new.record.is_system and "<" not in old.record.name
    if not is_plain and not _is_known_by_its_arguments(old.record, new.record):
        yield from compare_layouts(old, new)
        yield from compare_virtual_tables(old, new)
    if old.record.size != new.record.size:
        yield Difference(f"size changed from {old.record.size} to {new.record.size} bytes")


def template_arguments(old: Layout, new: Layout) -> Iterator[Step]:
    """A container such as `std::map` holds its elements in no member that shows their type."""
    if old.record.size is None or new.record.size is None:
        yield from _mentioned(old, new)
    elif _is_known_by_its_arguments(old.record, new.record):
        pairs = zip(old.record.arguments, new.record.arguments, strict=True)
        for number, (was, now) in enumerate(pairs, 1):
            yield Part(place=f"template argument {number}", old=was, new=now, use="pointer")


def _mentioned(old: Layout, new: Layout) -> Iterator[Step]:
    """Of a standard template that is only declared, nothing but the name tells the arguments."""
    if _spelling(old.record) != _spelling(new.record):
        yield Doubt(f"{old.record.name} is now {new.record.name}, and one is only declared")
        return
    declared = old if old.record.size is None else new
    for argument in declared.record.arguments:
        name = declared.table.spell(argument).partition(" ")[2]
        was, now = old.table.by_name.get(name), new.table.by_name.get(name)
        if was is not None and now is not None:
            yield Part(place=f"template argument {name}", old=was, new=now, use="pointer")


def _spelling(template: Record) -> list[list[str]]:
    """The same for GCC's `long unsigned int` and `3`, and Clang's `unsigned long` and `3UL`."""
    return [sorted(_WORD.findall(part)) for part in re.split("[<,>]", template.name)]


def _is_known_by_its_arguments(old: Record, new: Record) -> bool:
    return old.is_standard and 0 < len(old.arguments) == len(new.arguments)


def _undefined(old: Record, new: Record) -> Iterator[Step]:
    if (old.is_system or new.is_system) and "<" not in old.name:
        return
    sides = {"the last release": old, "the new release": new}
    cures = {
        side: one.omission for side, one in sides.items() if one.omission and not one.looks_opaque
    }
    if cures:
        where = " and ".join(cures)
        yield Doubt(
            f"the compiler may have left its definition out of {where}; {max(cures.values())}"
        )
    elif old.size is not None and not old.is_standard:
        yield Doubt("the new debug information only declares it")
