"""Headers rename calls, so that `sprintf` in the source is `__sprintf_chk` in the file."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from binaudit.code.cuda_runtime import without_suffixes
from binaudit.io.tables import table
from binaudit.model.items import Item
from binaudit.names.c_libraries import runtime_symbols
from binaudit.patterns import Domain, PatternSet
from binaudit.patterns.pattern import Form, Pattern, Spellings

_CUDA_NAME = re.compile(r"(?:cu|nv)[a-z]*[A-Z]")  # as cuInit, cublasCreate and nvmlInit
_GLIBC_NAME = re.compile(
    r"__+(?:nldbl_+)?(?:isoc\d\d_|xpg_|sysv_|posix_)?(?P<plain>\w+?)"
    r"(?:(?P<checked>_chk)|_2|_time64|_finite)?(?:ieee128)?"
)
_WIDE_MARK = re.compile(r"64v?")  # as in open64, readdir64_r and preadv64v2


def with_wrapped_calls(patterns: PatternSet) -> PatternSet:
    """For patterns that deny or select: every name that a call in the source may have become."""
    loose = PatternSet(pattern for pattern in patterns if pattern.form is not Form.LITERAL)
    wrappers = table("checks/lists/wrappers.yaml")
    called = [name for wrapper, name in wrappers.items() if loose.matches_name(wrapper)]
    return with_renames(patterns + PatternSet.of(called, Domain.SYMBOL))


def with_renames(patterns: PatternSet) -> PatternSet:
    return PatternSet(map(_with_renames, patterns))


def _with_renames(pattern: Pattern) -> Pattern:
    """It also matches what the headers make of a name that it matches, unless it has `lit:`."""
    if pattern.form in (Form.LITERAL, Form.NAMESPACE):
        return pattern
    matchers = [replace(one, spellings=_also_as_written(one.spellings)) for one in pattern.matchers]
    return replace(pattern, matchers=tuple(matchers))


@cache  # a set of patterns groups its matchers by this function
def _also_as_written(spellings: Spellings) -> Spellings:
    def all_spellings(item: Item) -> Iterable[str]:
        texts = list(spellings(item))
        for name in _as_written(item.name):
            texts += spellings(item._replace(name=name))
        return texts

    return all_spellings


def _as_written(name: str) -> list[str]:
    if _CUDA_NAME.match(name):
        return without_suffixes(name)
    names = []
    known = runtime_symbols()
    if renamed := _GLIBC_NAME.fullmatch(name):
        plain = renamed["plain"]
        # The table lacks the newest functions, such as strlcpy.
        names = [plain] if renamed["checked"] else []
        names += filter(known.__contains__, (plain, _WIDE_MARK.sub("", plain)))
    # logf64 is a function of its own, for a type that also has a logf32.
    if name in known and name.replace("64", "32") not in known:
        names.append(_WIDE_MARK.sub("", name))
    return names
