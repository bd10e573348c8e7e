"""Names from a binary are anyone's text. These functions keep them text."""

import json
import re

# GitHub and Azure runners obey these anywhere in a log line, and GitHub `::` at its start.
_CI_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")
_LEADING_COLONS = re.compile(r"^(\s*):(?=:)")

_PLAIN_IN_MARKDOWN = re.compile(r"[\w$/.][\w$/.,:;+@!()=' -]*(?<! )")
_SPECIAL_IN_MARKDOWN = re.compile(r"[^\w\s,;()'\"%=/?+-]|_")

# Python decodes a byte that is not UTF-8 to one of these lone surrogates.
_UNDECODED_BYTES = range(0xDC80, 0xDD00)
_SURROGATE_IN_JSON = re.compile(
    r"""
    \\\\                                # an escaped backslash, which starts no other escape
    | \\ud[89ab]..\\ud[c-f]..           # a pair, which is one valid character
    | \\u(?P<lone>d[89a-f]..)
    """,
    re.VERBOSE,
)


def _escape(character: str) -> str:
    code = ord(character)
    if code < 0x80 or code in _UNDECODED_BYTES:
        return f"\\x{code & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def printable(text: str) -> str:
    """One line, with each control character, undecodable byte and CI command as an escape."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else _escape(c) for c in text)
    text = _CI_COMMAND.sub(r"#\\x23", text)
    return _LEADING_COLONS.sub(r"\1\\x3a", text)


def prose(text: str) -> str:
    """A policy's own words, which may span lines, on one line."""
    return printable(" ".join(text.split()))


def json_text(document: object) -> str:
    """ASCII JSON that strict readers accept and that holds no CI command."""
    text = _SURROGATE_IN_JSON.sub(_spell_out_lone_surrogate, json.dumps(document, indent=2))
    return without_ci_commands(text) + "\n"


def without_ci_commands(document: str) -> str:
    """For JSON or YAML with its names in double quotes. They read back as they were."""
    return _CI_COMMAND.sub(r"#\\u0023", document)


def _spell_out_lone_surrogate(match: re.Match[str]) -> str:
    if match["lone"] is None:
        return match[0]
    return "\\" + _escape(chr(int(match["lone"], 16)))  # JSON doubles the escape's backslash


def markdown_text(text: str) -> str:
    return _SPECIAL_IN_MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", printable(text))


def markdown_code(text: str) -> str:
    """Inside a code element, GitHub also leaves mentions, issue numbers and URLs alone."""
    if _PLAIN_IN_MARKDOWN.fullmatch(text):
        return f"`{text}`"
    return f"<code>{markdown_text(text)}</code>"
