"""Rules that judged nothing in a bundle: by mistake, which is an error, or as the policy says."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from binaudit.checks.framework.check import BundleCheck, FileCheck, Outcome
from binaudit.engine.bundle_checks import BundleResults
from binaudit.engine.conditions import ActiveRule
from binaudit.engine.file_checks import FileResult, FileResults
from binaudit.engine.selection import Plan, Selection
from binaudit.inputs.model import Binary, Bundle, all_names
from binaudit.inputs.nested import archives_with_binaries
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.items import Item
from binaudit.model.units import some
from binaudit.patterns import Pattern, PatternSet
from binaudit.patterns.paths import is_full_name
from binaudit.policy.loaded import Rule

_CURE = "correct the pattern, or set 'optional: true'"


def _candidates(plan: Plan, rule: Rule) -> tuple[str, list[Item]]:
    """What a message calls the files that a rule's checks could look at, and the likely names."""
    bundle = plan.bundle
    if rule.checks_of(FileCheck):
        binaries = [binary for binary in plan.likely[rule] if binary.judged]
    elif any(check.reads_binaries for check in rule.checks_of(BundleCheck)):
        binaries = plan.likely[rule]
    else:
        return "file", [bundle.item(entry) for entry in bundle.entries if entry.type != "directory"]
    return "ELF file", [name for binary in binaries for name in all_names(bundle, binary)]


def _about(rule: Rule, bundle: Bundle, code: Code, problem: str, hint: str = "") -> Diagnostic:
    problem = f"rule '{rule.id}': {problem}"
    return Diagnostic(code=code, location=bundle.location, problem=problem, hint=hint)


def idle_selectors(
    selection: Selection, files: FileResults, bundles: BundleResults
) -> Iterator[Diagnostic]:
    """A rule that names its files must find one, and be able to judge it."""
    bundle_outcomes: dict[tuple[Plan, str], list[Outcome]] = defaultdict(list)
    for task, outcome in bundles.outcomes.items():
        bundle_outcomes[task.plan, task.rule.id].append(outcome)
    unused: dict[tuple[Plan, Rule], list[Pattern]] = {}
    for plan in selection.plans:
        if not plan.bundle.whole:  # what they name may be in the part that could not be listed
            continue
        for active in plan.rules:
            rule = active.rule
            if rule.keys.files is None or rule.keys.optional:
                continue
            kind, names = _candidates(plan, rule)
            if any(map(rule.selects, names)):
                unused[plan, rule] = rule.keys.files.unmatched(names)
            else:
                beyond = " that 'exclude' leaves" if rule.keys.exclude else ""
                problem = f"files: {some(rule.keys.files.texts)} matches no {kind} here{beyond}"
                yield _about(rule, plan.bundle, Code.NO_FILE_SELECTED, problem, _CURE)
            outcomes = bundle_outcomes[plan, rule.id]
            if all(outcome is None for outcome in outcomes):
                yield from _unjudged(plan, active, files.results, bundle_checked=bool(outcomes))
    all_is_there = all(plan.bundle.whole for plan in selection.plans) and not any(
        one.code is Code.NOT_BUILT for one in selection.inputs.diagnostics
    )
    yield from _unused_patterns(unused, all_is_there=all_is_there)


def _unused_patterns(
    unused: Mapping[tuple[Plan, Rule], list[Pattern]], *, all_is_there: bool
) -> Iterator[Diagnostic]:
    """Of several patterns: an error for a full name that no bundle has, or else a notice."""
    used = set()
    for (_, rule), patterns in unused.items():
        texts = {pattern.text for pattern in patterns}
        used |= {(rule.id, one.text) for one in rule.keys.files or () if one.text not in texts}
    for (plan, rule), patterns in unused.items():
        if not patterns:
            continue
        absent = [one for one in patterns if is_full_name(one) and (rule.id, one.text) not in used]
        kind, _ = _candidates(plan, rule)
        if absent and all_is_there:
            problem = f"files: {some(PatternSet(absent).texts)} matches no {kind} of any input"
            yield _about(rule, plan.bundle, Code.NO_FILE_SELECTED, problem, _CURE)
        else:
            problem = f"files: {some(PatternSet(patterns).texts)} matches no {kind} here"
            yield _about(rule, plan.bundle, Code.UNUSED_PATTERN, problem)


def _unjudged(
    plan: Plan, active: ActiveRule, results: Mapping[Binary, FileResult], *, bundle_checked: bool
) -> Iterator[Diagnostic]:
    """As when a debug file has taken the name of the library that the rule is for."""
    rule, bundle = active.rule, plan.bundle
    unfit = []
    others = []
    for binary in plan.likely[rule]:
        if not binary.judged or active not in plan.rules_of[binary]:
            continue
        if binary in results and _is_unfit(results[binary], rule, bundle_checked=bundle_checked):
            unfit.append(binary)
        else:
            others.append(binary)
    if others:
        unfit = _alone_in_matching(unfit, others, rule, bundle)
    if not unfit:
        return
    shown = some([f"{binary.inner} ({results[binary].summary.kind})" for binary in unfit], 3)
    if others:
        problem = f"a pattern in 'files' selects only {shown}, to which no check of it applies"
        yield _about(rule, bundle, Code.SWITCHED_OFF, problem)
    else:
        problem = f"'files' selects only {shown}, to which no check of it applies"
        yield _about(rule, bundle, Code.NO_FILE_SELECTED, problem, _CURE)


def _is_unfit(result: FileResult, rule: Rule, *, bundle_checked: bool) -> bool:
    """False if a condition left the file out, since the policy then says so itself."""
    outcomes = result.outcomes.get(rule.id)
    if outcomes is None or not (outcomes or bundle_checked):
        return False
    return all(outcome is None for outcome in outcomes.values())


def _alone_in_matching(
    unfit: Sequence[Binary], others: Sequence[Binary], rule: Rule, bundle: Bundle
) -> list[Binary]:
    """The unfit files that match a pattern which matches none of the others."""
    if not unfit or rule.keys.files is None:
        return []
    names = [name for binary in others for name in all_names(bundle, binary)]
    idle = PatternSet(rule.keys.files.unmatched(names))
    return [binary for binary in unfit if any(map(idle.matches, all_names(bundle, binary)))]


def switched_off(plan: Plan, results: Mapping[Binary, FileResult]) -> Iterator[Diagnostic]:
    """Says where `exclude` left a rule nothing, and where `unless` stopped a bundle check."""
    bundle = plan.bundle
    for rule in plan.switched_off:
        if rule.is_unasked or not rule.checks_of(BundleCheck):
            continue
        problem = f"it is switched off here by {_entries_of_unless(rule)} in 'unless'"
        yield _about(rule, bundle, Code.SWITCHED_OFF, problem)
    yield from _packages_judged_together(plan)
    for active in plan.rules:
        rule = active.rule
        if rule.keys.exclude:
            yield from _emptied_by_exclude(rule, plan)
        if active.unless and not rule.is_built_in and _has_check_of_whole_bundle(rule):
            yield from _stopped_by_a_file(rule, bundle, results)


def _packages_judged_together(plan: Plan) -> Iterator[Diagnostic]:
    """One stray ELF file in `dist/` lets each wheel there cover for what another lacks."""
    bundle = plan.bundle
    rules = [rule for rule in plan.bundle_rules if not rule.goes_by_format]
    checks = [check for rule in rules for check in rule.checks_of(BundleCheck)]
    asks_what_ships = not all(check.reads_binaries for check in checks)
    if bundle.form != "directory" or not (asks_what_ships or plan.takes_variables):
        return
    packages = archives_with_binaries(bundle)
    if not plan.takes_variables:  # any archive's name may give one a value
        packages &= bundle.packages.keys()
    names = sorted(str(package) for package in packages if len(package.layers) == 1)
    if names:
        yield Diagnostic(
            code=Code.SWITCHED_OFF,
            location=bundle.location,
            problem=f"it has ELF files of its own, so it is one bundle with {some(names, 3)}",
            hint="name each package to have it judged on its own",
        )


def _entries_of_unless(rule: Rule) -> str:
    assert rule.unless
    entries = dict(rule.unless.vars)
    if rule.unless.bundle:
        entries["bundle"] = rule.unless.bundle
    if rule.unless.bundled:
        entries["bundled"] = rule.unless.bundled
    written = [f"{key}: {some(patterns.texts)}" for key, patterns in entries.items()]
    if rule.unless.format:
        written.append(f"format: {some(rule.unless.format)}")
    return " and ".join(written)


def _has_check_of_whole_bundle(rule: Rule) -> bool:
    """One that also judges each file leaves out only the files in which `unless` holds."""
    return any(not isinstance(check, FileCheck) for check in rule.checks_of(BundleCheck))


def _emptied_by_exclude(rule: Rule, plan: Plan) -> Iterator[Diagnostic]:
    kind, names = _candidates(plan, rule)
    files, exclude = rule.keys.files, rule.keys.exclude
    wanted = [name for name in names if files is None or files.matches(name)]
    if not wanted or not all(map(exclude.matches, wanted)):
        return
    unused = exclude.unmatched(wanted)
    patterns = some([pattern.text for pattern in exclude if pattern not in unused])
    problem = f"exclude: {patterns} leaves it no {kind} here"
    yield _about(rule, plan.bundle, Code.SWITCHED_OFF, problem)


def _stopped_by_a_file(
    rule: Rule, bundle: Bundle, results: Mapping[Binary, FileResult]
) -> Iterator[Diagnostic]:
    causes = []
    for binary in bundle.binaries:
        conditions = results[binary].conditions.get(rule.id) if binary in results else None
        if conditions and conditions.unless.value:
            causes.append(str(binary.inner))
    if causes:
        problem = f"its check of the bundle is switched off, as 'unless' holds in {some(causes, 3)}"
        yield _about(rule, bundle, Code.SWITCHED_OFF, problem)
