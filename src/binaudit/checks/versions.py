"""Ceilings on the symbol versions that a file needs."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from binaudit.checks.framework.advice import OLDER_SYSTEM
from binaudit.checks.framework.check import Check, FileCheck, Outcome, Violation
from binaudit.checks.framework.options import SCALAR, VersionPatterns, parsed_by
from binaudit.checks.framework.version_needs import symbols_by_version, why_needed
from binaudit.elf.facts import Facts
from binaudit.model.findings import Lead
from binaudit.names.versions import WELL_KNOWN_FAMILIES, family_among, parse_release, release_of
from binaudit.patterns import NO_PATTERNS

# Real families that would otherwise be taken for misspellings of well-known ones.
_REAL_LOOKALIKES = ("LIBC", "OMP", "ZLIB_NG", "GMP")


def _family(name: str) -> str:
    if name in WELL_KNOWN_FAMILIES or name in _REAL_LOOKALIKES:
        return name
    near = get_close_matches(name.upper().rstrip("_."), WELL_KNOWN_FAMILIES, n=1, cutoff=0.75)
    if near and abs(len(near[0]) - len(name)) <= 2:
        raise ValueError(f"'{name}' is no known family of versions; did you mean '{near[0]}'?")
    return name


def _ceiling(text: str) -> str:
    if parse_release(text) is None:
        raise ValueError(f"'{text}' is not a version; write the number alone, as in GLIBC: 2.28")
    return text


class Versions(FileCheck):
    """Fails each needed symbol version above its family's ceiling, and names the symbols that force
    it.

    A known word counts as the release that brought it. `GLIBC_PRIVATE` and unknown words exceed
    any ceiling.
    """

    key = "versions"
    fix = OLDER_SYSTEM
    example = "{max: {GLIBC: 2.28, GLIBCXX: 3.4.24}}"

    max: dict[
        Annotated[str, parsed_by(_family), WithJsonSchema({"type": "string"})],
        Annotated[str, parsed_by(_ceiling), WithJsonSchema(SCALAR)],
    ] = Field({}, description="The newest version allowed of each family, as in `{GLIBC: 2.28}`.")
    others: Literal["allow", "deny"] = Field(
        "allow", description="`deny` also fails each family that `max` does not list."
    )
    except_: VersionPatterns = Field(
        NO_PATTERNS,
        alias="except",
        description="Versions that pass anyway, such as `GLIBC_PRIVATE`.",
    )

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.max and self.others == "allow":
            raise ValueError(
                "'versions' has nothing to check; give it 'max', as in max: {GLIBC: 2.28}"
            )
        return self

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        faults = {}
        for version in facts.version_needs:
            fault = self._fault(version.name)
            if fault:
                faults[version.name] = fault
        if not faults:
            return []  # without reading the symbols

        causes: dict[str, list[str]] = defaultdict(list)
        forcing: dict[str, list[str]] = defaultdict(list)
        for (name, library), symbols in symbols_by_version(facts).items():
            if name in faults:
                causes[name].extend(why_needed(library, symbols))
                forcing[name] += symbols
        return [
            Violation(
                subject=name,
                operator="max",
                problem="needs {n} symbol version{s} beyond the limit",
                evidence=(fault, *causes[name]),
                lead=Lead(symbols=tuple(forcing[name])),
            )
            for name, fault in faults.items()
        ]

    def _fault(self, version: str) -> str | None:
        """Why this version is not allowed, if it is not."""
        if self.except_.matches_name(version):
            return None
        family = family_among(version, self.max)
        if family is None:
            return "its family is not listed" if self.others == "deny" else None
        release = release_of(version, family)
        ceiling = parse_release(self.max[family]) or ()
        if release is not None and release <= ceiling:
            return None
        return f"the ceiling is {self.max[family]}"
