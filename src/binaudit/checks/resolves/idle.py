"""A pattern in `roots` or `dlopen` that selects nothing, so that nothing was checked for it."""

from collections.abc import Iterator, Sequence

from binaudit.checks.framework.check import Violation
from binaudit.model.items import Item
from binaudit.patterns import PatternSet


def idle_patterns(option: str, patterns: PatternSet, names: Sequence[Item]) -> Iterator[Violation]:
    """A wildcard may rightly match nothing beside one that does, or if it is a kind: `*.node`."""
    unmatched = [pattern.text for pattern in patterns.unmatched(names)]
    is_all_idle = len(unmatched) == len(patterns.texts)
    for text in unmatched:
        if text.startswith("*") or ("*" in text and not is_all_idle):
            continue
        yield Violation(
            subject=text,
            operator=option,
            problem=f"has nothing for {{n}} pattern{{s}} of '{option}'",
            status="unknown",
            help="Correct the pattern, or keep the rule from this bundle with 'when'.",
        )
