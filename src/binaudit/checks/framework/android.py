"""Tells a file for Android from one for musl."""

from binaudit.elf.facts import Facts


def is_for_android(facts: Facts) -> bool:
    """Its C library is also named libc.so, but has versions."""
    if facts.headers.section(".note.android.ident") or "/system/" in (facts.interpreter or ""):
        return True
    return any(version.name.startswith("LIBC") for version in facts.version_needs)
