"""What a process holds: the files that are loaded, and what became of each library they need."""

from dataclasses import dataclass, field
from enum import Enum

from binaudit.inputs.model import Binary
from binaudit.loader.layout import Layout
from binaudit.model.graph import Resolution
from binaudit.model.items import Evidence
from binaudit.model.summary import Summary
from binaudit.model.units import listed


class Supplier(Enum):
    """Why a library that was not found is taken to be there. `tree` prints the values."""

    RUNTIME = "runtime"
    HOST = "host"
    WHEEL_TAG = "wheel tag"
    DEPENDENCY = "declared dependency"
    USER = "for users to install"  # a GPU toolkit that nothing declares
    UNKNOWN = "not checked"


OF_THE_MACHINE = (Supplier.RUNTIME, Supplier.HOST, Supplier.WHEEL_TAG)


@dataclass(eq=False, kw_only=True)
class Loaded:
    binary: Binary
    summary: Summary | None  # None if the file is damaged
    origin: str  # the directory that $ORIGIN stands for
    parent: "Loaded | None"  # the file that first needed it; None for the root and the preloaded
    edges: list["Edge"] = field(default_factory=list)
    opened: list["Edge"] = field(default_factory=list)  # what it passes to dlopen
    stands_for_machine: bool = False  # a companion's copy of what the machine supplies
    opening: int = 0  # the number of the dlopen call that loaded it; 0 if it was there before


@dataclass(kw_only=True, slots=True)  # not frozen, which would triple the cost of making one
class Edge:
    """One needed library, and what became of it."""

    name: str
    state: Resolution
    target: Loaded | None = None  # if it is bundled
    supplier: Supplier | None = None  # if it comes from the system
    reason: Evidence = ()  # for the reader: how it was found, or why it cannot be used
    tried: tuple[str, ...] = ()  # for the reader: the places searched in vain

    @property
    def is_found(self) -> bool:
        return self.state in ("bundled", "system")


def explain(edge: Edge, layout: Layout) -> Evidence:
    """How a library was found; or the places tried, and any shipped copy that is out of reach."""
    if edge.is_found:
        return edge.reason

    clauses = list(edge.reason)
    if edge.tried:
        first, *later = edge.tried
        clauses.append(f"tried {first}")
        clauses += [f"then {place}" for place in later]
    if not clauses:
        clauses.append("no search path applies")

    copies = layout.copies_of(edge.name)
    if copies:
        clauses.append(f"shipped, but out of reach: {listed(copies)}")
    return tuple(clauses)
