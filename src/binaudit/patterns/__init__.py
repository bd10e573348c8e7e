"""The pattern language of policies."""

from binaudit.patterns.language import (
    NO_PATTERNS,
    Domain,
    Pattern,
    PatternSet,
    parse_pattern,
    tidy_search_entry,
)

__all__ = ["NO_PATTERNS", "Domain", "Pattern", "PatternSet", "parse_pattern", "tidy_search_entry"]
