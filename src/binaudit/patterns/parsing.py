"""Turns the text of a pattern into a Pattern, or says why it cannot mean what was meant."""

import fnmatch
import re
import warnings

from binaudit.errors import suggest
from binaudit.patterns import spellings
from binaudit.patterns.paths import WILDCARD, path_matcher
from binaudit.patterns.pattern import Domain, Form, Matcher, Pattern, Spellings
from binaudit.patterns.regexes import regex_matchers

_PREFIX = re.compile(r"[a-z]+:(?!:)")
_SIMPLE_NAME = re.compile(r"[\w.]+")
_PERMISSIONS = re.compile(r"[RWXE *?\[\]!]*")
_FORMS = {form.value: form for form in Form}
_BRACES = re.compile(r"\{[^{}]*,[^{}]*\}")

PERMISSION_DOMAINS = (Domain.SEGMENT, Domain.MAPPING)
_PATH_DOMAINS = (Domain.FILES, Domain.CONTENTS)
_SYMBOL_DOMAINS = (Domain.SYMBOL, Domain.DEMANGLED, Domain.ANY)
_DOMAINS_WITH_COLONS = (Domain.TAGGED, Domain.DEVICE, *PERMISSION_DOMAINS)
_DOMAINS_WITH_EMPTY_NAMES = (Domain.SEARCH_PATH, Domain.ANY)


def parse_pattern(text: str, domain: Domain, *, excuses: bool = False) -> Pattern:
    """Raises ValueError, with the cure, for a pattern that could not mean what its author meant.

    With `excuses`, a match lets something pass, as in `allow`. Where such a pattern can be read in
    two ways, it takes the narrower; any other takes both.
    """
    if domain is Domain.SYMBOL and _SIMPLE_NAME.fullmatch(text):
        # A list of a library's exports has many thousands of these, and they need no checking.
        matcher = Matcher(spellings=spellings.raw, literal=text)
        return Pattern(text=text, form=Form.GLOB, domain=domain, matchers=(matcher,), fragment=text)

    form = _form_of(text, domain)
    body = text.removeprefix(form.value)
    _validate(body, form, domain)
    if domain in _PATH_DOMAINS or _names_a_directory(body, form, domain):
        matcher = path_matcher(body, form, domain, excuses=excuses)
        return Pattern(text=text, form=form, domain=domain, matchers=(matcher,))
    if form is Form.REGEX:
        matchers = regex_matchers(body, domain, excuses=excuses)
        return Pattern(text=text, form=form, domain=domain, matchers=matchers)
    return _name_pattern(text, form, domain, excuses=excuses)


def _names_a_directory(body: str, form: Form, domain: Domain) -> bool:
    """`bundled: {deny: stubs/*.so}` speaks of where a library lies. `re:` may hold `[^/]`."""
    return domain is Domain.BUNDLED and "/" in body and form is not Form.REGEX


def tidy_search_entry(entry: str) -> str:
    """One spelling for the ways to write a directory in a search path."""
    entry = entry.replace("${ORIGIN}", "$ORIGIN")
    while len(entry) > 1 and entry.endswith(("/", "/.")):
        entry = entry[:-1]
    return entry


def tidy_permissions(glob: str, domain: Domain) -> str:
    """`PT_LOAD:R E` gives `LOAD:RX`. A name alone stands for it with any permissions."""
    if domain is Domain.SEGMENT:
        glob = glob.removeprefix("PT_")
    if ":" not in glob:
        return glob if WILDCARD.search(glob) else f"{glob}:*"
    name, _, permissions = glob.rpartition(":")
    if not _PERMISSIONS.fullmatch(permissions):
        return glob
    return name + ":" + permissions.replace(" ", "").replace("E", "X")


def _form_of(text: str, domain: Domain) -> Form:
    match = _PREFIX.match(text)
    if not match:
        return Form.GLOB
    prefix = match[0]
    if prefix in _FORMS:
        return _FORMS[prefix]
    if domain in _DOMAINS_WITH_COLONS:
        return Form.GLOB
    hint = suggest(prefix, ["re:", "lit:", "ns:", "file:"])
    raise ValueError(f"unknown prefix '{prefix}' (for that very text write 'lit:{text}'); {hint}")


def _name_pattern(text: str, form: Form, domain: Domain, *, excuses: bool) -> Pattern:
    body = text.removeprefix(form.value)
    if form is Form.NAMESPACE:
        spelling: Spellings = spellings.namespaces
        body = body.removesuffix("::*").strip(":")
    else:
        spelling = spellings.spoken_of(body, domain, excuses=excuses)
    if spelling in spellings.WITH_DEFAULT_VERSION and spellings.DEFAULT_VERSION_MARK in body:
        spelling = spellings.WITH_DEFAULT_VERSION[spelling]
        body = body.replace(spellings.DEFAULT_VERSION_MARK, spellings.VERSION_MARK)
    elif domain is Domain.SEARCH_PATH:
        body = tidy_search_entry(body)
    elif domain in PERMISSION_DOMAINS and form is Form.GLOB:
        body = tidy_permissions(body, domain)

    if form is Form.LITERAL or not WILDCARD.search(body):
        if spelling is spellings.demangled:
            spelling = spellings.demangled_with_any_parameters
        matcher = Matcher(spellings=spelling, literal=body)
        longest_text = body
    else:
        matcher = Matcher(spellings=spelling, expression=fnmatch.translate(body))
        longest_text = max(_between_wildcards(body), key=len)
    fragment = longest_text if spelling is spellings.raw else ""
    return Pattern(text=text, form=form, domain=domain, matchers=(matcher,), fragment=fragment)


def _between_wildcards(glob: str) -> list[str]:
    return WILDCARD.split(glob)[::2]


def _validate(body: str, form: Form, domain: Domain) -> None:
    if not body and not _may_be_empty(form, domain):
        raise ValueError("the pattern is empty")
    if form is Form.NAMESPACE and domain not in _SYMBOL_DOMAINS:
        raise ValueError("'ns:' selects symbols by namespace, and these are not symbols")
    if form is Form.REGEX:
        _validate_regex(body)
    elif form is not Form.LITERAL:
        _validate_glob(body)


def _may_be_empty(form: Form, domain: Domain) -> bool:
    return form in (Form.GLOB, Form.LITERAL) and domain in _DOMAINS_WITH_EMPTY_NAMES


def _validate_regex(body: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(body)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regular expression: {error}") from None


def _validate_glob(body: str) -> None:
    if braces := _BRACES.search(body):
        raise ValueError(
            f"globs have no '{braces[0]}'; write a list of patterns, or use 're:' or 'lit:'"
        )
    if _has_stray_bracket(body):
        raise ValueError(f"'[' opens no set of characters; for that very text write 'lit:{body}'")


def _has_stray_bracket(glob: str) -> bool:
    if "[" not in glob:
        return False
    return "[]" in glob or any("[" in text for text in _between_wildcards(glob))
