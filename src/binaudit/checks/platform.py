"""Holds a bundle to a manylinux or musllinux tag."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.advice import FROM_ELSEWHERE, OLDER_SYSTEM
from binaudit.checks.framework.check import BundleCheck, BundleView, Notice, Outcome, Violation
from binaudit.checks.framework.options import Flag, LibraryPatterns, OneOrMore, parsed_by
from binaudit.checks.framework.per_file import ViolationsPerFile
from binaudit.checks.framework.processor import too_new
from binaudit.checks.framework.version_needs import symbols_by_version, why_needed
from binaudit.code.cpu.need import cpu_need
from binaudit.elf.facts import Facts
from binaudit.elf.os_abi import foreign_to_glibc
from binaudit.elf.tables.tags import Tag
from binaudit.inputs.formats.wheel import platforms_of
from binaudit.inputs.model import Binary, Bundle
from binaudit.inputs.package import PLAIN
from binaudit.loader.machine import host_supplies, is_runtime
from binaudit.loader.platform_tags import (
    PlatformTag,
    Promise,
    glibc_only_symbols,
    parse_tag,
    parse_tags,
    plain_machine,
)
from binaudit.loader.process import library_names
from binaudit.model.cpu import CpuNeed
from binaudit.model.findings import Lead
from binaudit.model.location import InnerPath
from binaudit.model.summary import LOADED_KINDS, Summary
from binaudit.names.libraries import without_hashes
from binaudit.names.systems import systems_named_in
from binaudit.patterns import NO_PATTERNS

_ARM_ABI_BITS = 0xFF000400
_EABI5_HARD_FLOAT = 0x05000400
_PROMISES_LITTLE = (
    "it has no manylinux or musllinux tag, so it is held only to its machine; "
    "before you publish it, run auditwheel repair"
)
_TAGGED_MODULE = re.compile(r"\.(?:abi3[^.]*|cpython-[^.]+)\.so\Z")
_WITHDRAWN_FROM_PYTHON = "PyFPE_jbuf"  # only a Python built --with-fpectl ever had it


def _parse_tag_option(text: str) -> str:
    if text != "auto" and not all(parse_tag(part) for part in text.split(".")):
        raise ValueError(
            f"'{text}' is no platform tag; "
            "write auto, or one like manylinux_2_28 or musllinux_1_2_aarch64"
        )
    return text


_Tag = Annotated[str, parsed_by(_parse_tag_option), WithJsonSchema({"type": "string"})]


@dataclass(frozen=True, kw_only=True)
class _Demands:
    """What a file asks of the machine, beyond what its summary says."""

    versions: Mapping[tuple[str, str], list[str]]  # the symbols, by version and library
    strong_c_imports: frozenset[str]
    cpu: CpuNeed | None
    soft_float: bool
    has_relr: bool  # and leaves it to the loader
    foreign_header: str | None
    glibc_stand_ins: frozenset[str]  # what it exports that musl lacks, as libucontext does


@dataclass(frozen=True, kw_only=True)
class _File:
    summary: Summary
    demands: _Demands
    shipped: set[str]  # the names of the libraries that are installed with it
    stand_ins: set[str]  # those of all the files that are installed with it


class Platform(BundleCheck):
    """Fails what a manylinux or musllinux tag forbids: another machine, a newer symbol version,
    an x86-64 level, an import or relocation that the tag's C library lacks, and a needed library
    that is neither shipped, nor the tag's, nor in `host`.
    """

    key = "platform"
    fix = f"Bundle the library with auditwheel repair. {FROM_ELSEWHERE}"
    example = "{tag: auto, host: libcuda}"

    tag: OneOrMore[_Tag] = Field(
        ("auto",),
        min_length=1,
        description="The tags to meet, as `manylinux_2_28`; `auto` takes the wheel's own.",
    )
    host: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that the user's machine supplies."
    )
    libraries: Literal["all", "runtime"] = Field(
        "all",
        description="With `runtime`, only the C and C++ runtime is held to the tag's list of "
        "libraries, and the others are left to `resolves`.",
    )
    cpu: Flag = Field(
        True, description="Fail a file that needs more than `x86-64-v2` or `armv8-a`."
    )

    def collect(self, facts: Facts, names: Sequence[str]) -> _Demands | None:
        if facts.kind not in LOADED_KINDS:
            return None
        strong = [symbol.name for symbol in facts.imports if symbol.binding != "weak"]
        return _Demands(
            versions=symbols_by_version(facts),
            strong_c_imports=frozenset(name for name in strong if not name.startswith("_Z")),
            cpu=cpu_need(facts) if self.cpu else None,
            soft_float=_is_soft_float(facts),
            has_relr=Tag.RELR in facts.dynamic and facts.kind != "static-executable",
            foreign_header=foreign_to_glibc(facts.headers) if facts.kind == "library" else None,
            glibc_stand_ins=_glibc_stand_ins(facts),
        )

    def check_bundle(self, view: BundleView) -> Outcome:
        violations = ViolationsPerFile()
        any_tagged = any_untagged = False
        for binary, file in _files(view):
            tags = self._tags_of(binary, view.bundle)
            if "auto" in self.tag:
                violations.add(binary, _plain_tags(binary, file, view.bundle))
            any_tagged |= bool(tags)
            any_untagged |= not tags
            for tag in tags:
                violations.add(binary, self._hold_to(tag, file, partial=view.partial))

        if any_tagged:
            self._add_newer_processors(view, violations)
        if any_untagged and view.is_unasked:
            return [*violations, Notice(message=_PROMISES_LITTLE)]
        if any_untagged and not view.partial:
            return [*violations, self._no_tag()]
        if not any_tagged:
            return list(violations) or None
        return list(violations)

    def _add_newer_processors(self, view: BundleView, violations: ViolationsPerFile) -> None:
        demands = {binary: view.collected.get(binary) for binary in view.bundle.binaries}
        needs = {binary: own.cpu for binary, own in demands.items() if own and own.cpu}
        by_location = {binary.location: binary for binary in needs}
        for violation in too_new(view, needs, (), packaged=True) or ():
            assert violation.location is not None
            violations.add(by_location[violation.location], [replace(violation, operator="isa")])

    def _tags_of(self, binary: Binary, bundle: Bundle) -> list[PlatformTag]:
        texts: list[str] = []
        for written in self.tag:
            if written == "auto":
                texts += bundle.platform_tags(binary.inner)
            else:
                texts += written.split(".")
        return parse_tags(texts)

    def _no_tag(self) -> Violation:
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="tag",
            problem="has no tag to be held to",
            evidence=("no manylinux or musllinux tag is in its name or WHEEL file",),
            status="unknown",
            help="Run auditwheel repair, or name the tag: platform: {tag: manylinux_2_28}.",
        )

    def _hold_to(self, tag: PlatformTag, file: _File, *, partial: bool) -> Iterator[Violation]:
        wrong_machine = _wrong_machine(tag, file)
        if wrong_machine is not None:
            yield wrong_machine
            return
        if not partial:  # the library may be in the rest of the build
            yield from self._outside_libraries(tag, file)
            yield from self._glibc_imports(tag, file)
        yield from _refused_by_loader(tag, file)
        yield from _absent_symbols(tag, file)
        yield from _newer_versions(tag, file)

    def _glibc_imports(self, tag: PlatformTag, file: _File) -> Iterator[Violation]:
        # A file that needs glibc itself fails for that.
        if tag.family != "musllinux" or file.summary.libc == "glibc":
            return
        unread = [name for name in file.summary.needed if host_supplies(self.host, name)]
        doubts = [f"{name} may define it" for name in unread]
        for name in sorted((file.demands.strong_c_imports & glibc_only_symbols()) - file.stand_ins):
            yield Violation(
                subject=name,
                operator="symbol",
                problem="imports {n} symbol{s} that the tag does not promise",
                evidence=("glibc has it, and musl does not", *doubts),
                status="unknown" if unread else "fail",
                help="Build it, and every static library in it, against musl.",
            )

    def _outside_libraries(self, tag: PlatformTag, file: _File) -> Iterator[Violation]:
        for library in file.summary.needed:
            if _is_shipped(library, file) or tag.provides(library):
                continue
            if host_supplies(self.host, library):
                continue
            if self.libraries == "runtime" and not is_runtime(library):
                continue
            yield Violation(
                subject=library,
                operator="library",
                problem="needs {n} librar{y} from outside the wheel",
                evidence=(f"not shipped, and {tag} does not promise it",),
            )


def _is_soft_float(facts: Facts) -> bool:
    return facts.machine == "armv7l" and facts.headers.flags & _ARM_ABI_BITS != _EABI5_HARD_FLOAT


def _glibc_stand_ins(facts: Facts) -> frozenset[str]:
    if facts.summary.libc == "glibc":
        return frozenset()
    return glibc_only_symbols().intersection(symbol.name for symbol in facts.exports())


def _files(view: BundleView) -> Iterator[tuple[Binary, _File]]:
    """The selected programs and libraries."""
    installed_with = cache(partial(_installed_with, view=view))
    for binary in view.selected:
        if demands := view.collected[binary]:
            shipped, stand_ins = installed_with(view.bundle.package_root(binary.inner))
            summary = view.summaries[binary]
            file = _File(summary=summary, demands=demands, shipped=shipped, stand_ins=stand_ins)
            yield binary, file


def _installed_with(wheel: InnerPath, view: BundleView) -> tuple[set[str], set[str]]:
    """The names of the libraries, and the stand-ins of all files."""
    libraries: set[str] = set()
    stand_ins: set[str] = set()
    for binary in view.installed_with(wheel):
        summary = view.summaries.get(binary)
        # A damaged file may be a library, and musl loads a program as one.
        if summary is None or summary.kind == "library" or summary.libc == "musl":
            libraries.update(library_names(binary, summary))
        if demands := view.collected.get(binary):
            stand_ins |= demands.glibc_stand_ins
    return libraries, stand_ins


def _is_shipped(library: str, file: _File) -> bool:
    if library.startswith("$"):  # as in $ORIGIN/libfoo.so
        return posixpath.basename(library) in file.shipped
    return library in file.shipped


def _wrong_machine(tag: PlatformTag, file: _File) -> Violation | None:
    machine = file.summary.machine
    if tag.machine and tag.machine != machine:
        return _another_machine(machine, f"the tag is {tag}")
    if file.demands.soft_float:
        return _another_machine(machine, f"{tag} needs the hard-float ABI")
    if tag.knows(machine):
        return None
    return Violation(
        subject=machine,
        operator="machine",
        problem="cannot be held to its tag",
        evidence=(f"{tag} does not cover it",),
        status="unknown",
    )


def _plain_tags(binary: Binary, file: _File, bundle: Bundle) -> Iterator[Violation]:
    """`any`, `linux_ARCH` and the tags of other systems, which promise no library."""
    machine = file.summary.machine
    package = bundle.packages.get(bundle.package_root(binary.inner), PLAIN)
    for tag in sorted(platforms_of(package.wheel_tags)):
        if tag == "any" and "linux" in systems_named_in(binary.inner.layers[-1]):
            continue  # one of several builds, among which the package chooses
        if tag == "any":
            yield Violation(
                subject=machine,
                operator="machine",
                problem="is for one machine only",
                evidence=("the tag is any, so pip installs it on every machine",),
                help="Give the wheel a platform tag.",
            )
        elif _is_for_no_linux(tag) and _TAGGED_MODULE.search(binary.inner.name):
            yield Violation(
                subject="linux",
                operator="machine",
                problem="is for another system",
                evidence=(f"the tag is {tag}",),
                help="Build the module on that system, or give the wheel a Linux tag.",
            )
        elif plain_machine(tag) not in (None, machine):
            yield _another_machine(machine, f"the tag is {tag}")


def _is_for_no_linux(tag: str) -> bool:
    return not systems_named_in(tag).isdisjoint(("macos", "windows"))


def _refused_by_loader(tag: PlatformTag, file: _File) -> Iterator[Violation]:
    if tag.family == "manylinux" and file.demands.foreign_header:
        cure = "Link it with a toolchain for Linux, or leave it out."
        yield _will_not_load("os_abi", file.demands.foreign_header, help=cure)
    # A file that asks for the version fails for that.
    is_marked = any(version == "GLIBC_ABI_DT_RELR" for version, _ in file.demands.versions)
    if file.demands.has_relr and not tag.reads_relr and not is_marked:
        cure = "Link without -z pack-relative-relocs and --pack-dyn-relocs."
        cause = f"it has DT_RELR, which the loader of {tag} does not apply"
        yield _will_not_load("relr", cause, help=cure)


def _will_not_load(subject: str, cause: str, *, help: str) -> Violation:
    problem = "will not load, for {n} reason{s}"
    return Violation(
        subject=subject, operator="load", problem=problem, evidence=(cause,), help=help
    )


def _another_machine(machine: str, why: str) -> Violation:
    return Violation(
        subject=machine,
        operator="machine",
        problem="is for another machine",
        evidence=(why,),
        help="Leave it out of this wheel.",
    )


def _absent_symbols(tag: PlatformTag, file: _File) -> Iterator[Violation]:
    absent = {library: tag.absent_symbols(library) for library in file.summary.needed}
    absent["Python"] = [_WITHDRAWN_FROM_PYTHON]
    for library, names in absent.items():
        for name in names:
            if name in file.demands.strong_c_imports:
                yield Violation(
                    subject=name,
                    operator="symbol",
                    problem="imports {n} symbol{s} that the tag does not promise",
                    evidence=(f"not in every {library} of {tag}",),
                    help=OLDER_SYSTEM,
                )


def _newer_versions(tag: PlatformTag, file: _File) -> Iterator[Violation]:
    for (version, library), symbols in file.demands.versions.items():
        if _is_private_copy(library, tag, file):
            continue
        promise = tag.promises_version(version, file.summary.machine)
        if promise is Promise.YES:
            continue
        is_certain = promise is Promise.NO
        verdict = f"not in {tag}" if is_certain else f"not known to be in {tag}"
        yield Violation(
            subject=version,
            operator="version",
            problem="needs {n} symbol version{s} beyond the tag",
            evidence=(verdict, *why_needed(library, symbols)),
            lead=Lead(symbols=tuple(symbols)),
            status="fail" if is_certain else "unknown",
            help=OLDER_SYSTEM,
        )


def _is_private_copy(library: str, tag: PlatformTag, file: _File) -> bool:
    """Whether the library does not come from the machine, so that the tag cannot limit it."""
    if tag.provides(library):
        return False
    return library in file.shipped or without_hashes(library) != library
