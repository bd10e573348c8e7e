"""What a loader refuses in the headers of a file that it has found."""

from binaudit.model.summary import Summary

_SYSTEM_V = 0
_GNU = 3
_ARM_EABI = 64
_LAST_GNU_ABI_VERSION = 3


def has_foreign_abi(summary: Summary) -> bool:
    """For glibc. musl does not read the OS ABI."""
    if summary.os_abi == _GNU:
        return summary.abi_version > _LAST_GNU_ABI_VERSION and "mips" not in summary.machine
    if summary.os_abi == _ARM_EABI and summary.machine.startswith("arm"):
        return summary.abi_version != 0
    if summary.os_abi == _SYSTEM_V:
        return summary.abi_version != 0 and "mips" not in summary.machine
    return True


def has_other_float_abi(summary: Summary, root: Summary) -> bool:
    return {summary.float_abi, root.float_abi} == {"hard", "soft"}


def fault_as_library(summary: Summary, *, is_musl: bool) -> str | None:
    """Why it can be neither needed nor opened, as the end of a sentence about the file."""
    if summary.kind not in ("library", "executable") or (summary.is_only_a_program and not is_musl):
        return f"is no library but {summary.kind}"
    return None


def abi_fault(summary: Summary) -> str:
    return f"has OS ABI {summary.os_abi}, version {summary.abi_version}, which glibc refuses"
