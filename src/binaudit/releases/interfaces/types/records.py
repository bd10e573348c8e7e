"""The differences between two structs, classes or unions."""

import re
from collections.abc import Iterator

from binaudit.model.data_types import Record
from binaudit.releases.interfaces.types.layouts import Layout, compare_layouts
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Part, Step
from binaudit.releases.interfaces.types.table import is_standard
from binaudit.releases.interfaces.types.virtual_tables import compare_virtual_tables

_NAME = re.compile(r"\b[A-Za-z_]\w*")
_STANDARD_NAME = re.compile(r"(?:\bstd|\b__gnu_cxx|>)(?:::\w+)+")
_BUILT_IN_WORDS = frozenset(
    {"void", "bool", "char", "wchar_t", "char8_t", "char16_t", "char32_t", "short", "int", "long"}
    | {"signed", "unsigned", "float", "double", "const", "volatile", "true", "false"}
)


def compare_records(old: Layout, new: Layout) -> Iterator[Step]:
    if old.record.size is None or new.record.size is None:
        yield from _undefined(old.record, new.record)
        return
    if not _is_known_by_its_arguments(old.record, new.record):
        yield from compare_layouts(old, new)
        yield from compare_virtual_tables(old, new)
    if old.record.size != new.record.size:
        yield Difference(f"size changed from {old.record.size} to {new.record.size} bytes")


def template_arguments(old: Record, new: Record) -> Iterator[Part]:
    """A container such as `std::map` holds its elements in no member that shows their type."""
    if not _is_known_by_its_arguments(old, new):
        return
    for number, (was, now) in enumerate(zip(old.arguments, new.arguments, strict=True), 1):
        yield Part(place=f"template argument {number}", old=was, new=now, use="pointer")


def _is_known_by_its_arguments(old: Record, new: Record) -> bool:
    """The standard library keeps its layouts, while it renames and regroups what is in them."""
    return is_standard(old) and 0 < len(old.arguments) == len(new.arguments)


def _may_hide_a_change(old: Record, new: Record) -> bool:
    """Of a standard template that is only declared, nothing but the name tells the arguments."""
    if _is_known_by_its_arguments(old, new):
        return False
    if old.size is None and new.size is None and old.name != new.name:
        return True
    names = _NAME.findall(_STANDARD_NAME.sub("", old.name))
    return not _BUILT_IN_WORDS.issuperset(names)


def _undefined(old: Record, new: Record) -> Iterator[Step]:
    if is_standard(old) and not _may_hide_a_change(old, new):
        return
    if old.may_be_omitted or new.may_be_omitted:
        yield Doubt("Clang may have left its definition out; build with -fstandalone-debug")
    elif old.size is not None and not is_standard(old):
        yield Doubt("the new debug information only declares it")
