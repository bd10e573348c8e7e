"""What `resolves` says, once for a bundle, of the libraries that it leaves to others."""

from collections import defaultdict
from collections.abc import Container, Iterator

from binaudit.checks.framework.advice import FROM_ELSEWHERE
from binaudit.checks.framework.check import Notice, Said, Violation
from binaudit.inputs.model import Binary
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Supplier
from binaudit.loader.process import Process
from binaudit.loader.providers import toolkit_of
from binaudit.model.items import Item
from binaudit.model.units import listed
from binaudit.patterns import PatternSet

_OF_DEPENDENCIES = (
    "not checked, since its dependencies may have them: {}; to check these too, "
    "give those packages with --with"
)
_NOT_SHIPPED = "not shipped, and so not checked: {}; to require them, use -p relocatable"


class UnreadLibraries:
    def __init__(self, layout: Layout, *, excepted: PatternSet) -> None:
        self._layout = layout
        self._excepted = excepted
        self._names: dict[Supplier | None, set[str]] = defaultdict(set)

    def add(self, process: Process, judged: Container[Binary]) -> None:
        for loaded in process.new:
            if loaded.binary in judged:
                for edge in loaded.edges:
                    self._names[edge.supplier].add(edge.name)

    def said(self) -> Iterator[Said]:
        if declared := self._sorted(Supplier.DEPENDENCY):
            names = listed(declared)
            yield Notice(message=_OF_DEPENDENCIES.format(names), is_urgent=True)
        unknown = self._sorted(Supplier.UNKNOWN)
        if absent := [name for name in unknown if not self._layout.copies_of(name)]:
            yield Notice(message=_NOT_SHIPPED.format(listed(absent)), is_urgent=True)
        if undeclared := self._sorted(Supplier.USER):
            yield _to_install(undeclared)

    def _sorted(self, supplier: Supplier) -> list[str]:
        names = sorted(self._names[supplier])
        return [name for name in names if not self._excepted.excuses_library(Item(name))]


def _to_install(names: list[str]) -> Violation:
    by_toolkit = defaultdict(list)
    for name in names:
        by_toolkit[toolkit_of(name)].append(name)
    return Violation(
        subject="toolkit",
        subject_is_label=True,
        operator="library",
        problem="leaves it to users to install a GPU toolkit",
        evidence=tuple(f"{toolkit}: {', '.join(own)}" for toolkit, own in by_toolkit.items()),
        is_warning=True,
        help=f"Declare the packages that have them as dependencies, or ship them. {FROM_ELSEWHERE}",
    )
