"""What `--with PATH:DIR` says."""

import os
import posixpath
from dataclasses import dataclass

from binaudit.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Companion:
    path: str
    place: str | None = None  # where its root lies, from the root of the bundle


def parse_companion(text: str) -> Companion:
    """A path that exists is taken whole, even with a colon in it."""
    if os.path.lexists(text) or ":" not in text:
        return Companion(path=text)
    colons = [at for at, character in enumerate(text) if character == ":"]
    at = next((at for at in reversed(colons) if os.path.lexists(text[:at])), colons[-1])
    path, place = text[:at], text[at + 1 :]
    if not path or not place:
        raise UsageError(f"--with {text}: write --with PATH, or --with PATH:DIR")
    return Companion(path=path, place=posixpath.normpath(place.lstrip("/") or "."))
