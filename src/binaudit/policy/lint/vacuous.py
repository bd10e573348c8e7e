"""Options of a list check that no file can fail."""

from collections.abc import Iterator

from binaudit.checks.framework.list_check import SearchCheck, SetCheck
from binaudit.checks.lists.checks import FileListCheck, SymbolSearch
from binaudit.patterns import PatternSet

_NEVER_EMPTY = ("kind", "machine", "os")
_EVERYTHING = frozenset({"*", "re:.*", "re:.+"})
# What glibc's headers or the compiler call in place of each. Programs also call those themselves.
_REPLACED = {
    "atexit": "__cxa_atexit",
    "atof": "strtod",
    "atoi": "strtol",
    "atol": "strtol",
    "atoll": "strtoll",
    "bcopy": "memmove",
    "bzero": "memset",
    "getchar": "getc",
    "pthread_yield": "sched_yield",
    "putchar": "putc",
    "vprintf": "vfprintf",
}


def vacuous_options(check: SearchCheck) -> Iterator[tuple[str, str]]:
    """The key of each, and words to follow it."""
    if _EVERYTHING.intersection(check.except_.texts) or _excuses_all_denied(check):
        yield "except", "hides all that the rule could fail; narrow it, or set 'severity: off'"
    if isinstance(check, SetCheck) and check.allow and _EVERYTHING.intersection(check.allow.texts):
        yield "allow", "matches everything, so it cannot fail; to demand a name, use 'require'"
    if check.key in ("imports", "calls") and check.deny:
        yield from _replaced_calls(check.deny)
    is_local = isinstance(check, SymbolSearch) and check.binding == ("local",)
    if is_local and check.key in ("exports", "imports"):
        yield "binding", f"leaves nothing, as '{check.key}' has no local symbol; check 'symbols'"
    if not isinstance(check, FileListCheck) or not check.file_list.single:
        return
    cure = f"cannot fail, as a file has only one '{check.key}'; use 'allow' or 'require'"
    if check.order:
        yield "order", cure
    if (count := check.count) and count.max != 0:
        is_always_met = count.min == 1 and count.of is None and check.key in _NEVER_EMPTY
        if is_always_met or not count.min:
            yield "count", cure


def _excuses_all_denied(check: SearchCheck) -> bool:
    def is_excused(text: str) -> bool:
        is_name = text.isidentifier()
        return text in check.except_.texts or (is_name and check.except_.matches_name(text))

    return bool(check.deny and check.except_ and all(map(is_excused, check.deny.texts)))


def _replaced_calls(denied: PatternSet) -> Iterator[tuple[str, str]]:
    for name, called in _REPLACED.items():
        if name in denied.texts and not denied.matches_name(called):
            cure = f"deny that too, or write 'lit:{name}'"
            yield "deny", f"misses '{name}' where it is compiled as '{called}'; {cure}"
