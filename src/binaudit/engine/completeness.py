"""Whether a run checked all that it should have: a rule that saw nothing has passed nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from binaudit.engine.bundle_checks import BundleResults
from binaudit.engine.file_checks import FileResults
from binaudit.engine.findings import Found
from binaudit.engine.idle_rules import idle_selectors, switched_off
from binaudit.engine.selection import Selection
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location

# These are no errors where the inputs are only part of a build.
_PARTIAL_EXCUSES = frozenset(
    (Code.NOT_NATIVE, Code.NO_ELF_FILE, Code.NO_FILE_SELECTED, Code.NO_RULE_APPLIED)
)
_PARTIAL_HINT = "if these inputs are only part of a build, pass --partial"


def diagnose(
    selection: Selection, files: FileResults, bundles: BundleResults, found: Found
) -> list[Diagnostic]:
    """All the errors and notices of a run."""
    diagnostics = [
        *selection.companions.diagnostics,
        *files.errors,
        *bundles.errors,
        *found.notices,
        *(notice for result in files.results.values() for notice in result.notices),
    ]
    for plan in selection.plans:
        diagnostics += switched_off(plan, files.results)
    reported = {draft.finding.location for draft in found.drafts if draft.check.subject_is_path}
    of_inputs = [
        one
        for one in selection.inputs.diagnostics
        if one.code is not Code.PASSED_OVER or one.location not in reported
    ]
    if selection.partial:
        return diagnostics + [one for one in of_inputs if one.code not in _PARTIAL_EXCUSES]
    diagnostics += of_inputs
    diagnostics += idle_selectors(selection, files, bundles)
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
