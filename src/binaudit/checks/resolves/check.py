"""Whether everything in a bundle will load."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import filterfalse
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.advice import FROM_ELSEWHERE
from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.options import (
    Flag,
    FlagOrCertain,
    LibraryPatterns,
    OneOrMore,
    PathPatterns,
    SubjectPatterns,
    Text,
    parsed_by,
)
from binaudit.checks.framework.per_file import ViolationsPerFile
from binaudit.checks.resolves.dlopen import Opener, not_followed, read_opener, with_opened_names
from binaudit.checks.resolves.findings import Collected, Findings, collect
from binaudit.checks.resolves.glibc import mixed_glibcs
from binaudit.checks.resolves.idle import idle_patterns
from binaudit.checks.resolves.refusals import fault_of_opened_root
from binaudit.checks.resolves.unread import UnreadLibraries
from binaudit.elf.facts import Facts
from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.loader.elsewhere import Elsewhere, Leniency
from binaudit.loader.image import ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine, is_runtime
from binaudit.loader.platform_tags import PlatformTag, plain_machine
from binaudit.loader.preloaded import Preloaded
from binaudit.loader.process import Process
from binaudit.loader.roots import load_all
from binaudit.loader.sharing import Sharing
from binaudit.model.items import Item
from binaudit.model.summary import LOADED_KINDS
from binaudit.names.libraries import named_like_library, without_hashes
from binaudit.patterns import NO_PATTERNS, PatternSet

_SITE_PACKAGES = re.compile(r"/(?:site|dist)-packages/")
_MANYLINUX = PlatformTag(family="manylinux", release=(2, 28), machine="")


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
    follows_the_loader = True
    fix = (
        "Ship the library and point to it with -Wl,-rpath,'$ORIGIN/DIR' "
        f"(CMake: CMAKE_INSTALL_RPATH). {FROM_ELSEWHERE}"
    )
    example = "{host: libcuda, symbols: true}"

    host: LibraryPatterns = Field(
        NO_PATTERNS, description="Libraries that the target machine supplies."
    )
    preloaded: LibraryPatterns = Field(
        NO_PATTERNS,
        description="Libraries of the bundle or a companion that the host program loads first.",
    )
    library_path: OneOrMore[Text] = Field(
        (), description="What a launcher puts in LD_LIBRARY_PATH, relative to the bundle's root."
    )
    prefix: _Prefix | None = Field(
        None, description="Where the bundle's root is installed. For a deb or an image it is `/`."
    )
    roots: PathPatterns = Field(
        NO_PATTERNS,
        description="Paths of libraries that must also load on their own, as plugins do.",
    )
    dlopen: LibraryPatterns = Field(
        NO_PATTERNS,
        description="Libraries that files open with dlopen, and that must be found too.",
    )
    start_at: Literal["all", "programs", "libraries"] = Field(
        "all",
        description="`programs` checks only what programs and `roots` load; `libraries`, the rest.",
    )
    runtime: Literal["host", "bundled"] = Field(
        "host", description="Who supplies the C and C++ runtime. For an image it is `bundled`."
    )
    libc: Literal["auto", "glibc", "musl"] = Field(
        "auto",
        description="The C library whose loader is followed; `auto` tells it from each file.",
    )
    use_shipped: Flag = Field(
        False, description="Fail if the loader would take the machine's copy of a shipped library."
    )
    symbols: FlagOrCertain = Field(
        False,
        description=(
            "Also fail each strong import that no loaded file defines. "
            "`certain`: only if neither the machine nor a host program can. "
            "`programs`: the same, but only in what a program loads."
        ),
    )
    self_contained: LibraryPatterns = Field(
        NO_PATTERNS,
        description="For `symbols: certain`: SONAMEs of libraries that no host program completes.",
    )
    dependencies: Flag = Field(
        False,
        description="Pass, with a notice, a library that a declared dependency plausibly has. "
        "One of CUDA or ROCm that nothing declares is then a warning.",
    )
    not_shipped: Leniency = Field(
        "fail", description="What becomes of any other needed library that the bundle lacks."
    )
    out_of_reach: Literal["fail", "warn", "warn-for-plugins", "pass"] = Field(
        "fail",
        description="What becomes of a library that is shipped where the loader never looks.",
    )
    wheel_modules: Flag = Field(
        False,
        description="For `start_at`: count it with the programs if a module in site-packages "
        "lacks a library that manylinux takes for granted.",
    )
    except_: SubjectPatterns = Field(
        NO_PATTERNS, alias="except", description="Libraries and symbols that may be missing."
    )

    def collect(self, facts: Facts, names: Sequence[str]) -> Opener | Collected | None:
        collected = None
        if facts.kind in ("library", "executable"):
            collected = collect(
                facts, names, symbols=bool(self.symbols), libc=self.libc, excepted=self.except_
            )
        if self.dlopen and facts.kind in LOADED_KINDS:
            return read_opener(facts, self.dlopen, rest=collected)
        return collected

    def is_waived_by(self, patterns: PatternSet, subject: Item) -> bool:
        return patterns.excuses_library(subject)

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial:  # what is missing may be in the rest of the build
            return None
        judged = {binary for binary in view.selected if view.summaries[binary].kind in LOADED_KINDS}
        if not judged:
            return None

        unfollowed: list[Violation] = []
        if self.dlopen:
            unfollowed += not_followed(view, self.dlopen, excepted=self.except_)
            view = with_opened_names(view)
        layout = Layout(view.bundle, view.companions, view.summaries, self.prefix)
        machine = self._machine(layout, is_local_wheel=view.is_unasked and _is_local(view.bundle))
        roots = [*self._extra_roots(layout), *_python_modules(view)]
        findings = Findings(
            layout,
            machine,
            view.collected,
            excepted=self.except_,
            self_contained=self.self_contained if isinstance(self.symbols, str) else None,
            binds_only_programs=self.symbols == "programs",
        )
        wanted = ViolationsPerFile()
        of_programs = ViolationsPerFile()
        unread = UnreadLibraries(layout, excepted=self.except_)
        plugins = {entry.binary for entry in roots if entry.binary}
        programs = plugins | {binary for binary in view.summaries if _is_program(binary, layout)}
        modules = _installed_modules(view) if self.wheel_modules else set()
        only = programs | modules if self.start_at == "programs" else None

        def role(root: Binary) -> Hashable:
            is_module = root in modules
            return root in plugins, is_module, _is_program(root, layout), findings.role_of(root)

        for process in load_all(layout, machine, roots, Sharing(role), only=only):
            root = process.root.binary
            unread.add(process, judged)
            is_opened = root in plugins
            for binary, found in findings.of(process, judged, is_opened=is_opened):
                counted = found if root in programs else []
                if root in modules and root not in programs:
                    counted = [one for one in found if _is_taken_for_granted(one)]
                of_programs.add(binary, counted)
                wanted.add(binary, counted if self.start_at == "programs" else found)
        for binary in judged & plugins:
            summary = view.summaries[binary]
            if summary.kind == "static-executable":  # no process starts at one
                wanted.add(binary, fault_of_opened_root(summary, is_musl=False))
        violations = wanted.without(of_programs) if self.start_at == "libraries" else list(wanted)
        if self.start_at != "libraries" and not self.except_.matches_name("libc.so.6"):
            violations += mixed_glibcs(view)
        if self.start_at != "libraries" and machine.image is not None:
            violations += _crossed_links(view.bundle, excepted=self.except_)
        return [*violations, *unread.said(), *unfollowed, *self._idle_roots(view.bundle)]

    def load(self, layout: Layout, sharing: Sharing[Process] | None = None) -> Iterator[Process]:
        """A process for each file at which loading can start."""
        return load_all(layout, self._machine(layout), list(self._extra_roots(layout)), sharing)

    def load_each(self, layout: Layout, roots: Sequence[Binary]) -> Iterator[Process]:
        """A process for each of these files, unless it is damaged."""
        machine = self._machine(layout)
        for root in roots:
            if root in layout.summaries:
                yield Process(layout, machine, root=root, name=root.names[0])

    def _machine(self, layout: Layout, *, is_local_wheel: bool = False) -> Machine:
        directories = []
        for entry in self.library_path:
            directories += entry.split(":")
        image = layout.bundle.package.image
        system = None
        has_runtime = self.runtime == "host"
        # Under another prefix, an image is only files that are unpacked there.
        if image is not None and layout.is_installed_at_root:
            is_overridden = "library_path" in self.model_fields_set
            system = ImageSystem(layout, image, uses_library_path=not is_overridden)
            if "runtime" not in self.model_fields_set:
                has_runtime = False
        return Machine(
            host=self.host,
            has_runtime=has_runtime,
            library_path=tuple(directories),
            libc=self.libc,
            use_shipped=self.use_shipped,
            image=system,
            preloaded=Preloaded(layout, self.preloaded) if self.preloaded else None,
            elsewhere=Elsewhere(
                layout=layout,
                trusts_dependencies=self.dependencies,
                not_shipped="warn" if is_local_wheel else self.not_shipped,
                out_of_reach=self.out_of_reach,
            ),
        )

    def _extra_roots(self, layout: Layout) -> Iterator[BundlePath]:
        if not self.roots:
            return
        # `roots: "*"` asks that each library load on its own. It makes no program a plugin.
        specific = PatternSet([one for one in self.roots if not one.text.endswith("*")])
        for entry in _names_of_binaries(layout.bundle):
            patterns = specific if _is_plain_program(entry, layout) else self.roots
            if patterns.matches(layout.bundle.item(entry)):
                yield entry

    def _idle_roots(self, bundle: Bundle) -> Iterator[Violation]:
        if self.roots:
            names = [bundle.item(name) for name in _names_of_binaries(bundle)]
            yield from idle_patterns("roots", self.roots, names)


def _crossed_links(bundle: Bundle, *, excepted: PatternSet) -> Iterator[Violation]:
    assert bundle.package.image is not None
    for path in filterfalse(excepted.matches_name, bundle.package.image.crossed_links):
        yield Violation(
            subject=path,
            operator="layer",
            problem="has {n} link{s} that some runtimes will replace with a directory",
            evidence=("a later layer writes below it, and overlayfs then hides what it led to",),
            status="unknown",
            help="In that layer, write to the directory that the link leads to.",
        )


def _is_plain_program(entry: BundlePath, layout: Layout) -> bool:
    summary = layout.summaries.get(entry.binary) if entry.binary else None
    is_program = summary is not None and summary.kind in ("executable", "static-executable")
    return is_program and not named_like_library(entry.name)


def _python_modules(view: BundleView) -> Iterator[BundlePath]:
    """Python opens each extension module of a wheel with `dlopen`."""
    for binary in view.bundle.binaries:
        collected = view.collected.get(binary)
        if collected and collected.is_python_module and view.bundle.platform_tags(binary.inner):
            yield binary.names[0]


def _installed_modules(view: BundleView) -> set[Binary]:
    return {
        binary
        for binary in view.bundle.binaries
        if (collected := view.collected.get(binary)) and collected.is_python_module
        if _SITE_PACKAGES.search(str(binary.inner)) and len(binary.inner.layers) == 1
    }


def _is_taken_for_granted(violation: Violation) -> bool:
    """By the wheel: its tag promises the library, or it came with the wheel."""
    name = violation.subject
    if violation.operator != "library":
        return False
    return _MANYLINUX.provides(name) or is_runtime(name) or without_hashes(name) != name


def _is_local(bundle: Bundle) -> bool:
    """A wheel such as `linux_x86_64`, which is made for the machine that built it."""
    tags = bundle.package.platform_tags
    return bool(tags) and all(map(plain_machine, tags))


def _is_program(binary: Binary, layout: Layout) -> bool:
    """Nothing starts one that an image holds only in an archive, as in apt's cache."""
    if layout.bundle.package.image is not None and len(binary.inner.layers) > 1:
        return False
    return layout.summaries[binary].kind == "executable"


def _names_of_binaries(bundle: Bundle) -> Iterator[BundlePath]:
    for binary in bundle.binaries:
        yield from binary.names
