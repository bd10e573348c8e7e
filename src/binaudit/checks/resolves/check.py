"""Whether everything in a bundle will load."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import BundleCheck, BundleView, Notice, Outcome
from binaudit.checks.framework.options import (
    Flag,
    LibraryPatterns,
    OneOrMore,
    PathPatterns,
    SubjectPatterns,
    Text,
    parsed_by,
)
from binaudit.checks.framework.per_file import ViolationsPerFile
from binaudit.checks.resolves.libraries import LibraryFindings
from binaudit.checks.resolves.symbols import SymbolFindings, read_linkage
from binaudit.inputs.model import Binary, Bundle, Entry
from binaudit.loader.binding import Linkage
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process
from binaudit.loader.roots import load_all
from binaudit.model.summary import LOADED_KINDS
from binaudit.model.units import some
from binaudit.patterns import NO_PATTERNS

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

FROM_ELSEWHERE = (
    "If another package ships it, add --with PACKAGE. "
    "If users must supply it, list it under 'host' "
    "(for a built-in policy, in the variable host_libraries)."
)


def _parse_prefix(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(
            f"'{text}' is not an absolute path; write where the bundle is installed, as in /opt/app"
        )
    return text


_Prefix = Annotated[str, parsed_by(_parse_prefix), WithJsonSchema({"type": "string"})]


class Resolves(BundleCheck):
    """Fails each needed library that the loader would not find in the bundle, a companion, or
    among those that the target machine supplies: `host`, a wheel tag's libraries, and the C and
    C++ runtime.
    """

    key = "resolves"
    failure_explains_other_files = True  # the missing library may define their imports
    fix = (
        "Ship the library and point to it with -Wl,-rpath,'$ORIGIN/DIR' "
        f"(or patchelf --set-rpath). {FROM_ELSEWHERE}"
    )
    example = "{host: libcuda, symbols: true}"

    host: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that the target machine supplies."
    )
    library_path: OneOrMore[Text] = Field(
        (), description="The launcher's LD_LIBRARY_PATH, from the bundle's root."
    )
    prefix: _Prefix | None = Field(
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

    def collect(self, facts: "Facts", names: Sequence[str]) -> Linkage | None:
        if not self.symbols or facts.kind not in ("library", "executable"):
            return None
        return read_linkage(facts, excepted=self.except_)

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial:  # what is missing may be in the rest of the build
            return None
        judged = {binary for binary in view.selected if view.summaries[binary].kind in LOADED_KINDS}
        if not judged:
            return None

        layout = Layout(view.bundle, view.companions, view.summaries, self.prefix)
        libraries = LibraryFindings(layout, self._machine(), excepted=self.except_)
        symbols = SymbolFindings(view.collected)
        violations = ViolationsPerFile()
        for process in self.load(layout):
            for loaded in process.loaded:
                if loaded.binary not in judged:
                    continue
                violations.add(loaded.binary, libraries.of(loaded, process))
                if self.symbols:
                    violations.add(loaded.binary, symbols.of(loaded, process))
        return [*violations, *self._unused_roots(view.bundle)]

    def load(self, layout: Layout) -> Iterator[Process]:
        """A process for each file at which loading can start."""
        return load_all(layout, self._machine(), self._extra_roots(layout.bundle))

    def load_each(self, layout: Layout, roots: Sequence[Binary]) -> Iterator[Process]:
        """A process for each of these files, unless it is damaged."""
        machine = self._machine()
        for root in roots:
            if root in layout.summaries:
                yield Process(layout, machine, root=root, name=root.names[0])

    def _machine(self) -> Machine:
        directories = []
        for entry in self.library_path:
            directories += entry.split(":")
        return Machine(
            host=self.host,
            has_runtime=self.runtime == "host",
            library_path=tuple(directories),
            libc=self.libc,
            use_shipped=self.use_shipped,
        )

    def _extra_roots(self, bundle: Bundle) -> list[Entry]:
        if not self.roots:
            return []
        entries = _names_of_binaries(bundle)
        return [entry for entry in entries if self.roots.matches(bundle.item(entry))]

    def _unused_roots(self, bundle: Bundle) -> Iterator[Notice]:
        if not self.roots:
            return
        unmatched = self.roots.unmatched([bundle.item(name) for name in _names_of_binaries(bundle)])
        # A wildcard may rightly match nothing, but a plain name that does is likely misspelt.
        unused = [pattern.text for pattern in unmatched if "*" not in pattern.text]
        if unused:
            yield Notice(message=f"roots: {some(unused)} matches no ELF file")


def _names_of_binaries(bundle: Bundle) -> Iterator[Entry]:
    for binary in bundle.binaries:
        yield from binary.names
