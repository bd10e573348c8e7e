"""String literals that the compiler split into pieces, which code puts together in memory."""

from binaudit.code.literals.search import SplitLiteral, split_literals

__all__ = ["SplitLiteral", "split_literals"]
