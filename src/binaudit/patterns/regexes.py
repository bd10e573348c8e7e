"""Which spellings of a symbol each branch of a regular expression is tried on.

`^_ZN4llvm|^boost::` speaks of raw names in one branch and of demangled names in the other. So an
expression becomes one matcher for each spelling, without the branches that do not suit it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from binaudit.model.items import Item
from binaudit.patterns import spellings
from binaudit.patterns.branches import Branch, branches_of, without_branches
from binaudit.patterns.pattern import Domain, Matcher, Spellings, Test, timed_search
from binaudit.patterns.spellings import PATH_MARK, SCOPE_MARK, VERSION_MARK

_SCOPE = re.compile(SCOPE_MARK)
_VERSION = re.compile(VERSION_MARK)
_MANGLING = re.compile(r"(?:(?<!\w)|(?<=\\[Ab]))_(?:\[?[ZR]|\(\))")  # `_Z`, `_R`, `_(Z|R)`
# Narrower, since `std::_Rb_tree` is no mangled name.
_CERTAIN_MANGLING = re.compile(r"(?<![\w:])_(?:Z|R[CIN])")
_LEADING_NEGATIONS = re.compile(r"\^(?:\(\?![^()\[\\]*\))+")  # as in `^(?!a|b)(?!c)`
_NEGATED_WORD = re.compile(r"(?<=[!|])[^|)]+")
_ANYTHING = re.compile(r"\^?\.[*+]?\$?")

_IN_FULL: dict[Spellings, Spellings] = {
    spellings.raw: spellings.raw_in_full,
    spellings.demangled: spellings.demangled_in_full,
}


@dataclass(frozen=True, kw_only=True)
class _Unless:
    """The spellings of those symbols whose mangled name does not pass the test."""

    spellings: Spellings
    ruled_out: Test

    def __call__(self, item: Item) -> Iterable[str]:
        return () if self.ruled_out(item.name) else self.spellings(item)


def regex_matchers(expression: str, domain: Domain, *, excuses: bool) -> tuple[Matcher, ...]:
    if domain is Domain.LIBRARY and excuses:
        return _library_excuses(expression)
    matchers = _matchers_by_branch(expression, domain, excuses=excuses)
    starts = _mangled_starts_ruled_out(expression)
    if not starts or domain not in (Domain.SYMBOL, Domain.ANY):
        return matchers
    ruled_out = timed_search(f"^(?:{'|'.join(starts)})", written=f"re:{expression}")
    return tuple(
        replace(matcher, spellings=_Unless(spellings=matcher.spellings, ruled_out=ruled_out))
        for matcher in matchers
    )


def _library_excuses(expression: str) -> tuple[Matcher, ...]:
    """In `^/opt/|good`, only the first branch is written for a path, and may excuse one."""
    for_paths = expression
    if not _ANYTHING.fullmatch(expression):
        for_names = [branch for branch in branches_of(expression) if not branch.involves(PATH_MARK)]
        for_paths = without_branches(expression, for_names)
    return (
        Matcher(spellings=spellings.library_without_path, expression=expression, timed=True),
        Matcher(spellings=spellings.library_path, expression=for_paths, timed=True),
    )


def mixes_spellings(expression: str) -> bool:
    """Whether a branch that sees only demangled names speaks of mangled ones, in vain."""
    for start in _mangled_starts_ruled_out(expression):
        expression = expression.replace(start, "x", 1)
    demangled = [branch for branch in branches_of(expression) if SCOPE_MARK in branch.text]
    return any(branch.involves(_CERTAIN_MANGLING) for branch in demangled)


def _mangled_starts_ruled_out(expression: str) -> list[str]:
    """`_ZN5boost` for `^(?!mine::)(?!_ZN5boost)`, where the rest sees the demangled name."""
    negations = _LEADING_NEGATIONS.match(expression)
    if not negations or SCOPE_MARK not in expression:
        return []
    if len(branches_of(expression)[0].rivals) > 1:
        return []  # they hold for the first branch alone
    words = _NEGATED_WORD.findall(negations[0])
    return [word for word in words if _CERTAIN_MANGLING.match(word) and VERSION_MARK not in word]


def _matchers_by_branch(expression: str, domain: Domain, *, excuses: bool) -> tuple[Matcher, ...]:
    usual = spellings.spoken_of(expression, domain, excuses=excuses)
    if usual not in (
        spellings.demangled,
        spellings.demangled_with_version,
        spellings.raw_with_version,
    ):
        return (Matcher(spellings=usual, expression=expression, timed=True),)

    branches = branches_of(expression)
    unsuited = _unsuited_by_mangling(expression, branches, domain, excuses=excuses)
    if VERSION_MARK in expression:
        unsuited = _with_versions(unsuited, branches)

    matchers: list[Matcher] = []
    for spelling, unwanted in unsuited.items():
        remains = any(branch not in unwanted for branch in branches[0].rivals)
        if remains or not matchers:
            narrowed = without_branches(expression, unwanted)
            matchers.append(Matcher(spellings=spelling, expression=narrowed, timed=True))
    return tuple(matchers)


def _unsuited_by_mangling(
    expression: str, branches: list[Branch], domain: Domain, *, excuses: bool
) -> dict[Spellings, set[Branch]]:
    """The spellings to try, each with the branches that must not see it."""
    if domain is Domain.DEMANGLED:
        return {spellings.demangled: set()}
    if SCOPE_MARK not in expression:
        return {spellings.raw: set()}

    # `(?!llvm::)` would hold for every raw name, and `(?!_Z)` for every demangled one.
    only_demangled = {branch for branch in branches if SCOPE_MARK in branch.text}
    only_raw = {branch for branch in branches if _rules_out_mangled_names(branch)}
    unsuited: dict[Spellings, set[Branch]] = {
        spellings.demangled: only_raw,
        spellings.raw: only_demangled,
    }
    if excuses:
        # In `^mine::|^\w+$`, the second branch is meant for C names, but fits every mangled one.
        unmarked = {branch for branch in branches if not branch.involves(_MANGLING)}
        unsuited[spellings.raw] = only_demangled | unmarked
    if domain is Domain.ANY:
        other_names = spellings.unmangled_subject if excuses else spellings.subject
        unsuited[other_names] = only_demangled
    return unsuited


def _rules_out_mangled_names(branch: Branch) -> bool:
    return bool(_MANGLING.search(branch.negated)) and not branch.involves(_SCOPE)


def _with_versions(
    unsuited: dict[Spellings, set[Branch]], branches: list[Branch]
) -> dict[Spellings, set[Branch]]:
    """Adds each spelling with the version. Only a negation can go wrong on the other of the two."""
    # `(?!f@V1)` would hold for a bare `f`, and `(?!f$)` for `f@V1`.
    negating = [branch for branch in branches if branch.negated]
    only_versioned = {branch for branch in negating if VERSION_MARK in branch.negated}
    only_bare = {branch for branch in negating if not branch.involves(_VERSION)}

    both = {}
    for spelling, unwanted in unsuited.items():
        both[spelling] = unwanted | only_versioned
        if spelling in _IN_FULL:
            both[_IN_FULL[spelling]] = unwanted | only_bare
    return both
