"""What a loader refuses in the headers of a file that it has found."""

from binaudit.model.summary import Summary


def has_other_float_abi(summary: Summary, root: Summary) -> bool:
    return {summary.float_abi, root.float_abi} == {"hard", "soft"}


def fault_as_library(summary: Summary, *, is_musl: bool) -> str | None:
    """Why it can be neither needed nor opened, as the end of a sentence about the file."""
    if summary.kind not in ("library", "executable") or (summary.is_only_a_program and not is_musl):
        return f"is no library but {summary.kind}"
    return None
