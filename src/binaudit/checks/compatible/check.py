"""Whether the programs that were linked against the last release still run."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, field_validator

from binaudit.checks.compatible.libraries import ShippedLibraries, libraries_of, pair_libraries
from binaudit.checks.compatible.wording import RESTORE, gone, notices, violation
from binaudit.checks.framework.check import Notice, Outcome, Release, ReleaseCheck, Said, Violation
from binaudit.checks.framework.options import ExcusingSymbols, Flag, PathPatterns, as_list
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary
from binaudit.model.items import Item
from binaudit.model.units import listed
from binaudit.patterns import NO_PATTERNS, PatternSet
from binaudit.releases.interfaces.change import InterfaceChange, Scope
from binaudit.releases.interfaces.compare import compare_interfaces, soname_changed
from binaudit.releases.interfaces.interface import Interface, read_interface
from binaudit.releases.interfaces.public import Public
from binaudit.releases.interfaces.shipped_headers import ShippedHeaders
from binaudit.releases.interfaces.type_names import matches_type, without_keyword
from binaudit.releases.pairing import Pair


class Compatible(ReleaseCheck):
    """Fails each change that breaks a program linked against the release given with `--against`,
    and each library that is gone. A library whose SONAME changed may break, and so may a private
    type; those are notices.
    """

    key = "compatible"
    fix = f"{RESTORE} List what was never public under 'except'."
    example = '{headers: "include/**", except: "*_internal"}'

    types: Flag = Field(
        True, description="Also compare the types that exports use. This needs debug information."
    )
    headers: PathPatterns = Field(
        NO_PATTERNS,
        description="The public headers. By default those that the last release ships, or all.",
    )
    excepted: ExcusingSymbols = Field(
        NO_PATTERNS, alias="except", description="Symbols, types and macros that may change."
    )

    @field_validator("excepted", mode="before")
    @classmethod
    def _without_keywords(cls, value: Any) -> Any:
        """A report writes `struct point`, and a pattern for symbols cannot hold a space."""
        return [without_keyword(one) if isinstance(one, str) else one for one in as_list(value)]

    def is_waived_by(self, patterns: PatternSet, subject: Item) -> bool:
        return patterns.matches(subject) or matches_type(patterns, subject.name)

    def collect(self, facts: Facts, names: Sequence[str]) -> Interface | None:
        return read_interface(facts, types=self.types)

    def collect_in_passing(self, facts: Facts) -> Interface | None:
        return read_interface(facts, types=False)

    def has_subject(self, collected: Interface | None) -> bool:
        return collected is not None

    def compare(self, old: Release, new: Release | None, *, partial: bool) -> Outcome:
        if new is None:
            return list(self._gone(old, new, list(libraries_of(old)), partial=partial)) or None
        pairing = pair_libraries(old, new)
        pairs = [pair for pair in pairing.pairs if _is_wanted(pair, old, new)]
        shipped = Pair(old=ShippedHeaders(old.headers), new=ShippedHeaders(new.headers))
        libraries = ShippedLibraries(libraries_of(new))
        said: list[Said] = []
        for pair in pairs:
            for one in self._compare_pair(pair, old, new, shipped, libraries, partial=partial):
                said.append(replace(one, location=pair.new.location))
        kept = {old.collected[pair.old].digest for pair in pairs}
        removed = [one for one in pairing.removed if not _is_spare_copy(one, kept, old)]
        said += self._gone(old, new, removed, partial=partial)
        return said if pairs or (not partial and said) else None

    def _gone(
        self, old: Release, new: Release | None, removed: Sequence[Binary], *, partial: bool
    ) -> Iterator[Said]:
        wanted = [binary for binary in removed if binary in old.selected]
        if not partial:
            for binary in wanted:
                yield gone(binary, old.collected[binary], with_its_bundle=new is None)
        elif wanted:
            names = listed([str(binary.inner) for binary in wanted])
            yield Notice(message=f"nothing among the inputs was compared with {names}")

    def _compare_pair(
        self,
        pair: Pair[Binary],
        old: Release,
        new: Release,
        shipped: Pair[ShippedHeaders],
        libraries: ShippedLibraries,
        *,
        partial: bool,
    ) -> Iterator[Said]:
        before, after = old.collected[pair.old], new.collected[pair.new]
        if before.digest != after.digest:
            before, after = shipped.old.describe(before), shipped.new.describe(after)
        changes = compare_interfaces(
            before,
            after,
            scope=Scope(types=self.types, headers=self.headers, excepted=self.excepted),
            dependencies=libraries.dependencies(new.collected[pair.new]),
        )
        if soname_changed(before, after) and before.machine == after.machine:
            yield _new_soname(before, after, changes)
            return
        public = Public(before, self.headers)
        yield from (
            violation(one, public) for one in changes if one.verdict in ("break", "unknown")
        )
        yield from notices(changes)
        is_whole = not partial and new.bundle.form != "files"
        if is_whole and _lost_its_link(pair, before, after, libraries):
            yield Violation(
                subject=before.soname,
                operator="link",
                problem="can no longer be found by its SONAME",
                evidence=("the last release had a file or link of that name",),
                help="Ship the link again: the loader looks for a library by its SONAME.",
            )


def _is_wanted(pair: Pair[Binary], old: Release, new: Release) -> bool:
    """A release must not escape a rule by losing what its `when` asks for."""
    return pair.new in new.selected or (pair.old in old.selected and pair.new not in new.exempt)


def _is_spare_copy(binary: Binary, kept_digests: Container[object], old: Release) -> bool:
    """A wheel holds copies where links were. Programs need only the one with the SONAME."""
    interface = old.collected[binary]
    if interface.soname in (None, *_names(binary)):
        return False
    return interface.digest in kept_digests


def _names(binary: Binary) -> list[str]:
    return [entry.name for entry in binary.names]


def _lost_its_link(
    pair: Pair[Binary], before: Interface, after: Interface, libraries: ShippedLibraries
) -> bool:
    if before.soname not in _names(pair.old):
        return False
    return not libraries.has_copy(after, named=after.soname or before.soname)


def _new_soname(before: Interface, after: Interface, changes: Sequence[InterfaceChange]) -> Notice:
    message = f"its SONAME changed from {before.soname} to {after.soname}, so it may break programs"
    if breaks := [change.sentence(1) for change in changes if change.verdict == "break"]:
        message += f", and does: {listed(breaks)}"
    return Notice(message=message)
