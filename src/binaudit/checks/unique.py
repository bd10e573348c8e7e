"""Two copies of one library, and two owners of one symbol."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import BundleCheck, BundleView
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import LibraryPatterns, SymbolPatterns
from binaudit.model.items import Item
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import some
from binaudit.names.libraries import library_stem
from binaudit.patterns import NO_PATTERNS

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


@dataclass(frozen=True)
class _Copy:
    digest: bytes
    stems: set[str]
    exports: set[str]


class Unique(BundleCheck):
    """Fails, once on the bundle, a library of which two different copies are shipped or needed, and a symbol
    that two files export. Identical bytes are one file.
    """

    key = "unique"
    fix = "Link everything against one copy, or hide the second with -Wl,--exclude-libs,ALL."
    example = '{libraries: libgomp, exports: "cpuinfo_*"}'

    libraries: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that must not come twice."
    )
    exports: SymbolPatterns = Field(
        NO_PATTERNS, description="Symbols that only one file may export."
    )

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.libraries and not self.exports:
            raise ValueError("'unique' has nothing to check; give it 'libraries' or 'exports'")
        return self

    def collect(self, facts: "Facts", names: Sequence[str]) -> _Copy | None:
        if facts.kind not in LOADED_KINDS:
            return None
        own = filter(None, (facts.soname, *names)) if facts.kind == "library" else ()
        stems = {library_stem(name) for name in own if self.libraries.matches_name(name)}
        copied = {symbol.number for symbol in facts.imports} if self.exports else set()
        matching = (
            (s for s in facts.exports(self.exports.fragments) if self.exports.matches(s.as_item()))
            if self.exports
            else ()
        )
        exports = {symbol.name for symbol in matching if symbol.number not in copied}
        return _Copy(facts.digest, stems, exports) if stems or exports else None

    def check_bundle(self, view: BundleView) -> Outcome:
        if not any(view.summaries[binary].kind in LOADED_KINDS for binary in view.selected):
            return None
        return [*self._libraries(view), *self._exports(view)]

    def _libraries(self, view: BundleView) -> Iterator[Violation]:
        copies: dict[str, dict[bytes | str, str]] = defaultdict(dict)
        shipped_names = set()
        for binary in view.selected:
            if (copy := view.collected.get(binary)) and copy.stems:
                shipped_names |= {
                    view.summaries[binary].soname,
                    *(entry.name for entry in binary.names),
                }
                for stem in copy.stems:
                    copies[stem].setdefault(copy.digest, binary.names[0].old_inner)
        for binary in view.selected:
            for needed in view.summaries[binary].needed:
                name = needed.rpartition("/")[2]
                if name not in shipped_names and self.libraries.matches(Item(name)):
                    copies[library_stem(name)].setdefault(
                        name, f"{name}, needed by {binary.names[0].old_inner}"
                    )
        for stem, found in copies.items():
            if len(found) > 1:
                yield Violation(
                    stem, "libraries", "has {n} librar{y} more than once", "; ".join(found.values())
                )

    def _exports(self, view: BundleView) -> Iterator[Violation]:
        owners: dict[str, dict[bytes, str]] = defaultdict(dict)
        for binary in view.selected:
            copy = view.collected[binary]
            for name in copy.exports if copy else ():
                owners[name].setdefault(copy.digest, binary.names[0].old_inner)
        for name, files in owners.items():
            if len(files) > 1:
                problem = "exports {n} symbol{s} from more than one file"
                yield Violation(name, "exports", problem, some(list(files.values())))
