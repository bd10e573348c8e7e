"""The findings of `resolves` about files that the loader finds, and then refuses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from binaudit.checks.framework.android import is_for_android
from binaudit.checks.framework.check import Violation
from binaudit.elf.facts import Facts
from binaudit.elf.tables.relocations import INDIRECT, THREAD_OFFSET, dynamic_relocations
from binaudit.inputs.model import Binary
from binaudit.loader.acceptance import fault_as_library
from binaudit.loader.loaded import Loaded
from binaudit.loader.platform_tags import glibc_only_symbols
from binaudit.loader.process import Process
from binaudit.model.summary import Summary
from binaudit.model.units import show_size

# glibc keeps 1,664 bytes for all that dlopen loads, and rounds that up.
_STATIC_TLS_RESERVE = 1728


@dataclass(frozen=True, kw_only=True)
class MuslFacts:
    """What musl's loader cannot relocate."""

    glibc_only_imports: frozenset[str]
    glibc_only_exports: frozenset[str] = frozenset()  # as gcompat has them
    calls_own_ifunc: bool = False
    exported_ifuncs: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()  # those that are not weak
    has_own_initial_exec: bool = False
    initial_exec_imports: frozenset[str] = frozenset()
    exported_tls: frozenset[str] = frozenset()


def read_musl_facts(facts: Facts, *, is_for_musl: bool) -> MuslFacts | None:
    """The relocations of a glibc file are read only if the policy says that it is for musl."""
    if is_for_android(facts):
        return None
    strong = [symbol for symbol in facts.imports if symbol.binding != "weak"]
    of_glibc = (symbol.name for symbol in strong if symbol.version.startswith("GLIBC_"))
    glibc_only = glibc_only_symbols().intersection(of_glibc)
    if facts.summary.libc == "glibc" and not is_for_musl:
        return MuslFacts(glibc_only_imports=glibc_only)
    table = facts.dynamic_symbols
    ifuncs = {symbol.number: symbol.name for symbol in table.defined_of_type("ifunc")}
    indirect = INDIRECT.get(facts.machine)
    thread_offsets = THREAD_OFFSET.get(facts.machine, ())
    calls_own_ifunc = False
    numbers = set()
    for row in dynamic_relocations(facts.dynamic):
        if row.type == indirect or row.symbol in ifuncs:
            calls_own_ifunc = True
        elif row.type in thread_offsets:
            numbers.add(row.symbol)
    variables = table.pick(sorted(numbers - {0}))  # 0 stands for a variable of this file
    return MuslFacts(
        glibc_only_imports=glibc_only,
        glibc_only_exports=glibc_only_symbols().intersection(one.name for one in facts.exports()),
        calls_own_ifunc=calls_own_ifunc,
        exported_ifuncs=frozenset(ifuncs.values()),
        imports=frozenset(symbol.name for symbol in strong),
        has_own_initial_exec=0 in numbers or any(symbol.section for symbol in variables),
        initial_exec_imports=frozenset(symbol.name for symbol in variables),
        exported_tls=frozenset(symbol.name for symbol in table.defined_of_type("tls")),
    )


def read_static_tls(facts: Facts) -> int:
    """The relocations are read only if there could be too much."""
    storage = facts.headers.segment("TLS")
    if facts.kind != "library" or storage is None or storage.memory_size <= _STATIC_TLS_RESERVE:
        return 0
    return facts.static_tls_size


def too_much_static_tls(size: int) -> Iterator[Violation]:
    if size > _STATIC_TLS_RESERVE:
        why = f"it needs {show_size(size)} of static TLS, and glibc has about 1.6 KiB to spare"
        yield _not_opened("static TLS", why, "Build it with -ftls-model=global-dynamic.")


def fault_of_opened_root(summary: Summary, *, is_musl: bool) -> Iterator[Violation]:
    fault = fault_as_library(summary, is_musl=is_musl)
    why = f"it {fault}" if fault else None
    if why is None and not is_musl:
        why = summary.foreign_header
    if why is not None:
        yield _not_opened("dlopen", why, "Link it with -shared, for this system.")


class Refusals:
    """For the files of one bundle, in any number of processes."""

    def __init__(self, files: Mapping[Binary, MuslFacts]) -> None:
        self._files = files
        self._ifunc_exporters: dict[str, list[Binary]] = defaultdict(list)
        self._tls_exporters: dict[str, list[Binary]] = defaultdict(list)
        self._stand_ins: dict[str, list[Binary]] = defaultdict(list)
        for binary, facts in files.items():
            for name in facts.glibc_only_exports:
                self._stand_ins[name].append(binary)
            for name in facts.exported_ifuncs:
                self._ifunc_exporters[name].append(binary)
            for name in facts.exported_tls:
                self._tls_exporters[name].append(binary)

    def of(self, loaded: Loaded, process: Process, *, is_opened: bool) -> Iterator[Violation]:
        """`is_opened` says that `dlopen` loads this file."""
        if process.is_musl:
            if process.root.binary in self._files and loaded.binary in self._files:
                yield from self._under_musl(loaded, process, is_opened=is_opened)
        elif is_opened and loaded.summary is not None and loaded.summary.refuses_dlopen:
            yield _not_opened("DF_1_NOOPEN", "it has that flag", "Link it without -z nodlopen.")

    def _under_musl(
        self, loaded: Loaded, process: Process, *, is_opened: bool
    ) -> Iterator[Violation]:
        def binds(names: Iterable[str], exporters: Mapping[str, list[Binary]]) -> bool:
            definers = (binary for name in names for binary in exporters.get(name, ()))
            return any(process.holds(binary, when_binding=loaded) for binary in definers)

        facts = self._files[loaded.binary]
        for name in sorted(facts.glibc_only_imports):
            if not binds([name], self._stand_ins):
                yield Violation(
                    subject=name,
                    operator="refused",
                    problem="imports {n} symbol{s} that glibc has and musl lacks",
                    help="Build it for musl, or run it where glibc is.",
                )
        if facts.calls_own_ifunc or binds(facts.imports, self._ifunc_exporters):
            yield Violation(
                subject="ifunc",
                operator="refused",
                problem="calls an indirect function, which musl cannot bind",
                help="Build it without the ifunc and target_clones attributes.",
            )
        if not is_opened:
            return
        if facts.has_own_initial_exec or binds(facts.initial_exec_imports, self._tls_exporters):
            why = "musl allows it only in what a program loads at its start"
            yield _not_opened("initial-exec TLS", why, "Build it with -ftls-model=global-dynamic.")


def _not_opened(subject: str, why: str, fix: str) -> Violation:
    return Violation(
        subject=subject,
        operator="refused",
        problem="is loaded by dlopen, which will refuse it",
        evidence=(why,),
        help=fix,
    )
