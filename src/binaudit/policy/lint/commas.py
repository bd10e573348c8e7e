"""Tells a list that lacks its brackets, `a, b`, from a name that has a comma."""

import re
from enum import Enum, auto

from binaudit.patterns import Domain, Form, Pattern
from binaudit.patterns.spellings import SCOPE_MARK

_LIST_OR_REGEX = r"[\s,|]|^\^"
_CHARACTER_SET = r"\[[^\]]*\]"
_INNERMOST_BRACKETS = r"\([^()]*\)|<[^<>]*>|\{[^{}]*\}|operator,"
_SECOND_PREFIX = r",\s*(re|lit|ns|file):(?!:)"
_LIKE_A_PATH = r"[./*$]"

_WITHOUT_COMMAS = (
    Domain.SEGMENT,
    Domain.SECTION,
    Domain.MAPPING,
    Domain.MACHINE,
    Domain.BUILD_ID,
    Domain.ABI_TAG,
    Domain.VERSION,
)
_ONE_WORD = (Domain.LIBRARY, Domain.SHIPPED_LIBRARY, Domain.BUNDLED, Domain.DEVICE)
_PATHS = (Domain.FILES, Domain.CONTENTS, Domain.SEARCH_PATH, Domain.INTERPRETER, Domain.BUNDLE)
_WITH_PARAMETERS = (Domain.SYMBOL, Domain.DEMANGLED, Domain.ANY)


class Reading(Enum):
    NAME = auto()
    UNCLEAR = auto()
    LIST = auto()


def reading_of(pattern: Pattern, domain: Domain, *, unquoted: bool) -> Reading:
    text = pattern.text
    if _names_one_word(pattern) and re.search(_LIST_OR_REGEX, text):
        return Reading.LIST
    if "," not in text:
        return Reading.NAME
    if unquoted and re.search(_SECOND_PREFIX, text):
        return Reading.LIST
    if pattern.form is Form.LITERAL:
        return Reading.NAME
    if domain in _WITH_PARAMETERS:
        text = _outside_brackets(text)
    if pattern.form is Form.REGEX or domain is Domain.STRING:
        return Reading.UNCLEAR if unquoted and ", " in text else Reading.NAME

    text = re.sub(_CHARACTER_SET, "?", text)
    if "," not in text:
        return Reading.NAME
    if domain in _WITHOUT_COMMAS:
        return Reading.LIST
    if _is_list_even_in_quotes(text, domain):
        return Reading.LIST if unquoted else Reading.UNCLEAR
    if not unquoted or ", " not in text:
        return Reading.NAME
    # A wildcard may stand for the start of a list of parameters.
    return Reading.UNCLEAR if domain in _WITH_PARAMETERS else Reading.LIST


def _names_one_word(pattern: Pattern) -> bool:
    if pattern.form in (Form.LITERAL, Form.REGEX):
        return False
    if pattern.domain is Domain.SYMBOL:
        return SCOPE_MARK not in pattern.text
    return pattern.domain in _ONE_WORD


def _is_list_even_in_quotes(text: str, domain: Domain) -> bool:
    if domain in _PATHS:
        return all(re.search(_LIKE_A_PATH, part) for part in text.split(","))
    if domain in _WITH_PARAMETERS:
        return not re.search(r"^\*|[()<>]", text)
    return False


def _outside_brackets(text: str) -> str:
    count = 1
    while count:
        text, count = re.subn(_INNERMOST_BRACKETS, "", text)
    # In `f(int, *`, all that follows the bracket is inside it.
    return re.split("[(<]", text, maxsplit=1)[0]
