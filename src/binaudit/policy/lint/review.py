"""Goes through every pattern of a validated model, and complains at the line of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from binaudit.checks.framework.check import Check
from binaudit.checks.framework.file_list import FileList, reject_impossible
from binaudit.checks.framework.list_check import SearchCheck
from binaudit.checks.lists.checks import FileListSearch
from binaudit.checks.lists.compiler_flags import COMPILER_FLAGS, is_omitted_by_gcc
from binaudit.patterns import Domain, Pattern, PatternSet
from binaudit.policy.lint.commas import Reading, reading_of
from binaudit.policy.lint.doubts import doubt_about
from binaudit.policy.lint.vacuous import vacuous_options
from binaudit.policy.nodes import Mapping, Mark, Node, Problems, elements, is_unresolved

_LABELS = ("count", "DT_RPATH", "DT_RUNPATH")  # subjects of findings, but not items of the list


@dataclass(frozen=True, kw_only=True)
class _Written:
    pattern: Pattern
    mark: Mark


def review(model: BaseModel, node: Node, problems: Problems) -> None:
    if isinstance(model, SearchCheck) and isinstance(node, Mapping):
        for key, complaint in vacuous_options(model):
            problems.warn(node.keys[key], f"'{key}' {complaint}")
    file_list = model.file_list if isinstance(model, FileListSearch) else None
    for written in _patterns_in(model, node):
        _review_pattern(written, [written.pattern.domain], problems)
        if file_list:
            _warn_if_impossible(written, file_list, problems)
        if file_list is COMPILER_FLAGS and is_omitted_by_gcc(written.pattern):
            problems.warn(
                written.mark,
                f"gcc does not record flags like '{written.pattern.text}', "
                "so only code from Clang can be checked for it",
            )


def review_waiver(
    waiver: BaseModel, node: Node, problems: Problems, *, checks: Sequence[Check]
) -> None:
    """`checks` are those of the waived rule. They tell what kind of name a subject is."""
    for written in _patterns_in(waiver, node):
        domains = [written.pattern.domain]
        if written.pattern.domain is Domain.ANY and checks:
            domains = [_domain_of_subject(written.pattern, check) for check in checks]
        _review_pattern(written, domains, problems)


def _domain_of_subject(pattern: Pattern, check: Check) -> Domain:
    if not isinstance(check, SearchCheck) or pattern.text in (*_LABELS, check.key):
        return Domain.ANY
    return check.domain


def _patterns_in(value: object, node: Node) -> Iterator[_Written]:
    if isinstance(value, PatternSet):
        for pattern, item in zip(value, elements(node), strict=False):
            if not _is_plain_symbol(pattern) and not is_unresolved(item):
                yield _Written(pattern=pattern, mark=item.mark)
    elif isinstance(value, tuple):
        for part, item in zip(value, elements(node), strict=False):
            yield from _patterns_in(part, item)
    elif isinstance(node, Mapping):
        for key, part in _values_by_key(value).items():
            if key in node.values:
                yield from _patterns_in(part, node.values[key])


def _is_plain_symbol(pattern: Pattern) -> bool:
    """A list of exports has many thousands of these, and none can be a slip."""
    if pattern.text == "GLIBC_PRIVATE":  # a version
        return False
    return pattern.domain is Domain.SYMBOL and pattern.text.isidentifier()


def _values_by_key(value: object) -> dict[str, object]:
    if isinstance(value, dict):
        return value
    if not isinstance(value, BaseModel):
        return {}
    fields = type(value).model_fields
    return {field.alias or name: getattr(value, name) for name, field in fields.items()}


def _review_pattern(written: _Written, domains: list[Domain], problems: Problems) -> None:
    """Complains only of what is wrong in all of the domains."""
    pattern, mark = written.pattern, written.mark
    readings = {reading_of(pattern, domain, unquoted=mark.unquoted) for domain in domains}
    doubts = [doubt_about(pattern, domain) for domain in domains]
    if readings == {Reading.LIST}:
        for_cxx = ", set 'demangled: true'" if pattern.domain is Domain.SYMBOL else ""
        cure = f"write a list as [a, b]{for_cxx}, or use 're:' or 'lit:'"
        problems.at(mark, f"no name looks like '{pattern.text}'; {cure}")
    elif Reading.NAME not in readings:
        as_one = "put one pattern in quotes" if mark.unquoted else "for that very text use 'lit:'"
        cure = f"write a list as [a, b], or {as_one}"
        problems.warn(mark, f"'{pattern.text}' is one pattern, comma and all; {cure}")
    elif all(doubts):
        problems.warn(mark, f"'{pattern.text}' {doubts[0]}")


def _warn_if_impossible(written: _Written, file_list: FileList, problems: Problems) -> None:
    """In `except`, `order` and `count`. Under the other operators this was an error already."""
    try:
        reject_impossible(file_list, PatternSet([written.pattern]))
    except ValueError as error:
        problems.warn(written.mark, str(error))
