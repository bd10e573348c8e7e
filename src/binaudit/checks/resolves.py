"""Whether everything in a bundle will load."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import BundleCheck, BundleView
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import (
    Flag,
    LibraryPatterns,
    OneOrMore,
    PathPatterns,
    SubjectPatterns,
    Text,
    parsed_by,
)
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine, host_supplies
from binaudit.loader.process import Edge, Loaded, Process, load_all
from binaudit.model.items import Item
from binaudit.model.summary import LOADED_KINDS, is_loader
from binaudit.model.units import some
from binaudit.patterns import NO_PATTERNS

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

FROM_ELSEWHERE = (
    "If another package ships it, add --with PACKAGE. "
    "If users must supply it, list it under 'host' (for a built-in policy, in the variable host_libraries)."
)
_PYTHON_API = re.compile(r"_?Py[A-Z_]|_PyPy")
_SYSTEM_LOADER_DIRECTORIES = (
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/usr/lib",
    "/usr/lib64",
    "/system/bin",
)
_UNDEFINED = "imports {n} symbol{s} that nothing defines"
_SYMBOL_FIX = "Link against the library that defines it, built with the same ABI; -Wl,-z,defs catches this early."


def _prefix(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(
            f"'{text}' is not an absolute path; write where the bundle is installed, as in /opt/app"
        )
    return text


@dataclass(frozen=True)
class _Linkage:
    imports: list[tuple[str, str, str]]  # the strong ones: name, version, library
    exports: frozenset[
        str
    ]  # each as `name`, and as `name@version`, where no version is spelt `name@`
    versions: frozenset[str] | None  # those it defines; None if the loader lets it stand in for any

    def defines(self, name: str, version: str) -> bool:
        return (
            f"{name}@{version}" in self.exports or f"{name}@" in self.exports
            if version
            else name in self.exports
        )


def explain_miss(edge: Edge, layout: Layout) -> str:
    """The places tried, and any shipped copy that is out of reach."""
    parts = [edge.reason] if edge.reason else []
    if edge.tried or not edge.reason:
        parts.append(
            f"tried {'; then '.join(edge.tried)}" if edge.tried else "no search path applies"
        )
    if copies := layout.copies_of(edge.name):
        parts.append(f"shipped, but out of reach: {some(copies)}")
    return "; ".join(parts)


def _lost_versions(loaded: Loaded, view: BundleView) -> Iterator[Violation]:
    """glibc refuses a library that lacks a needed version, whoever else defines the symbol."""
    providers = {
        edge.name: view.collected.get(edge.target.binary) for edge in loaded.edges if edge.target
    }
    for name, version, library in view.collected[loaded.binary].imports:
        if (
            (provider := providers.get(library))
            and provider.versions is not None
            and version not in provider.versions
        ):
            detail = f"the shipped {library} has no version {version}"
            yield Violation(name, "symbol", _UNDEFINED, detail, help=_SYMBOL_FIX, version=version)


class Resolves(BundleCheck):
    """Fails each needed library that the loader would not find in the bundle, a companion, or among those
    that the target machine supplies: `host`, a wheel tag's libraries, and the C and C++ runtime.
    """

    key = "resolves"
    failure_explains_other_files = True  # the missing library may define their imports
    fix = f"Ship the library and point to it with -Wl,-rpath,'$ORIGIN/DIR' (or patchelf --set-rpath). {FROM_ELSEWHERE}"
    example = "{host: libcuda, symbols: true}"

    host: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that the target machine supplies."
    )
    library_path: OneOrMore[Text] = Field(
        (), description="The launcher's LD_LIBRARY_PATH, from the bundle's root."
    )
    prefix: Annotated[str, parsed_by(_prefix), WithJsonSchema({"type": "string"})] | None = Field(
        None, description="Where the bundle's root is installed. For a deb package it is `/`."
    )
    roots: PathPatterns = Field(
        NO_PATTERNS, description="Libraries that are also loaded on their own, by dlopen."
    )
    runtime: Literal["host", "bundled"] = Field(
        "host", description="`bundled`: the machine has no C runtime."
    )
    libc: Literal["auto", "glibc", "musl"] = Field("auto", description="Whose search rules apply.")
    use_shipped: Flag = Field(
        False, description="Fail a shipped library that loses to the machine's copy."
    )
    symbols: Flag = Field(
        False, description="Also fail each strong import that no loaded file defines."
    )
    except_: SubjectPatterns = Field(
        NO_PATTERNS, alias="except", description="Libraries and symbols to set aside."
    )

    def collect(self, facts: "Facts", names: Sequence[str]) -> _Linkage | None:
        if not self.symbols or facts.kind not in ("library", "executable"):
            return None
        strong = [s for s in facts.imports if s.binding != "weak" and not _PYTHON_API.match(s.name)]
        copies = {symbol.number for symbol in facts.imports}
        exports = [symbol for symbol in facts.exports() if symbol.number not in copies]
        return _Linkage(
            [
                (s.name, s.version, s.library)
                for s in strong
                if not self.except_.matches(Item(s.name, version=s.version))
            ],
            frozenset(form for s in exports for form in (s.name, f"{s.name}@{s.version}")),
            facts.defined_versions if facts.defined_versions or not facts.version_needs else None,
        )

    @property
    def _machine(self) -> Machine:
        directories = tuple(part for entry in self.library_path for part in entry.split(":"))
        return Machine(self.host, self.runtime == "host", directories, self.libc, self.use_shipped)

    def load(self, layout: Layout) -> Iterator[Process]:
        return load_all(layout, self._machine, self._roots(layout.bundle))

    def load_each(self, layout: Layout, roots: Sequence[Binary]) -> Iterator[Process]:
        return (
            Process(layout, self._machine, root.names[0], root)
            for root in roots
            if root in layout.summaries
        )

    def _roots(self, bundle: Bundle) -> list[Entry]:
        named = (
            (entry for binary in bundle.binaries for entry in binary.names) if self.roots else ()
        )
        return [entry for entry in named if self.roots.matches(bundle.item(entry))]

    def check_bundle(self, view: BundleView) -> Outcome:
        selected = {
            binary for binary in view.selected if view.summaries[binary].kind in LOADED_KINDS
        }
        if view.partial or not selected:  # what is missing may be in the rest of the build
            return None
        layout = Layout(view.bundle, view.companions, view.summaries, self.prefix)
        found: dict[tuple[Binary, str], Violation] = {}
        leftovers: dict[tuple[Binary, ...], list[tuple[str, str, str]]] = {}
        for process in self.load(layout):
            for loaded in process.loaded:
                if loaded.binary in selected:
                    violations = [*self._libraries(loaded, process, layout)]
                    if self.symbols:
                        violations += self._symbols(loaded, process, view, leftovers)
                    for violation in violations:
                        key = loaded.binary, violation.subject
                        if key not in found or (found[key].status, violation.status) == (
                            "unknown",
                            "fail",
                        ):
                            found[key] = violation._replace(path=loaded.binary.location)
        paths = [
            view.bundle.item(entry)
            for binary in view.bundle.binaries
            for entry in binary.names
            if self.roots
        ]
        unused = [
            pattern.text for pattern in self.roots.unmatched(paths) if "*" not in pattern.text
        ]
        notices = (
            [Violation("", "roots", "", f"roots: {some(unused)} matches no ELF file", "notice")]
            if unused
            else []
        )
        return [*found.values(), *notices]

    def _libraries(self, loaded: Loaded, process: Process, layout: Layout) -> Iterator[Violation]:
        root = process.loaded[0]
        via = "" if root is loaded else f"; when loaded by {root.binary.names[0].old_inner}"
        for edge in loaded.edges:
            if edge.state in ("missing", "unknown") and not self.except_.matches_name(edge.name):
                detail = explain_miss(edge, layout) + via
                if edge.state == "missing":
                    yield Violation(
                        edge.name, "library", "needs {n} librar{y} that will not be found", detail
                    )
                else:
                    yield Violation(
                        edge.name,
                        "library",
                        "needs {n} librar{y} that may not be found",
                        detail,
                        "unknown",
                    )
        summary = loaded.summary
        # With its own runtime and no fixed place, a bundle is started through its own loader.
        kernel_loads = self.runtime == "host" or layout.root == ""
        if (
            summary
            and summary.kind == "executable"
            and (path := summary.interpreter)
            and kernel_loads
        ):
            directory, name = posixpath.split(path)
            known = is_loader(name) or name.startswith("linker")
            standard = self.runtime == "host" and directory in _SYSTEM_LOADER_DIRECTORIES and known
            if not (
                standard
                or layout.open(path)
                or host_supplies(self.host, path)
                or self.except_.matches_name(path)
            ):
                fix = "Link with the system's loader, or run patchelf --set-interpreter PATH FILE."
                yield Violation(
                    path,
                    "interpreter",
                    "names a loader that the target machine will not have",
                    help=fix,
                )

    def _symbols(
        self,
        loaded: Loaded,
        process: Process,
        view: BundleView,
        leftovers: dict[tuple[Binary, ...], list[tuple[str, str, str]]],
    ) -> Iterator[Violation]:
        def undefined(
            imports: list[tuple[str, str, str]], binaries: Sequence[Binary]
        ) -> list[tuple[str, str, str]]:
            tables = [linkage for binary in binaries if (linkage := view.collected.get(binary))]
            return [
                row for row in imports if not any(table.defines(row[0], row[1]) for table in tables)
            ]

        if not process.is_musl:
            yield from _lost_versions(loaded, view)
        # Most imports are met by direct dependencies, whichever root is loading.
        direct = (loaded.binary, *(edge.target.binary for edge in loaded.edges if edge.target))
        if direct not in leftovers:
            supplied = {edge.name for edge in loaded.edges if edge.state == "system"}
            imports = [
                row for row in view.collected[loaded.binary].imports if row[2] not in supplied
            ]
            leftovers[direct] = undefined(imports, direct)
        if not leftovers[direct]:
            return
        edges = [edge for other in process.loaded for edge in other.edges]
        supplied = {edge.name for edge in edges if edge.state == "system"}
        imports = [row for row in leftovers[direct] if row[2] not in supplied]
        missing = undefined(imports, [other.binary for other in process.loaded])
        lost = [
            e.name
            for e in edges
            if e.state in ("missing", "unknown") or (e.target and not e.target.summary)
        ]
        unseen = [
            e.name
            for e in edges
            if e.state == "system" and (e.reason != "runtime" or process.is_musl)
        ]
        if missing and lost:
            detail = (
                f"{some(sorted(set(lost)))} could not be loaded, and may define what is missing"
            )
            yield Violation(
                self.key,
                "library",
                "has imports that cannot be traced",
                detail,
                "unknown",
                moot_if_failed=True,
            )
            return
        for name, version, library in missing:
            wanted = f"version {version} of {library}; " if version else ""
            if unseen:
                detail = f"{wanted}it may be in {some(sorted(set(unseen)))}, which --with would let binaudit read"
                problem = "imports {n} symbol{s} that the bundle does not define"
                yield Violation(
                    name, "symbol", problem, detail, "unknown", version=version, help=_SYMBOL_FIX
                )
            else:
                yield Violation(
                    name,
                    "symbol",
                    _UNDEFINED,
                    wanted.rstrip("; "),
                    help=_SYMBOL_FIX,
                    version=version,
                )
