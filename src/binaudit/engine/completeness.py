"""Whether a run checked all that it should have: a rule that saw nothing has passed nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from binaudit.checks.framework.check import BundleCheck, FileCheck
from binaudit.engine.findings import Found
from binaudit.engine.selection import Plan, Selection
from binaudit.inputs.model import Bundle, Entry
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location
from binaudit.model.units import some
from binaudit.patterns import PatternSet
from binaudit.policy.loaded import Rule

# These are no errors where the inputs are only part of a build.
_PARTIAL_EXCUSES = frozenset(
    (Code.NOT_NATIVE, Code.NO_ELF_FILE, Code.NO_FILE_SELECTED, Code.NO_RULE_APPLIED)
)
_PARTIAL_HINT = "if these inputs are only part of a build, pass --partial"


def diagnose(selection: Selection, found: Found, errors: Sequence[Diagnostic]) -> list[Diagnostic]:
    """All the errors and notices of a run."""
    diagnostics = [*selection.companion_diagnostics, *errors, *found.notices]
    if selection.partial:
        diagnostics += [one for one in selection.diagnostics if one.code not in _PARTIAL_EXCUSES]
        return diagnostics
    diagnostics += selection.diagnostics
    for plan in selection.plans:
        diagnostics += _unmatched_patterns(plan)
    if selection.paths and not any(diagnostic.is_error for diagnostic in diagnostics):
        diagnostics += _nothing_checked(selection, found)
    return [_with_partial_hint(diagnostic) for diagnostic in diagnostics]


def _with_partial_hint(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.code not in _PARTIAL_EXCUSES:
        return diagnostic
    if diagnostic.hint:
        return replace(diagnostic, hint=f"{diagnostic.hint}, or {_PARTIAL_HINT}")
    return replace(diagnostic, hint=_PARTIAL_HINT)


def no_elf_among(paths: Sequence[str]) -> Diagnostic:
    problem = "there is no ELF file among the inputs"
    return Diagnostic(code=Code.NO_ELF_FILE, location=Location(paths[0]), problem=problem)


def _nothing_checked(selection: Selection, found: Found) -> Iterator[Diagnostic]:
    if not selection.plans:
        yield no_elf_among(selection.paths)
    elif all(rule.skipped for rule in found.rules):
        yield Diagnostic(
            code=Code.NO_RULE_APPLIED,
            location=selection.plans[0].bundle.location,
            problem="no rule applied: each was left out by its conditions or by the kinds of file",
        )


def _unmatched_patterns(plan: Plan) -> Iterator[Diagnostic]:
    if not plan.bundle.whole:  # what they name may be in the part that could not be listed
        return
    for active in plan.rules:
        rule = active.rule
        if rule.keys.files is not None and not rule.keys.optional:
            yield from _unmatched_in(plan.bundle, rule, rule.keys.files)


def _unmatched_in(bundle: Bundle, rule: Rule, files: PatternSet) -> Iterator[Diagnostic]:
    """An error if the rule selects nothing; a notice for one pattern of several."""
    what, entries = _candidates(bundle, rule)
    paths = [bundle.item(entry) for entry in entries]
    start = f"rule '{rule.id}': files:"
    if not any(map(rule.selects, paths)):
        beyond = " that 'exclude' leaves" if rule.keys.exclude else ""
        yield Diagnostic(
            code=Code.NO_FILE_SELECTED,
            location=bundle.location,
            problem=f"{start} {some(files.texts)} matches no {what} here{beyond}",
            hint="correct the pattern, or set 'optional: true'",
        )
    elif unused := [pattern.text for pattern in files.unmatched(paths)]:
        problem = f"{start} {some(unused)} matches no {what} here"
        yield Diagnostic(code=Code.UNUSED_PATTERN, location=bundle.location, problem=problem)


def _candidates(bundle: Bundle, rule: Rule) -> tuple[str, list[Entry]]:
    """The kind of file that a rule needs, and the names of those there are."""
    checks = [written.check for written in rule.checks]
    if any(isinstance(check, FileCheck) for check in checks):
        binaries = [binary for binary in bundle.binaries if binary.judged]
    elif any(isinstance(check, BundleCheck) and check.reads_binaries for check in checks):
        binaries = bundle.binaries
    else:
        return "file", [entry for entry in bundle.entries if entry.type != "directory"]
    return "ELF file", [entry for binary in binaries for entry in binary.names]
