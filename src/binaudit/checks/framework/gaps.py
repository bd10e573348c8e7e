"""A gap is the reason that part of a file could not be read, often with advice after it."""

from binaudit.model.items import Evidence


def gap_evidence(gap: str) -> Evidence:
    """The reason and the advice apart, so that a report can give each a line."""
    if not gap:
        return ()
    return tuple(gap.split("; "))
