"""Macros that are plain integers. A program holds their values, as it does an enumerator's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from binaudit.patterns import PatternSet
from binaudit.releases.interfaces.change import InterfaceChange
from binaudit.releases.interfaces.interface import Header, Interface
from binaudit.releases.interfaces.public import Public


def compare_macros(
    public: Public, new: Interface, excepted: PatternSet
) -> Iterator[InterfaceChange]:
    if not public.has_text:
        return
    after = _values(new.headers.values())
    before = _values(
        one for path, one in public.old.headers.items() if public.may_be_included(path)
    )
    for name, (value, *others) in before.items():
        changed = after[name] - {value}
        if changed and not others and not excepted.matches_name(name):
            difference = f"changed from {value} to {min(changed)}"
            yield InterfaceChange(aspect="macro", subject=name, differences=(difference,))


def _values(headers: Iterable[Header]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for header in headers:
        for name, value in header.macros.items():
            found[name].add(value)
    return found
