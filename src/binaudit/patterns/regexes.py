"""Which spellings of a symbol each branch of a regular expression is tried on.

`^_ZN4llvm|^boost::` speaks of raw names in one branch and of demangled names in the other. So an
expression becomes one matcher for each spelling, without the branches that do not suit it.
"""

import re

from binaudit.patterns import spellings
from binaudit.patterns.branches import Branch, branches_of, without_branches
from binaudit.patterns.pattern import Domain, Matcher, Spellings
from binaudit.patterns.spellings import SCOPE_MARK, VERSION_MARK

_SCOPE = re.compile(SCOPE_MARK)
_VERSION = re.compile(VERSION_MARK)
_MANGLING = re.compile(r"(?:(?<!\w)|(?<=\\[Ab]))_(?:\[?[ZR]|\(\))")  # `_Z`, `_R`, `_(Z|R)`

_IN_FULL: dict[Spellings, Spellings] = {
    spellings.raw: spellings.raw_in_full,
    spellings.demangled: spellings.demangled_in_full,
}


def regex_matchers(expression: str, domain: Domain, *, excuses: bool) -> tuple[Matcher, ...]:
    usual = spellings.spoken_of(expression, domain)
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
