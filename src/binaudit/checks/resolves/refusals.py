"""The findings of `resolves` about files that the loader finds, and then refuses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from binaudit.checks.framework.check import Violation
from binaudit.elf.tables.relocations import INDIRECT, THREAD_OFFSET, dynamic_relocations
from binaudit.inputs.model import Binary
from binaudit.loader.acceptance import abi_fault, fault_as_library, has_foreign_abi
from binaudit.loader.loaded import Loaded
from binaudit.loader.process import Process
from binaudit.model.summary import Summary

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


@dataclass(frozen=True, kw_only=True)
class MuslFacts:
    """What musl's loader cannot relocate."""

    calls_own_ifunc: bool
    exported_ifuncs: frozenset[str]
    imports: frozenset[str]  # those that are not weak
    has_own_initial_exec: bool
    initial_exec_imports: frozenset[str]
    exported_tls: frozenset[str]


def read_musl_facts(facts: "Facts") -> MuslFacts | None:
    """None for a file that is built for another C library."""
    if facts.summary.libc == "glibc" or _is_for_android(facts):
        return None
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
        calls_own_ifunc=calls_own_ifunc,
        exported_ifuncs=frozenset(ifuncs.values()),
        imports=frozenset(symbol.name for symbol in facts.imports if symbol.binding != "weak"),
        has_own_initial_exec=0 in numbers or any(symbol.section for symbol in variables),
        initial_exec_imports=frozenset(symbol.name for symbol in variables),
        exported_tls=frozenset(symbol.name for symbol in table.defined_of_type("tls")),
    )


def _is_for_android(facts: "Facts") -> bool:
    """Its C library is also named libc.so, but has versions."""
    if facts.headers.section(".note.android.ident") or "/system/" in (facts.interpreter or ""):
        return True
    return any(version.name.startswith("LIBC") for version in facts.version_needs)


def fault_of_opened_root(summary: Summary, *, is_musl: bool) -> Iterator[Violation]:
    fault = fault_as_library(summary, is_musl=is_musl)
    if fault is None and not is_musl and has_foreign_abi(summary):
        fault = abi_fault(summary)
    if fault is not None:
        yield _not_opened("dlopen", f"it {fault}", "Link it with -shared, for this system.")


class Refusals:
    """For the files of one process."""

    def __init__(
        self, process: Process, files: Mapping[Binary, MuslFacts], *, is_opened: bool
    ) -> None:
        self._process = process
        self._files = files
        self._is_opened = is_opened
        self._is_musl = process.is_musl and process.root.binary in files
        self._ifuncs: set[str] = set()
        self._tls: set[str] = set()
        if not self._is_musl:
            return
        for loaded in process.loaded:
            if facts := files.get(loaded.binary):
                self._ifuncs |= facts.exported_ifuncs
                self._tls |= facts.exported_tls

    def of(self, loaded: Loaded) -> Iterator[Violation]:
        is_opened = self._is_opened or loaded.opening > 0
        if self._is_musl and loaded.binary in self._files:
            yield from self._under_musl(self._files[loaded.binary], is_opened=is_opened)
        if self._process.is_musl or not is_opened or loaded.summary is None:
            return
        if loaded.summary.refuses_dlopen:
            yield _not_opened("DF_1_NOOPEN", "it has that flag", "Link it without -z nodlopen.")

    def _under_musl(self, facts: MuslFacts, *, is_opened: bool) -> Iterator[Violation]:
        if facts.calls_own_ifunc or not self._ifuncs.isdisjoint(facts.imports):
            yield Violation(
                subject="ifunc",
                operator="refused",
                problem="calls an indirect function, which musl cannot bind",
                help="Build it without the ifunc and target_clones attributes.",
            )
        if not is_opened:
            return
        if facts.has_own_initial_exec or not self._tls.isdisjoint(facts.initial_exec_imports):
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
