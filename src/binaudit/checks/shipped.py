"""What a bundle ships: its libraries, and all of its paths."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView
from binaudit.checks.framework.legacy import Outcome
from binaudit.checks.framework.operators import ABSENCE_OPERATORS, SetCheck
from binaudit.checks.framework.options import OneOrMore
from binaudit.checks.framework.subject import Wording
from binaudit.inputs.model import Entry
from binaudit.model.items import Item, Listing
from binaudit.model.summary import Kind
from binaudit.names.libraries import named_like_library
from binaudit.names.paths import parents
from binaudit.names.stable import stable_path
from binaudit.patterns import Domain

_FIX = "Change what the install step copies."


class _BundleList(SetCheck, BundleCheck):
    reads_binaries: ClassVar[bool] = False

    @classmethod
    def parse(cls, data: Any) -> Self:
        return cls.model_validate(data, context={"domain": cls.domain})

    def items(self, view: BundleView) -> Iterator[Item]:
        raise NotImplementedError

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial and not (
            self.deny
            or self.order
            or self.wanted() is None
            or (self.count and self.count.max is not None)
        ):
            return None
        found = self.judge(Listing(certain=self.items(view)))
        return [
            violation
            for violation in found
            if not (view.partial and violation.operator in ABSENCE_OPERATORS)
        ]


class Bundled(_BundleList):
    """The shared libraries that a bundle ships, by file name, link name or SONAME. One finding a path."""

    key = "bundled"
    domain = Domain.LIBRARY
    fix = f"{_FIX} auditwheel repair leaves a library out with --exclude 'NAME.so*'."
    example = "{deny: libcuda}"
    wording = Wording("ships", "librar{y}", fix, example)

    def items(self, view: BundleView) -> Iterator[Item]:
        for entry in view.entries:
            summary = view.summaries.get(entry.binary) if entry.binary else None
            if summary and entry.binary and summary.kind == "library":
                own = (
                    summary.soname
                    if entry.type == "file" or entry is entry.binary.names[0]
                    else None
                )
                detail = f"its SONAME is {own}" if own not in (None, entry.name) else ""
                aliases = (own,) if own else ()
                yield Item(
                    entry.name,
                    (detail,) if detail else (),
                    aliases=aliases,
                    location=entry.location,
                    identity=entry.binary.path,
                )
            elif named_like_library(entry.name) and (entry.binary or entry.dangling):
                if (
                    summary and summary.kind != "executable"
                ):  # a runnable library with no SONAME looks like one
                    continue
                detail = f"a link to {entry.link_target}" if entry.dangling else ""
                yield Item(
                    entry.name,
                    (detail,) if detail else (),
                    defined=not (entry.dangling or summary),
                    location=entry.location,
                    identity=entry.path,
                )


class Contents(_BundleList):
    """Every file and link in a bundle, ELF or not, and every directory that holds one."""

    key = "contents"
    domain = Domain.CONTENTS
    fix = _FIX
    example = '{require: LICENSE, deny: "*.a"}'
    wording = Wording("ships", "path{s}", fix, example)

    stable_subject = staticmethod(stable_path)  # type: ignore[assignment]

    kind: OneOrMore[Kind] | None = Field(
        None, min_length=1, description="See only ELF files of this kind."
    )

    def items(self, view: BundleView) -> Iterator[Item]:
        if self.kind is None:
            return self._all_paths(view)
        summaries = (
            (entry, view.summaries.get(entry.binary)) for entry in view.entries if entry.binary
        )
        # A damaged file is an error already, and might have been of that kind.
        return (
            view.bundle.item(entry)
            for entry, summary in summaries
            if not summary or summary.kind in self.kind
        )

    def _all_paths(self, view: BundleView) -> Iterator[Item]:
        directories: set[str] = set()
        for entry in view.entries:
            if entry.type == "directory":
                continue
            yield view.bundle.item(entry)
            for location in parents(entry.old_location):
                if location in directories:
                    break
                directories.add(location)
                below = len(entry.old_inner) - len(location.replace("!/", "!"))
                if not location.endswith("!"):  # a nested archive is listed as the file that it is
                    yield view.bundle.item(Entry(location, entry.path[:-below], "directory"))
