"""What `except` and a waiver on `resolves` cover."""

from binaudit.model.items import Item
from binaudit.names.libraries import is_fixed_path
from binaudit.patterns import PatternSet


def excuses(patterns: PatternSet, subject: Item) -> bool:
    """That users have libfoo does not put it at /build/libfoo.so, so a path needs a path."""
    if is_fixed_path(subject.name):
        return patterns.excuses_library_path(subject.name)
    return patterns.matches(subject)
