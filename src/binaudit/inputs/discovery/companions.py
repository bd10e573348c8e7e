"""What `--with PATH:DIR` says."""

import os
import posixpath

from binaudit.errors import UsageError


def parse_companion(text: str) -> tuple[str, str | None]:
    """The path, and where its root lies from the root of the bundle.

    A path that exists is taken whole, even with a colon in it.
    """
    if os.path.lexists(text) or ":" not in text:
        return text, None
    colons = [at for at, character in enumerate(text) if character == ":"]
    at = next((at for at in reversed(colons) if os.path.lexists(text[:at])), colons[-1])
    path, place = text[:at], text[at + 1 :]
    if not path or not place:
        raise UsageError(f"--with {text}: write --with PATH, or --with PATH:DIR")
    return path, posixpath.normpath(place.lstrip("/") or ".")
