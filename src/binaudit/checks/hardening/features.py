"""Every hardening feature. Each is decided from the file alone, never from this machine's libc."""

from collections.abc import Callable
from dataclasses import dataclass

from binaudit.checks.hardening import compiled, linked
from binaudit.checks.hardening.answer import Answer, not_applicable
from binaudit.elf.facts import Facts
from binaudit.model.summary import CODE_KINDS, LOADED_KINDS, Kind


@dataclass(frozen=True, kw_only=True)
class Feature:
    decide: Callable[[Facts], Answer]
    flag: str  # what brings it
    kinds: frozenset[Kind] = LOADED_KINDS

    def answer(self, facts: Facts) -> Answer:
        if facts.kind not in self.kinds:
            return not_applicable(f"it is of kind {facts.kind}")
        return self.decide(facts)


_PROGRAMS: frozenset[Kind] = frozenset(("executable", "static-executable"))
_DYNAMIC: frozenset[Kind] = frozenset(("executable", "library"))
_X86_FLAG = "-fcf-protection=full for every object"
_ARM_FLAG = "-mbranch-protection=standard for every object"

FEATURES = {
    "pie": Feature(
        decide=linked.pie,
        flag="-fPIE -pie (or -static-pie; Go: -buildmode=pie)",
        kinds=_PROGRAMS,
    ),
    "nx": Feature(
        decide=linked.nx,
        flag="-Wl,-z,noexecstack, and -Wa,--noexecstack for assembly",
        kinds=CODE_KINDS,
    ),
    "relro": Feature(decide=linked.relro, flag="-Wl,-z,relro"),
    "bind_now": Feature(decide=linked.bind_now, flag="-Wl,-z,now", kinds=_DYNAMIC),
    "canary": Feature(
        decide=compiled.canary,
        flag="-fstack-protector-strong, and -frecord-gcc-switches to prove it",
        kinds=CODE_KINDS,
    ),
    "fortify": Feature(decide=compiled.fortify, flag="-O2 -D_FORTIFY_SOURCE=2", kinds=CODE_KINDS),
    "ibt": Feature(decide=compiled.ibt, flag=_X86_FLAG, kinds=CODE_KINDS),
    "shstk": Feature(decide=compiled.shstk, flag=_X86_FLAG, kinds=CODE_KINDS),
    "bti": Feature(decide=compiled.bti, flag=_ARM_FLAG, kinds=CODE_KINDS),
    "pac": Feature(decide=compiled.pac, flag=_ARM_FLAG, kinds=CODE_KINDS),
    "no_textrel": Feature(decide=linked.no_textrel, flag="-fPIC for every object, and -Wl,-z,text"),
    "no_wx": Feature(decide=linked.no_wx, flag='no -Wl,-N, and no section marked "awx"'),
    "separate_code": Feature(decide=linked.separate_code, flag="-Wl,-z,separate-code"),
}
