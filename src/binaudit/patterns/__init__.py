"""The pattern language of policies: globs, `re:`, `lit:` and `ns:`."""

from binaudit.patterns.parsing import PERMISSION_DOMAINS, parse_pattern, tidy_search_entry
from binaudit.patterns.pattern import Domain, Form, Pattern
from binaudit.patterns.sets import NO_PATTERNS, PatternSet

__all__ = [
    "NO_PATTERNS",
    "PERMISSION_DOMAINS",
    "Domain",
    "Form",
    "Pattern",
    "PatternSet",
    "parse_pattern",
    "tidy_search_entry",
]
