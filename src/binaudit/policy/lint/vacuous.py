"""Options of a list check that no file can fail."""

from collections.abc import Iterator

from binaudit.checks.framework.list_check import SearchCheck, SetCheck
from binaudit.checks.lists.checks import FileListCheck, SymbolSearch

_NEVER_EMPTY = ("kind", "machine", "os")


def vacuous_options(check: SearchCheck) -> Iterator[tuple[str, str]]:
    """The key of each, and words to follow it."""
    excused = check.except_.texts
    if "*" in excused or (check.deny and set(check.deny.texts) <= set(excused)):
        yield "except", "hides all that the rule could fail; narrow it, or set 'severity: off'"
    if isinstance(check, SetCheck) and check.allow and "*" in check.allow.texts:
        yield "allow", "has '*', so it cannot fail; to demand a name, use 'require'"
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
