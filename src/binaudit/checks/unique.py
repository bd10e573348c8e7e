"""Two copies of one library, and two owners of one symbol."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.neighbours import in_any_process
from binaudit.checks.framework.options import Flag, ShippedLibraryPatterns, SymbolPatterns
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import listed
from binaudit.names.libraries import library_stem, without_hashes
from binaudit.patterns import NO_PATTERNS


@dataclass(frozen=True, kw_only=True)
class _Matches:
    """What the patterns match in one file."""

    digest: bytes  # of the file, so that identical files count once
    stems: set[str]  # the libraries that it is a copy of
    exports: set[str]


class _Copy(NamedTuple):
    digest: bytes  # empty for one that is needed and not shipped
    name: str


class Unique(BundleCheck):
    """Fails, once on the bundle, a library of which two different copies are shipped or needed, and
    a symbol that two files export. Identical bytes are one file, unless the loader would take
    them under two names.
    """

    key = "unique"
    fix = "Link everything against one copy, or hide the second with -Wl,--exclude-libs,ALL."
    example = '{libraries: libgomp, exports: "cpuinfo_*"}'

    libraries: ShippedLibraryPatterns = Field(
        NO_PATTERNS, description="Libraries of which only one copy may be shipped or needed."
    )
    exports: SymbolPatterns = Field(
        NO_PATTERNS, description="Symbols that only one file may export."
    )
    per_process: Flag = Field(
        False, description="Count only the copies of a library that can be in one process."
    )

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.libraries and not self.exports:
            raise ValueError("'unique' has nothing to check; give it 'libraries' or 'exports'")
        if self.per_process and not self.libraries:
            raise ValueError("'per_process' applies to 'libraries', and there are none")
        return self

    def collect(self, facts: Facts, names: Sequence[str]) -> _Matches | None:
        if facts.kind not in LOADED_KINDS:
            return None
        stems = self._matching_stems(facts, names)
        exports = self._matching_exports(facts)
        if not stems and not exports:
            return None
        return _Matches(digest=facts.digest, stems=stems, exports=exports)

    def _matching_stems(self, facts: Facts, names: Sequence[str]) -> set[str]:
        if facts.kind != "library":
            return set()
        own_names = [name for name in (facts.soname, *names) if name]
        return {library_stem(name) for name in own_names if self.libraries.matches_name(name)}

    def _matching_exports(self, facts: Facts) -> set[str]:
        if not self.exports:
            return set()
        # A program exports its copy of a library's variable, but does not own it.
        copied = {symbol.number for symbol in facts.imports}
        names = set()
        for symbol in facts.exports(self.exports.fragments):
            if symbol.number not in copied and self.exports.matches(symbol.as_item()):
                names.add(symbol.name)
        return names

    def check_bundle(self, view: BundleView) -> Outcome:
        if not any(view.summaries[binary].kind in LOADED_KINDS for binary in view.selected):
            return None
        matches: dict[Binary, _Matches] = {}
        for binary in view.selected:
            if view.collected[binary] is not None and binary.names[0].is_installed:
                matches[binary] = view.collected[binary]
        repeated_in = partial(self._repeated_libraries, view, matches=matches)
        repeated = list(repeated_in(view.selected))
        if repeated and self.per_process:
            repeated = in_any_process(view, repeated_in)
        return [*repeated, *_repeated_exports(matches)]

    def _repeated_libraries(
        self, view: BundleView, group: Sequence[Binary], matches: dict[Binary, _Matches]
    ) -> Iterator[Violation]:
        needers: dict[str, Binary] = {}
        for binary in group:
            for needed in view.summaries[binary].needed:
                needers.setdefault(needed.rpartition("/")[2], binary)

        copies: dict[str, dict[_Copy, str]] = defaultdict(dict)  # for each stem, words for each
        shipped_names: set[str | None] = set()
        for binary in group:
            found = matches.get(binary)
            if found is None or not found.stems:
                continue
            soname = view.summaries[binary].soname
            names = [entry.name for entry in binary.names]
            shipped_names.update([soname, *names])
            copy = _Copy(found.digest, _loaded_as(names, soname=soname, needed=needers))
            for stem in found.stems:
                copies[stem].setdefault(copy, str(binary.inner))

        for name, binary in needers.items():
            if name not in shipped_names and self.libraries.matches_name(name):
                copies[library_stem(name)][_Copy(b"", name)] = f"{name}, needed by {binary.inner}"

        for stem, descriptions in copies.items():
            if len(descriptions) > 1:
                yield Violation(
                    subject=stem,
                    operator="libraries",
                    problem="has {n} librar{y} more than once",
                    evidence=tuple(descriptions.values()),
                )


def _loaded_as(names: Sequence[str], *, soname: str | None, needed: Container[str]) -> str:
    """The loader knows a library again by its name, never by its bytes.

    A wheel holds `libfoo.so.1.2` as a copy where a link was. That one is loaded as `libfoo.so.1`.
    """
    if soname and soname in names:
        return _before_so(soname)
    for name in names:
        if name in needed:
            return name
    is_renamed = without_hashes(names[0]) != names[0]
    if soname is None or is_renamed:
        return _before_so(names[0])
    return _before_so(soname)


def _before_so(name: str) -> str:
    return name.partition(".so")[0]


def _repeated_exports(matches: dict[Binary, _Matches]) -> Iterator[Violation]:
    owners: dict[str, dict[bytes, str]] = defaultdict(dict)
    for binary, found in matches.items():
        path = str(binary.inner)
        for name in found.exports:
            owners[name].setdefault(found.digest, path)
    for name, paths in owners.items():
        if len(paths) > 1:
            yield Violation(
                subject=name,
                operator="exports",
                problem="exports {n} symbol{s} from more than one file",
                evidence=(listed(list(paths.values())),),
            )
