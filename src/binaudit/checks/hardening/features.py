"""How each hardening feature is decided: from what the loader reads, never from this machine's libc."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from binaudit.checks.hardening.fortified import fortified_calls, plain_calls
from binaudit.elf.tables.dynamic import Tag
from binaudit.elf.tables.headers import PAGE, Segment
from binaudit.elf.tables.notes import AARCH64_FEATURES, X86_FEATURES
from binaudit.model.summary import CODE_KINDS, LOADED_KINDS, Kind
from binaudit.model.units import some

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

State = Literal["pass", "fail", "n/a", "unknown"]

# By the start of a machine's name: where glibc makes the stack executable for a file that does not say.
_EXECUTABLE_BY_DEFAULT = (
    "x86_64",
    "x32",
    "i686",
    "arm",
    "s390",
    "mips",
    "sparc",
    "alpha",
    "hppa",
    "m68k",
    "sh",
)
_ALSO_EXECUTABLE = ("ppc", "microblaze", "openrisc")  # whole names: ppc64 is not among them
_CANARY_SYMBOLS = (
    "__stack_chk_fail",
    "__stack_chk_guard",
    "__stack_chk_fail_local",
    "__intel_security_cookie",
)
_TABLE_TAGS = (Tag.SYMTAB, Tag.STRTAB, Tag.RELA, Tag.REL, Tag.JMPREL)


class Answer(NamedTuple):
    state: State
    evidence: str


@dataclass(frozen=True)
class Feature:
    decide: Callable[["Facts"], Answer]
    flag: str  # what brings it
    kinds: frozenset[Kind] = LOADED_KINDS

    def answer(self, facts: "Facts") -> Answer:
        return (
            self.decide(facts)
            if facts.kind in self.kinds
            else Answer("n/a", f"it is of kind {facts.kind}")
        )


def _pie(facts: "Facts") -> Answer:
    if facts.headers.type == "EXEC":
        return Answer("fail", "its type is ET_EXEC, so it loads at a fixed address")
    return Answer("pass", "its type is ET_DYN")


def _nx(facts: "Facts") -> Answer:
    if facts.kind == "object" and facts.headers.section(".rmeta") and not facts.has_code:
        return Answer("n/a", "it is Rust metadata, which is never linked")
    if facts.kind == "object":
        mark, note = ".note.GNU-stack", facts.headers.section(".note.GNU-stack")
        executable = note.executable if note else None
    else:
        mark, stack = "PT_GNU_STACK", facts.headers.segment("GNU_STACK")
        executable = "X" in stack.permissions if stack else None
    refusal = (
        ", and glibc 2.41 and later refuse to dlopen such a library"
        if facts.kind == "library"
        else ""
    )
    if executable is not None:
        return (
            Answer("fail", f"{mark} asks for an executable stack{refusal}")
            if executable
            else Answer("pass", mark)
        )
    if facts.machine.startswith(_EXECUTABLE_BY_DEFAULT) or facts.machine in _ALSO_EXECUTABLE:
        return Answer(
            "fail", f"it has no {mark}, which on {facts.machine} means an executable stack{refusal}"
        )
    if facts.kind in ("library", "object"):
        return Answer(
            "pass", f"it has no {mark}, and the default on {facts.machine} is not executable"
        )
    return Answer("unknown", f"it has no {mark}, so the kernel's version decides")


def _relro(facts: "Facts") -> Answer:
    headers = facts.headers
    relro = headers.segment("GNU_RELRO")
    if relro and (relro.address + relro.memory_size) // PAGE > relro.address // PAGE:
        return Answer("pass", "PT_GNU_RELRO")
    if not any("W" in load.permissions for load in headers.loads):
        return Answer("n/a", "no segment is writable")
    if not headers.segment("DYNAMIC") and facts.toolchain.is_pure_go:
        return Answer("n/a", "a static Go program has no relocations")
    if relro and relro.memory_size:
        return Answer("fail", "PT_GNU_RELRO reaches no page boundary, so it protects nothing")
    return Answer("fail", "it has no PT_GNU_RELRO segment")


def _bind_now(facts: "Facts") -> Answer:
    dynamic = facts.dynamic
    if Tag.BIND_NOW in dynamic or {"DF_BIND_NOW", "DF_1_NOW"} & set(dynamic.flags):
        return Answer("pass", "it asks for immediate binding")
    if not dynamic.values.get(Tag.PLTRELSZ) and not facts.machine.startswith("mips"):
        return Answer("n/a", "it has no PLT relocations, so nothing binds lazily")
    return Answer(
        "fail", "it has PLT relocations, and none of DT_BIND_NOW, DF_BIND_NOW and DF_1_NOW"
    )


def _canary(facts: "Facts") -> Answer:
    recorded = facts.toolchain.stack_protector_options
    if "-fno-stack-protector" in recorded:
        return Answer("fail", "a compilation unit recorded -fno-stack-protector")
    if recorded - {"-fstack-protector-explicit"}:
        return Answer("pass", f"it recorded {some(sorted(recorded))}")
    if not facts.has_code:
        return Answer("n/a", "it has no code")
    if used := [symbol.name for symbol in facts.imports if symbol.name in _CANARY_SYMBOLS]:
        return Answer("pass", f"it imports {used[0]}, so at least one function is protected")
    if facts.toolchain.is_pure_go:
        return Answer("n/a", "it is pure Go")
    if facts.kind == "static-executable" or any(
        s.name in _CANARY_SYMBOLS for s in facts.exports({"__stack_chk_"})
    ):
        return Answer(
            "unknown", "the C library is part of it, and brings the symbol whatever the flags were"
        )
    if facts.toolchain.is_go or facts.toolchain.is_rust:
        return Answer("n/a", "it is Go or Rust; any C code in it is unchecked")
    return Answer(
        "unknown",
        "it does not import __stack_chk_fail, which code without stack buffers never needs",
    )


def _fortify(facts: "Facts") -> Answer:
    names = [symbol.name for symbol in facts.imports]
    if fortified := fortified_calls(names):
        return Answer("pass", f"it imports {some(fortified, 3)}")
    if not facts.has_code:
        return Answer("n/a", "it has no code")
    if facts.toolchain.is_pure_go or facts.toolchain.is_rust:
        return Answer("n/a", "it is Go or Rust; any C code in it is unchecked")
    if facts.kind == "static-executable" or fortified_calls(
        symbol.name for symbol in facts.exports({"_chk"})
    ):
        return Answer("unknown", "the C library is part of it, so its imports say nothing")
    if facts.summary.libc == "musl":
        return Answer("unknown", "with musl, fortified calls leave no symbol")
    if plain := plain_calls(names):
        return Answer(
            "unknown",
            f"it imports only the plain {some(plain, 3)}, as do calls that were proven safe",
        )
    if facts.linkage_gap:
        return Answer("unknown", facts.linkage_gap)
    return Answer("n/a", "it calls nothing that can be fortified")


def _marked(
    machines: tuple[str, ...], property_type: int, bit: int, unmarked: State = "fail"
) -> Callable[["Facts"], Answer]:
    def decide(facts: "Facts") -> Answer:
        if facts.machine not in machines:
            return Answer("n/a", f"{facts.machine} does not have it")
        if facts.notes.properties.get(property_type, 0) >> bit & 1:
            return Answer("pass", "the GNU property note has the mark")
        if not facts.has_code and not facts.linkage_gap:
            return Answer("n/a", "it has no code")
        return Answer(
            unmarked,
            "the GNU property note lacks the mark, which one unmarked input to the link clears",
        )

    return decide


def _no_textrel(facts: "Facts") -> Answer:
    if Tag.TEXTREL in facts.dynamic or "DF_TEXTREL" in facts.dynamic.flags:
        return Answer("fail", "it has DT_TEXTREL: the loader must write to its code")
    return (
        Answer("pass", "no DT_TEXTREL")
        if facts.dynamic.entries
        else Answer("n/a", "it has no dynamic segment")
    )


def _no_wx(facts: "Facts") -> Answer:
    for load in facts.headers.loads:
        if load.memory_size and "WX" in load.permissions:
            return Answer("fail", f"the segment at {load.address:#x} is writable and executable")
    return Answer("pass", "no segment is both")


def _separate_code(facts: "Facts") -> Answer:
    code = [load for load in facts.headers.loads if "X" in load.permissions and load.file_size]
    if not code:
        return Answer("n/a", "no segment is executable")
    if intruder := next(filter(None, (_shares_pages(facts, load) for load in code)), None):
        return Answer("fail", f"executable pages also hold {intruder}")
    if not facts.headers.sections:
        return Answer(
            "unknown", "without section headers, data in the executable segment cannot be seen"
        )
    return Answer("pass", "executable pages hold only code")


def _shares_pages(facts: "Facts", code: Segment) -> str | None:
    headers = facts.headers
    start, end = code.offset, code.offset + code.file_size
    if start < max(64, headers.program_headers.stop) and (
        start < 64 or end > headers.program_headers.start
    ):
        return "the ELF headers"
    addresses = range(code.address, code.address + code.file_size)
    if any(s.type == "NOTE" and s.file_size and start <= s.offset < end for s in headers.segments):
        return "notes"
    if any(
        facts.dynamic.values[tag] in addresses
        for tag in _TABLE_TAGS
        if facts.dynamic.values.get(tag)
    ):
        return "dynamic tables"
    for section in headers.sections:
        is_data = section.allocated and section.in_file and section.size and not section.executable
        if is_data and section.address in addresses:
            return f"section {section.name}"
    first, last = start // PAGE * PAGE, -(-end // PAGE) * PAGE
    for load in headers.loads:
        if (
            "X" not in load.permissions
            and load.file_size
            and load.offset < last
            and first < load.offset + load.file_size
        ):
            return f"bytes of the segment at {load.address:#x}"
    return None


_X86, _ARM = ("x86_64", "x32", "i686"), ("aarch64", "aarch64_be")
_PROGRAMS: frozenset[Kind] = frozenset(("executable", "static-executable"))
_DYNAMIC: frozenset[Kind] = frozenset(("executable", "library"))

FEATURES = {
    "pie": Feature(_pie, "-fPIE -pie (or -static-pie; Go: -buildmode=pie)", _PROGRAMS),
    "nx": Feature(_nx, "-Wl,-z,noexecstack, and -Wa,--noexecstack for assembly", CODE_KINDS),
    "relro": Feature(_relro, "-Wl,-z,relro"),
    "bind_now": Feature(_bind_now, "-Wl,-z,now", _DYNAMIC),
    "canary": Feature(
        _canary, "-fstack-protector-strong, and -frecord-gcc-switches to prove it", CODE_KINDS
    ),
    "fortify": Feature(_fortify, "-O2 -D_FORTIFY_SOURCE=2", CODE_KINDS),
    "ibt": Feature(
        _marked(_X86, X86_FEATURES, 0), "-fcf-protection=full for every object", CODE_KINDS
    ),
    "shstk": Feature(
        _marked(_X86, X86_FEATURES, 1), "-fcf-protection=full for every object", CODE_KINDS
    ),
    "bti": Feature(
        _marked(_ARM, AARCH64_FEATURES, 0),
        "-mbranch-protection=standard for every object",
        CODE_KINDS,
    ),
    "pac": Feature(
        _marked(_ARM, AARCH64_FEATURES, 1, "unknown"),
        "-mbranch-protection=standard for every object",
        CODE_KINDS,
    ),
    "no_textrel": Feature(_no_textrel, "-fPIC for every object, and -Wl,-z,text"),
    "no_wx": Feature(_no_wx, 'no -Wl,-N, and no section marked "awx"'),
    "separate_code": Feature(_separate_code, "-Wl,-z,separate-code"),
}
