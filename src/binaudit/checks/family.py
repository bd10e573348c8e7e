"""Libraries that work only together, as the parts of cuDNN do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.link_faults import broken_links
from binaudit.checks.framework.options import LibraryPatterns, OneOrMore
from binaudit.inputs.model import Binary, BundlePath
from binaudit.model.items import Evidence, Item
from binaudit.model.summary import Summary
from binaudit.model.units import listed
from binaudit.names.libraries import (
    library_stem,
    named_like_library,
    version_after_so,
    version_before_so,
    version_in_name,
)
from binaudit.names.versions import Release


@dataclass(frozen=True, kw_only=True)
class _Member:
    """One shipped file of the family."""

    names: Sequence[BundlePath]  # the file and its links
    soname: str | None

    @property
    def item(self) -> Item:
        aliases = [entry.name for entry in self.names]
        if self.soname:
            aliases.append(self.soname)
        return Item(aliases[0], aliases=tuple(aliases[1:]))

    @property
    def stem(self) -> str:
        return library_stem(self.soname or self.names[0].name)

    @property
    def files(self) -> Sequence[BundlePath]:
        """Where only links are in the bundle, they stand for the file."""
        return [entry for entry in self.names if entry.type == "file"] or self.names


class Family(BundleCheck):
    """Fails a bundle that ships some of these libraries but not all, or ships them at different
    versions or in different directories. Versions are read from file names, links and SONAMEs.
    """

    key = "family"
    fix = "Copy the whole family from one release into one directory, or leave all of it out."
    example = "{libraries: [libcudnn, libcudnn_ops, libcudnn_graph]}"

    libraries: LibraryPatterns = Field(description="One pattern for each library of the family.")
    same: OneOrMore[Literal["version", "directory"]] = Field(
        ("version", "directory"), description="What the libraries must have in common."
    )

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.libraries:
            raise ValueError("'family' has nothing to check; name its members in 'libraries'")
        if len(self.libraries) == 1 and not self.same:
            raise ValueError("one pattern is always all or none; name more, or give 'same'")
        return self

    def check_bundle(self, view: BundleView) -> Outcome:
        broken = broken_links(view)
        members = list(self._members(view, broken))
        violations: list[Violation] = []
        if not view.partial:
            violations += self._missing(members, [one for one in view.entries if one in broken])
        if "version" in self.same:
            violations += _different_versions(members)
        if "directory" in self.same:
            violations += _different_directories(members)
        return violations

    def _members(self, view: BundleView, broken: set[BundlePath]) -> Iterator[_Member]:
        selected = set(view.entries)
        for binary in view.bundle.binaries:
            summary = view.summaries.get(binary)
            if selected.isdisjoint(binary.names) or not _is_library(binary, summary):
                continue
            names = [entry for entry in binary.names if entry not in broken]
            member = _Member(names=names, soname=summary.soname if summary else None)
            if names and self.libraries.matches(member.item):
                yield member

    def _missing(
        self, members: Sequence[_Member], broken: Sequence[BundlePath]
    ) -> Iterator[Violation]:
        shipped = [member.names[0].name for member in members]
        for link in broken:
            if self.libraries.matches_name(link.name):
                shipped.append(f"the dangling link {link.name}")
        if not shipped:
            return
        for pattern in self.libraries.unmatched([member.item for member in members]):
            yield Violation(
                subject=pattern.text,
                operator="libraries",
                problem="lacks {n} member{s} of a family of libraries",
                evidence=(f"it ships {listed(shipped)}",),
            )


def _is_library(binary: Binary, summary: Summary | None) -> bool:
    if summary and summary.kind != "executable":
        return summary.kind == "library"
    # The file is damaged, or is a library that can be run and has no SONAME.
    return any(named_like_library(entry.name) for entry in binary.names)


def _different_directories(members: Sequence[_Member]) -> Iterator[Violation]:
    names_in = defaultdict(list)
    for member in members:
        for entry in member.files:
            names_in[entry.inner.directory].append(entry.name)
    if len(names_in) > 1:
        yield Violation(
            subject="directory",
            subject_is_label=True,
            operator="same",
            problem="ships a family of libraries in more than one directory",
            evidence=tuple(f"{listed(names)} in {place}" for place, names in names_in.items()),
        )


def _different_versions(members: Sequence[_Member]) -> Iterator[Violation]:
    """SONAMEs are compared apart, since that of libcudart.so.11.8.89 is libcudart.so.11.0."""
    sonames = [member.soname for member in members if member.soname]
    releases = _release_names(members)
    every_release = [name for names in releases.values() for name in names]
    for names in (every_release, sonames):
        if not _name_one_version(names):
            yield _version_violation("ships a family of libraries at more than one version", names)
            return

    fullest = [max(names, key=_precision) for names in releases.values()]
    precisions = set(map(_precision, fullest))
    if len(fullest) > 1 and (len(precisions) > 1 or 0 in precisions):
        problem = "has a family of libraries whose names do not all tell their version"
        yield _version_violation(problem, fullest, status="unknown")


def _release_names(members: Sequence[_Member]) -> dict[str, list[str]]:
    """For each library, the names that say more of its version than its SONAME, or else that."""
    by_stem = defaultdict(list)
    for member in members:
        by_stem[member.stem].append(member)
    releases = {}
    for stem, copies in by_stem.items():
        sonames = {copy.soname for copy in copies if copy.soname}
        names = {entry.name for copy in copies for entry in copy.names}
        telling = filter(_precision, names - sonames)
        releases[stem] = sorted(telling) or sorted(sonames or names)
    return releases


def _precision(name: str) -> int:
    return len(version_before_so(name)) + len(version_after_so(name))


def _name_one_version(names: Sequence[str]) -> bool:
    """`liba-1.2.so.0` has two versions, and either may tell releases apart."""
    if any(version_before_so(name) and version_after_so(name) for name in names):
        return _agree(map(version_before_so, names)) and _agree(map(version_after_so, names))
    return _agree(map(version_in_name, names))


def _agree(versions: Iterable[Release]) -> bool:
    """9 agrees with 9.1.0, and 9.1.0 does not agree with 9.2.0."""
    distinct = set(versions)
    longest = max(distinct, key=len, default=())
    return all(longest[: len(version)] == version for version in distinct)


def _version_violation(
    problem: str, names: Iterable[str], *, status: Literal["fail", "unknown"] = "fail"
) -> Violation:
    return Violation(
        subject="version",
        subject_is_label=True,
        operator="same",
        problem=problem,
        evidence=_by_version(names),
        status=status,
    )


def _by_version(names: Iterable[str]) -> Evidence:
    groups = defaultdict(list)
    for name in sorted(set(names)):
        groups[version_before_so(name) + version_after_so(name)].append(name)
    return tuple(listed(groups[version]) for version in sorted(groups))
