"""Patterns for paths. They match the last components, and a `!` in one also matches `/`.

wcmatch would change what released policies mean: its `**` is special only as a whole component,
its wildcards do not match `..`, and it reads a backslash and `[^a]` in other ways.
"""

import fnmatch
import re

from binaudit.model.location import ARCHIVE_MARK
from binaudit.patterns import visible_paths as visible
from binaudit.patterns.pattern import Domain, Form, Matcher, Pattern, Spellings

# Splitting by this gives plain text at the even positions, and wildcards at the odd ones.
WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[!?\]?[^\]]*\])")

_ANY_DIRECTORIES = "(?:.*/)?"
_TRANSLATIONS = {"**/": _ANY_DIRECTORIES, "**": ".*", "*": "[^/]*", "?": "[^/]"}
_LIBRARY_VERSION = r"(?:\.[0-9][^/]*)?"
_LIBRARY_SUFFIX = rf"(?:\.so{_LIBRARY_VERSION})?"
_MOST_UNTIMED_STARS = 5


def path_matcher(body: str, form: Form, domain: Domain, *, excuses: bool) -> Matcher:
    spellings = _visible_paths(body, form, domain, excuses=excuses)
    if form is Form.REGEX:
        return Matcher(spellings=spellings, expression=body, timed=True)

    relative = body.removeprefix("./").strip("/")
    expression = _plain_text(relative) if form is Form.LITERAL else _translate(relative)
    if not body.startswith("/"):
        expression = _ANY_DIRECTORIES + expression
    if domain is Domain.FILES and form is Form.GLOB and relative.endswith(".so"):
        expression += _LIBRARY_VERSION
    elif domain is Domain.BUNDLED and form is Form.GLOB:
        expression += _LIBRARY_VERSION if relative.endswith(".so") else _LIBRARY_SUFFIX
    return Matcher(
        spellings=spellings,
        expression=rf"(?s:\A{expression}\Z)",
        timed=body.count("*") > _MOST_UNTIMED_STARS,
    )


def is_full_name(pattern: Pattern) -> bool:
    if pattern.form is Form.GLOB:
        return not WILDCARD.search(pattern.text)
    return pattern.form is Form.LITERAL


def _visible_paths(body: str, form: Form, domain: Domain, *, excuses: bool) -> Spellings:
    if domain in (Domain.CONTENTS, Domain.BUNDLED):
        return visible.shipped_strictly if excuses else visible.shipped
    if form is not Form.REGEX and body.startswith("/"):
        return visible.anchored_strictly if excuses else visible.anchored
    if form is Form.REGEX or "**" in body:
        return visible.nearby_strictly if excuses else visible.nearby
    return visible.anywhere_strictly if excuses else visible.anywhere


def _translate(glob: str) -> str:
    parts = []
    for position, piece in enumerate(WILDCARD.split(glob)):
        if position % 2 == 0:
            parts.append(_plain_text(piece))
        elif piece in _TRANSLATIONS:
            parts.append(_TRANSLATIONS[piece])
        else:
            parts.append(_character_set(piece))
    return "".join(parts)


def _plain_text(text: str) -> str:
    return re.escape(text).replace(ARCHIVE_MARK, f"[{ARCHIVE_MARK}/]")


def _character_set(glob: str) -> str:
    without_end_anchor = fnmatch.translate(glob)[:-2]
    return f"(?!/){without_end_anchor}"
