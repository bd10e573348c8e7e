"""Reads the release that `--against` names, as far as the rules that compare with it need."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from binaudit.checks.framework.check import ReleaseCheck
from binaudit.elf.facts import Facts
from binaudit.engine.file_checks import FileResult, FileResults, collect
from binaudit.engine.request import Request
from binaudit.engine.selection import Plan, Selection, plan_inputs, search_for
from binaudit.engine.session import Session
from binaudit.inputs.discovery import tidy_path
from binaudit.inputs.model import Binary
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location
from binaudit.names.libraries import library_stem
from binaudit.policy.loaded import Policy, Rule


@dataclass(kw_only=True)
class LastRelease:
    paths: list[str] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    files: FileResults = field(default_factory=FileResults)
    diagnostics: list[Diagnostic] = field(default_factory=list)


def compares_releases(rule: Rule) -> bool:
    return any(isinstance(written.check, ReleaseCheck) for written in rule.checks)


def read_last_release(
    policy: Policy, request: Request, selection: Selection, session: Session
) -> LastRelease:
    last = LastRelease(paths=list(dict.fromkeys(map(tidy_path, request.against))))
    if not last.paths or not selection.plans:
        return last
    rules = [rule for rule in policy.rules if rule.keys.severity != "off"]
    if not any(map(compares_releases, rules)):
        last.diagnostics += map(_unused, last.paths)
        return last

    stems = _selected_stems(selection)
    errors = []
    for inputs in session.discover(search_for(last.paths, policy, partial=False)):
        plans = plan_inputs(inputs, policy)
        last.plans += plans
        plan_of = {binary: plan for plan in plans for binary in plan.bundle.binaries}

        def work(binary: Binary, facts: Facts, plan_of: dict[Binary, Plan] = plan_of) -> FileResult:
            return _read_file(binary, facts, plan_of[binary], stems)

        last.files.add(session.read(list(plan_of), work, inputs.stamps))
        errors += [one for one in inputs.diagnostics if one.is_error]
    errors += last.files.errors
    last.diagnostics += map(_of_last_release, errors or _without_library(last))
    return last


def _selected_stems(selection: Selection) -> set[str]:
    """Of the new files that are to be compared."""
    return {
        library_stem(entry.name)
        for plan in selection.plans
        for binary, rules in plan.rules_of.items()
        if any(compares_releases(active.rule) for active in rules)
        for entry in binary.names
    }


def _read_file(binary: Binary, facts: Facts, plan: Plan, stems: set[str]) -> FileResult:
    # A pattern that selects the new file by its version or place need not match the old one.
    names = [facts.soname or "", *(entry.name for entry in binary.names)]
    may_be_twin = plan.bundle.form == "files" or not stems.isdisjoint(map(library_stem, names))
    result = FileResult(summary=facts.summary)
    for active in plan.rules:
        if not compares_releases(active.rule):
            continue
        result.conditions[active.rule.id] = active.conditions_in(facts)
        is_selected = may_be_twin or active in plan.rules_of[binary]
        result.collected[id(active.rule)] = collect(
            active.rule, facts, binary, is_selected=is_selected, kind=ReleaseCheck
        )
    return result


def _unused(path: str) -> Diagnostic:
    return Diagnostic(
        code=Code.SWITCHED_OFF,
        location=Location(path),
        problem="no rule compares with --against, so it was not read",
        hint="add '-p abi@1', or a rule with 'compatible'",
    )


def _without_library(last: LastRelease) -> Iterator[Diagnostic]:
    results = last.files.results
    if not any(result.summary.kind == "library" for result in results.values()):
        for path in last.paths:
            problem = "there is no shared library to compare with"
            yield Diagnostic(code=Code.NO_ELF_FILE, location=Location(path), problem=problem)


def _of_last_release(error: Diagnostic) -> Diagnostic:
    """`--partial` excuses none of these."""
    return replace(error, code=Code.UNREADABLE, problem=f"--against: {error.problem}")
