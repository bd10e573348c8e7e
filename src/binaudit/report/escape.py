"""Names from a binary are anyone's text. These functions keep them text."""

import json
import os
import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
# GitHub and Azure runners obey these anywhere in a log line, and GitHub `::` at its start.
_CI_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")
_LEADING_COLONS = re.compile(r"^(\s*):(?=:)")
_PLAIN_IN_MARKDOWN = re.compile(r"[\w$/.][\w$/.,:;+@!()=' -]*(?<! )")


def _escape(character: str) -> str:
    code = ord(character)
    return (
        f"\\x{code & 0xFF:02x}"
        if code < 0x80 or 0xDC80 <= code <= 0xDCFF
        else ascii(character)[1:-1]
    )


def printable(text: str) -> str:
    """One line with no control character, undecodable byte or CI command. Each is shown as an escape."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else _escape(c) for c in text)
    return _LEADING_COLONS.sub(r"\1\\x3a", _CI_COMMAND.sub(r"#\\x23", text))


def prose(text: str) -> str:
    """A policy's own words, which may span lines, on one line."""
    return printable(" ".join(text.split()))


def unicode_text(text: str) -> str:
    """Unchanged, but for bytes that are not UTF-8, which strict readers of JSON reject."""
    return text if text.isascii() else _SURROGATE.sub(lambda match: _escape(match[0]), text)


def _valid(value: Any) -> Any:
    if isinstance(value, str):
        return unicode_text(value)
    if isinstance(value, dict):
        return {unicode_text(key): _valid(item) for key, item in value.items()}
    return [_valid(item) for item in value] if isinstance(value, list | tuple) else value


def json_text(document: Any) -> str:
    """ASCII JSON, with each element of a top-level list on a line of its own."""

    def compact(value: Any) -> str:
        text = json.dumps(value)
        return json.dumps(_valid(value)) if "\\udc" in text else text

    def spread(value: Any, indent: str, depth: int) -> str:
        inner = indent + "  "
        if isinstance(value, dict) and value and depth:
            rows = (
                f"{inner}{compact(key)}: {spread(item, inner, depth - 1)}"
                for key, item in value.items()
            )
            return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            rows = (
                inner + (spread(item, inner, 2) if "results" in item else compact(item))
                for item in value
            )
            return "[\n" + ",\n".join(rows) + f"\n{indent}]"
        return compact(value)

    return _CI_COMMAND.sub(r"#\\u0023", spread(document, "", 1)) + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"[^\w\s,;()'\"%=/?+-]|_", lambda match: f"&#{ord(match[0])};", printable(text))


def markdown_code(text: str) -> str:
    """Inside a code element, GitHub also leaves mentions, issue numbers and URLs alone."""
    return (
        f"`{text}`" if _PLAIN_IN_MARKDOWN.fullmatch(text) else f"<code>{markdown_text(text)}</code>"
    )


def repository_path(path: str) -> str:
    """From the working directory, which CI services take to be the repository's root."""
    relative = os.path.relpath(path or ".")
    if os.path.islink(relative):  # code hosts cannot show an alert on a link
        target = os.path.relpath(os.path.realpath(relative), os.path.realpath("."))
        return relative if target.startswith("..") else target
    return relative
