"""How patterns for symbols name a type."""

import re
from itertools import accumulate

from binaudit.model.items import Item
from binaudit.names.mangling import demangle
from binaudit.patterns import PatternSet
from binaudit.patterns.pattern import Form

_KEYWORD = re.compile(r"\A(?:struct|class|union|enum) ")
_CLASS_DATA = re.compile(r"(?:vtable|VTT|typeinfo|typeinfo name) for (.+)")
_THUNK = re.compile(r"\A_ZT(?:hn?\d+_|vn?\d+_n?\d+_)")


def without_keyword(subject: str) -> str:
    """`struct point` gives `point`."""
    return _KEYWORD.sub("", subject)


def last_name(name: str) -> str:
    """`geo::Box<int>` gives `Box`."""
    return name.partition("<")[0].rpartition("::")[2]


def matches_export(patterns: PatternSet, export: Item) -> bool:
    """A virtual table goes with its class, and a thunk with its method."""
    if patterns.matches(export):
        return True
    if _THUNK.match(export.name):
        return patterns.matches_name(_THUNK.sub("_Z", export.name))
    owner = export.name.startswith("_ZT") and _CLASS_DATA.fullmatch(demangle(export.name))
    return matches_type(patterns, f"class {owner[1]}") if owner else False


def matches_type(patterns: PatternSet, subject: str) -> bool:
    name = without_keyword(subject)
    if patterns.matches_name(subject) or patterns.matches_name(name):
        return True
    if name == subject:  # it is a symbol
        return False
    # As a class owns its virtual table, `ns:a::B` takes in the class itself.
    scopes = accumulate(name.partition("<")[0].split("::"), "{}::{}".format)
    namespaces = PatternSet(pattern for pattern in patterns if pattern.form is Form.NAMESPACE)
    return any(map(namespaces.matches_spelling, scopes))
