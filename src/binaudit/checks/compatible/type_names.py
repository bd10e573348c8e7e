"""How patterns for symbols name a type."""

import re
from itertools import accumulate

from binaudit.patterns import PatternSet
from binaudit.patterns.pattern import Form

_KEYWORD = re.compile(r"\A(?:struct|class|union|enum) ")


def without_keyword(subject: str) -> str:
    """`struct point` gives `point`."""
    return _KEYWORD.sub("", subject)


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
