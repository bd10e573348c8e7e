"""What the GPU vendors' libraries open at run time: other libraries, and kernel data."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import BundleCheck, BundleView, Notice, Outcome, Violation
from binaudit.checks.framework.options import OneOrMore, parsed_by
from binaudit.elf.facts import Facts
from binaudit.gpu.compatibility import runs
from binaudit.gpu.device import device_code
from binaudit.gpu.together import Row, row_for
from binaudit.inputs.model import Binary, BundlePath
from binaudit.loader.providers import may_provide
from binaudit.names.libraries import library_stem

_EMPTY_SIZE = 2  # that of an empty file in a zip
# Tensile reads the list of a card's kernels from such a file before it loads any.
_INDEX = r"TensileLibrary(_lazy)?(_{card})?\.(dat|yaml)(\.zlib)?"


def _cards(text: str) -> list[str]:
    cards = [] if text == "any" else text.split(";")
    if not all(re.fullmatch(r"gfx[0-9a-f]{3,4}(:(xnack|sramecc)[+-])*", card) for card in cards):
        raise ValueError(f"'{text}' names no AMD card; write its target, as in gfx942, or 'any'")
    return cards


_Cards = Annotated[list[str], parsed_by(_cards), WithJsonSchema({"type": "string"})]


class _Opener(NamedTuple):
    row: Row
    wanted: dict[str, str]  # for each library that it opens, a glob for the file's name


class Together(BundleCheck):
    """Fails a library of CUDA or ROCm that is shipped without what it opens at run time: NVRTC's
    builtins, the parts of cuDNN, HIP's comgr, and the kernel data of rocBLAS and hipBLASLt.
    """

    key = "together"
    collects_from_all = False
    fix = "Copy it from the same release, under its own name, or leave the library to a dependency."
    example = "{toolkit: rocm, gpus: [gfx942, gfx1100]}"

    toolkit: Literal["cuda", "rocm"] = Field(description="Whose libraries to judge.")
    gpus: OneOrMore[_Cards] = Field(
        (), description="The AMD cards that need kernel data. By default, `any` one."
    )

    def collect(self, facts: Facts, names: Sequence[str]) -> _Opener | list[str] | None:
        if facts.kind == "device":
            return _targets_with_code(facts) if self.toolkit == "rocm" else None
        name = facts.soname or names[0]
        row = row_for(self.toolkit, name) if facts.kind == "library" else None
        if row is None:
            return None
        linked = set(map(library_stem, facts.needed))  # `resolves` judges these
        stems = [stem for stem in (*row.opens, *row.may_open) if stem not in linked]
        return _Opener(row, {stem: row.file_name(stem, name, facts) for stem in stems})

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial:
            return None
        said: list[Violation | Notice] = []
        for binary in view.selected:
            opener = view.collected[binary]
            if not isinstance(opener, _Opener):
                continue
            faults = [*_missing_libraries(view, binary, opener), *self._no_kernels(view, binary)]
            supplier = _supplier(view, binary, [opener.row.library, *opener.wanted])
            if faults and supplier and not view.companions and not opener.row.own_copy:
                message = f"what it opens may come from {supplier}; --with checks that"
                said.append(Notice(message=message, is_urgent=True, location=binary.location))
            else:
                said += faults
            said += _out_of_reach(view, binary, opener)
        return said

    def _no_kernels(self, view: BundleView, binary: Binary) -> Iterator[Violation]:
        row: Row = view.collected[binary].row
        if not row.kernels:
            return
        bundles = (view.bundle, *view.companions)
        entries = [entry for bundle in bundles for entry in bundle.entries]
        data = [
            entry for entry in entries if fnmatchcase(f"/{entry.inner.layers[-1]}", row.kernels)
        ]
        targets = {one for entry in data for one in _targets_of(view, entry)}
        asked = [gpu for cards in self.gpus for gpu in cards]
        lacks = {gpu: _lack(gpu, data, targets) for gpu in asked if row.supports(gpu)}
        if not asked and all(_lack(target, data, targets) for target in targets):
            lacks = {"any card": "no code object with a TensileLibrary file"}
        users = {
            library_stem(summary.soname or "")
            for summary in view.summaries.values()
            if row.library in map(library_stem, summary.needed)
        }
        for gpu, lack in lacks.items():
            if lack:
                yield Violation(
                    subject=gpu,
                    operator="gpus",
                    problem="is shipped without its kernel data",
                    evidence=(f"{lack} in {row.kernels.replace('*', '').strip('/')}",),
                    is_warning=not asked and users == {row.optional_for},
                    location=binary.location,
                )


def _supplier(view: BundleView, binary: Binary, libraries: Sequence[str]) -> str | None:
    declared = view.bundle.package_of(binary.names[0]).declared
    if declared is None:
        return None
    for package in sorted(declared.dependencies):
        if any(may_provide(package, library) for library in libraries):
            return package
    return None


def _targets_with_code(facts: Facts) -> list[str]:
    text = facts.headers.section(".text")
    if facts.headers.type and not (text and text.size):
        return []
    entries = [entry for unit in device_code(facts).units for entry in unit.entries]
    return [entry.target for entry in entries if entry.expanded_size]


def _targets_of(view: BundleView, entry: BundlePath) -> list[str]:
    collected = view.collected.get(entry.binary) if entry.binary else None
    return collected if isinstance(collected, list) else []


def _lack(gpu: str, data: Sequence[BundlePath], targets: set[str]) -> str | None:
    if gpu not in targets and not any(runs(target, gpu) for target in targets):
        return "no code object for it"
    index = re.compile(_INDEX.format(card=gpu.partition(":")[0]))
    for entry in data:
        if index.fullmatch(entry.name) and (entry.leads_to_file or entry.stored_size > _EMPTY_SIZE):
            return None
    return "no TensileLibrary file for it"


def _missing_libraries(view: BundleView, binary: Binary, opener: _Opener) -> Iterator[Violation]:
    needed = {name for summary in view.summaries.values() for name in summary.needed}
    names = set()
    for other, summary in view.summaries.items():
        if summary.kind == "library" and summary.machine == view.summaries[binary].machine:
            own = {entry.name for entry in other.names}
            # dlopen knows a library that is loaded already by its SONAME.
            names |= (own | {summary.soname or ""}) if own & needed else own
    for stem, wanted in opener.wanted.items():
        if any(fnmatchcase(name, wanted) for name in names):
            continue
        others = sorted(name for name in names if library_stem(name) == stem)
        yield Violation(
            subject=stem,
            operator="toolkit",
            problem="opens {n} librar{y} at run time that the bundle lacks",
            evidence=(f"as {wanted}", *(f"{name} will not do" for name in others)),
            is_warning=stem in opener.row.may_open,
            location=binary.location,
        )


def _out_of_reach(view: BundleView, binary: Binary, opener: _Opener) -> Iterator[Violation]:
    """A wheel has no launcher, so the library finds only what lies beside it."""
    if view.bundle.format_at(binary.inner.archive) != "wheel":
        return
    home = posixpath.dirname(str(binary.inner))
    for stem, wanted in opener.wanted.items():
        copies = [str(one.inner) for one in view.bundle.entries if fnmatchcase(one.name, wanted)]
        if copies and home not in map(posixpath.dirname, copies):
            yield Violation(
                subject=stem,
                operator="toolkit",
                problem="opens {n} librar{y} at run time that it may not find",
                evidence=(f"shipped, but not beside it: {copies[0]}",),
                is_warning=True,
                help="Move it beside this library, unless the package loads it first.",
                location=binary.location,
            )
