"""The features that the compiler brings. They show in symbols, options, notes and code."""

from binaudit.checks.hardening.answer import Answer, missing, not_applicable, present, unknown
from binaudit.checks.hardening.fortified import fortified_calls, plain_calls
from binaudit.dwarf.recorded_flags import recorded_flags
from binaudit.elf.facts import Facts
from binaudit.elf.tables.notes import AARCH64_FEATURES, X86_FEATURES
from binaudit.elf.toolchain import stack_protector_options
from binaudit.model.units import some

_CANARY_SYMBOLS = (
    "__stack_chk_fail",
    "__stack_chk_guard",
    "__stack_chk_fail_local",
    "__intel_security_cookie",
)
_NO_CODE = not_applicable("it has no code")
_GO_OR_RUST = not_applicable("it is Go or Rust", "any C code in it is unchecked")

_X86 = ("x86_64", "x32", "i686")
_ARM = ("aarch64", "aarch64_be")


def canary(facts: Facts) -> Answer:
    recorded = _recorded_protectors(facts)
    if "-fno-stack-protector" in recorded:
        return missing("a compilation unit recorded -fno-stack-protector")
    if recorded - {"-fstack-protector-explicit"}:
        return present(f"it recorded {some(sorted(recorded))}")
    if not facts.has_code:
        return _NO_CODE
    for symbol in facts.imports:
        if symbol.name in _CANARY_SYMBOLS:
            return present(f"it imports {symbol.name}, so at least one function is protected")
    if facts.toolchain.is_pure_go:
        return not_applicable("it is pure Go")
    if facts.kind == "static-executable" or _exports_canary_symbol(facts):
        return unknown("the C library is part of it, and brings the symbol whatever the flags were")
    if facts.toolchain.is_go or facts.toolchain.is_rust:
        return _GO_OR_RUST
    from binaudit.checks.hardening.buffers import call_that_needs_a_canary  # it brings capstone

    if call := call_that_needs_a_canary(facts):
        return missing(call, "no function has a canary")
    return unknown(
        "it does not import __stack_chk_fail, which code without stack buffers never needs"
    )


def _recorded_protectors(facts: Facts) -> set[str]:
    own = facts.toolchain.stack_protector_options
    sections = facts.debug_sections
    if not sections.origin and sections.shared is None:
        return own
    # A search of the strings will not do here: a dwz file also has those of other programs.
    lines = [compilation.line for compilation in recorded_flags(facts).compilations]
    return own | stack_protector_options(lines)


def _exports_canary_symbol(facts: Facts) -> bool:
    return any(symbol.name in _CANARY_SYMBOLS for symbol in facts.exports({"__stack_chk_"}))


def fortify(facts: Facts) -> Answer:
    imported = [symbol.name for symbol in facts.imports]
    fortified = fortified_calls(imported)
    if fortified:
        return present(f"it imports {some(fortified, 3)}")
    if not facts.has_code:
        return _NO_CODE
    if facts.toolchain.is_pure_go or facts.toolchain.is_rust:
        return _GO_OR_RUST
    if facts.kind == "static-executable" or _exports_fortified_function(facts):
        return unknown("the C library is part of it, so its imports say nothing")
    if facts.summary.libc == "musl":
        return unknown("with musl, fortified calls leave no symbol")
    plain = some(plain_calls(imported), 3)
    if plain:
        from binaudit.checks.hardening.buffers import call_that_needs_fortifying  # as above

        if call := call_that_needs_fortifying(facts):
            return missing(call, "no call is fortified")
        return unknown(f"it imports only the plain {plain}, as do calls that were proven safe")
    if facts.linkage_gap:
        return unknown(*facts.linkage_gap)
    return not_applicable("it calls nothing that can be fortified")


def _exports_fortified_function(facts: Facts) -> bool:
    return bool(fortified_calls(symbol.name for symbol in facts.exports({"_chk"})))


def ibt(facts: Facts) -> Answer:
    return _marked(facts, machines=_X86, property_type=X86_FEATURES, bit=0)


def shstk(facts: Facts) -> Answer:
    return _marked(facts, machines=_X86, property_type=X86_FEATURES, bit=1)


def bti(facts: Facts) -> Answer:
    return _marked(facts, machines=_ARM, property_type=AARCH64_FEATURES, bit=0)


def pac(facts: Facts) -> Answer:
    answer = _marked(facts, machines=_ARM, property_type=AARCH64_FEATURES, bit=1)
    if answer.state == "fail":
        return unknown(*answer.evidence)  # return addresses can be signed without the mark
    return answer


def _marked(facts: Facts, *, machines: tuple[str, ...], property_type: int, bit: int) -> Answer:
    """For a feature that is one bit of a property in the GNU property note."""
    if facts.machine not in machines:
        return not_applicable(f"{facts.machine} does not have it")
    if facts.notes.properties.get(property_type, 0) & (1 << bit):
        return present("the GNU property note has the mark")
    if not facts.has_code and not facts.linkage_gap:
        return _NO_CODE
    return missing(
        "the GNU property note lacks the mark, which one unmarked input to the link clears"
    )
