"""What a header's text may declare. Nothing is preprocessed, so it errs towards saying yes."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from binaudit.names.encoding import decode

_COMMENT_OR_TEXT = re.compile(r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'\\?.')""", re.DOTALL)
WORD = re.compile(r"[\w$]+")
_MACRO = re.compile(r"#\s*define\s+(\w+)\(([^)]*)\)(.*)")
_CALL = re.compile(r"\b(\w+)\s*\((?=([^()]*))")
_PASTED = re.compile(r"\b\w+(?=\s*##)|##\s*\w+")
_NAMESPACE = re.compile(r"\bnamespace\s+([\w:]+)")
_EXTERN_TEMPLATE = re.compile(r"(?:\bextern\s+template|EXTERN_TEMPLATE)([^;]*)")
_TEMPLATE_NAME = re.compile(r"(\w+)\s*(?:<[^()]*>)?\s*(?:\(|$)")
_ATTRIBUTE = r"\[\s*\[[^\]]*\]\s*\]|\((?:[^();{}]|\((?:[^();{}]|\([^();{}]*\))*\))*\)"
_TYPE = re.compile(
    rf"\b(?:struct|class|union|enum)\b(?:[\w\s:]|{_ATTRIBUTE})*?"
    r"\b(\w+)(?:\s+final)?\s*(?::(?!:)|\{)|\}\s*(\w+)\s*;"
)
_FORWARD = re.compile(r"\b(?:typedef\s+struct|(?:struct|class)(?=\s+\w+\s*;))\s+(\w+)")
_HEAD = re.compile(r"\b(?:struct|class)\b[^;{}]*\{")
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')
_HEADER_ONLY = re.compile(r"#\s*if(?:def|\s+defined)[\s(]+\w*HEADER_ONLY(?:[^#]|#(?!\s*e[ln]))*")
_DEFINE = re.compile(r"#\s*define\s+(\w+)(.*)")
_DEFAULT = re.compile(r"(?:#\s*ifndef|!\s*defined)[\s(]+(\w+)")
_NUMBER = r"(-?(?:0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30}))[ul]*"
_INTEGER = re.compile(rf"{_NUMBER}(?:<<(\d\d?)[ul]*)?", re.IGNORECASE)
_OF_THE_RELEASE = re.compile(
    r"(?<!CON)VERSION|REVISION|(?:^|_)(?:VER(?:NUM)?|MAJOR|(?:SUB)?MINOR|MICRO|PATCH(?:LEVEL)?"
    r"|REV|RELEASE|BUILD|DATE|YEAR|MONTH)(?:_|$)",
    re.IGNORECASE,
)


class HeaderText(NamedTuple):
    words: set[str]
    arguments: set[str]  # of macros, which may paste them into a name
    pasted: set[str]  # what stands beside a `##`
    namespaces: set[str]
    extern_templates: set[str]  # each template's name with each word beside it, as `Box<int`
    types: set[str]  # that it defines
    forward: set[str]  # classes that it declares with no body
    heads: set[str]  # every word that stands before the body of a class
    includes: set[str]  # file names
    header_only_includes: set[str]  # which a program that links to the library does not see
    macros: dict[str, int]  # plain integers whose values are meant to stay


def without_comments(data: bytes) -> str:
    text = re.sub(r"\\\r?\n", "", decode(data))
    return _COMMENT_OR_TEXT.sub(lambda match: match[1] or " ", text)


def defined_types(text: str) -> set[str]:
    return {tag or typedef for tag, typedef in _TYPE.findall(text)}


def scan_header(data: bytes) -> HeaderText:
    text = without_comments(data)
    integers = dict(_integer_macros(text))
    macros = {name for name, _, _ in _MACRO.findall(text)}
    text = _MACRO.sub(_without_parameters, text)
    calls = [inside for name, inside in _CALL.findall(text) if name.isupper() or name in macros]
    return HeaderText(
        words=_words([text]),
        arguments={argument.strip().strip("_") for call in calls for argument in call.split(",")},
        pasted={word for word in _words(_PASTED.findall(text)) if word.strip("_")},
        namespaces=_words(_NAMESPACE.findall(text)),
        extern_templates=set(_extern_templates(text)),
        types=defined_types(text),
        forward=set(_FORWARD.findall(text)),
        heads=_words(_HEAD.findall(text)),
        includes=_included(_HEADER_ONLY.sub("", text)),
        header_only_includes=_included("".join(_HEADER_ONLY.findall(text))),
        macros=integers,
    )


def _integer_macros(text: str) -> Iterator[tuple[str, int]]:
    """One that has a default, or several definitions, is a switch."""
    definitions = {(name, re.sub(r"[\s()]", "", body)) for name, body in _DEFINE.findall(text)}
    counts = Counter([*(name for name, _ in definitions), *_DEFAULT.findall(text)])
    for name, body in sorted(definitions):
        integer = _INTEGER.fullmatch(body)
        if integer and counts[name] == 1 and not _OF_THE_RELEASE.search(name):
            is_octal = re.match(r"-?0\d", body)
            yield name, int(integer[1], 8 if is_octal else 0) << int(integer[2] or 0)


def _without_parameters(macro: re.Match[str]) -> str:
    name, parameters, body = macro.groups()
    own = _words([parameters])
    return f"#define {name} " + WORD.sub(lambda word: "_" if word[0] in own else word[0], body)


def _extern_templates(text: str) -> Iterator[str]:
    for declaration in _EXTERN_TEMPLATE.findall(text):
        for name in _TEMPLATE_NAME.findall(declaration):
            yield from (f"{name}<{word}" for word in _words([declaration]))


def _words(texts: list[str]) -> set[str]:
    return set(WORD.findall(" ".join(texts)))


def _included(text: str) -> set[str]:
    return set(map(posixpath.basename, _INCLUDE.findall(text)))
