"""Why one pattern can hardly match, with the cure."""

from fnmatch import fnmatchcase

from binaudit.elf.tables.names import COMMON_MACHINES, machine_names, segment_types
from binaudit.errors import suggest
from binaudit.patterns import Domain, Form, Pattern, PatternSet
from binaudit.patterns.parsing import tidy_permissions
from binaudit.patterns.regexes import mixes_spellings
from binaudit.policy.lint.slips import slip_in

_READABLE = ("R", "RW", "RX", "RWX")
_PERMISSIONS = ("", "W", "X", "WX", *_READABLE)
_NUMBER_PREFIX = "0x"  # of a machine or a segment type that has no name


def doubt_about(pattern: Pattern, domain: Domain) -> str | None:
    """Words to follow the quoted pattern. `lit:` is taken at its word."""
    if pattern.form is Form.LITERAL:
        return None
    if pattern.form is not Form.GLOB and (slip := slip_in(pattern.text, domain, "prefixed")):
        return slip
    if domain is Domain.MACHINE:
        return _unknown_machine(pattern)
    if domain is Domain.SEGMENT:
        return _unknown_segment(pattern) or _unusual_permissions(pattern, domain)
    if pattern.form is Form.REGEX:
        return _mixed_spellings(pattern, domain)
    if pattern.form is Form.GLOB and domain is Domain.MAPPING:
        return slip_in(pattern.text, domain, "globs") or _unusual_permissions(pattern, domain)
    if pattern.form is Form.GLOB:
        return slip_in(pattern.text, domain, "globs")
    return None


def _unknown_machine(pattern: Pattern) -> str | None:
    if _NUMBER_PREFIX in pattern.text or _matches_any(pattern, Domain.MACHINE, machine_names()):
        return None
    return f"matches no machine; {suggest(pattern.text, COMMON_MACHINES)}"


def _unknown_segment(pattern: Pattern) -> str | None:
    types = segment_types()
    names = [f"{type_}:{permissions}" for type_ in types for permissions in _PERMISSIONS]
    if _NUMBER_PREFIX in pattern.text or _matches_any(pattern, Domain.SEGMENT, names):
        return None
    written_type = pattern.text.removeprefix("PT_").partition(":")[0]
    if pattern.form is Form.REGEX or written_type in (*types, "*"):
        return "matches no segment; they look like LOAD:RX, with R, W and X in that order"
    return f"matches no type of segment; {suggest(written_type, types)}"


def _unusual_permissions(pattern: Pattern, domain: Domain) -> str | None:
    """Permissions are matched whole, so `LOAD:X` misses `LOAD:RX`."""
    if pattern.form is not Form.GLOB:
        return slip_in(pattern.text, Domain.MAPPING, "prefixed")
    name, colon, permissions = tidy_permissions(pattern.text, domain).rpartition(":")
    usual = ("RW", "RWX") if name == "GNU_STACK" else _READABLE
    if not colon or any(fnmatchcase(each, permissions) for each in usual):
        return None
    letters = "".join(f"{letter}*" for letter in "WX" if letter in permissions)
    return (
        f"misses the usual permissions ({', '.join(usual)}), which are matched whole; "
        f"write '{name}:*{letters}', or use 'lit:' for exactly these"
    )


def _matches_any(pattern: Pattern, domain: Domain, names: list[str]) -> bool:
    return any(map(PatternSet([pattern]).read_as(domain).matches_name, names))


def _mixed_spellings(pattern: Pattern, domain: Domain) -> str | None:
    if domain not in (Domain.SYMBOL, Domain.ANY):
        return None
    if not mixes_spellings(pattern.text.removeprefix(Form.REGEX.value)):
        return None
    return (
        "speaks of mangled and demangled names in one branch, which sees only the demangled one; "
        "use one spelling, or move a part to 'except'"
    )
