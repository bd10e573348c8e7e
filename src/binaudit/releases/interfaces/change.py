"""One difference between two releases of a library, and what a comparison may be told."""

from dataclasses import dataclass
from typing import Literal

from binaudit.model.findings import SourcePlace
from binaudit.model.items import Evidence
from binaudit.names.mangling import demangle
from binaudit.patterns import NO_PATTERNS, PatternSet

Aspect = Literal["machine", "removed", "version", "kind", "size", "types", "macro", "debug"]
# `private`: what programs cannot have seen. `incidental`: a weak C++ symbol that is gone.
Verdict = Literal["break", "unknown", "private", "incidental"]


@dataclass(frozen=True, kw_only=True)
class InterfaceChange:
    aspect: Aspect
    verdict: Verdict = "break"
    subject: str  # a symbol as it is mangled, a type such as `struct point`, or a label
    version: str = ""  # of a symbol, in the old release
    differences: Evidence = ()
    reached_from: str = ""  # of a type: an export, and the places that lead from it
    place: SourcePlace | None = None  # of a type: its definition in the new release

    def sentence(self, most: int = 4) -> str:
        """`struct point: member y moved from byte 4 to 8 (reached from draw, parameter 1)`."""
        clauses = list(self.differences[:most])
        if len(self.differences) > most:
            clauses.append(f"and {len(self.differences) - most} more")
        text = demangle(self.subject)
        if clauses:
            text += f": {'; '.join(clauses)}"
        return f"{text} (reached from {self.reached_from})" if self.reached_from else text


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What is compared."""

    types: bool = True
    headers: PatternSet = NO_PATTERNS
    excepted: PatternSet = NO_PATTERNS
