"""Reads the release that `--against` names, as far as the rules that compare with it need."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from binaudit.checks.framework.check import ReleaseCheck
from binaudit.elf.facts import Facts
from binaudit.engine.conditions import UNCONDITIONAL
from binaudit.engine.file_checks import FileResult, FileResults, collect
from binaudit.engine.request import Request
from binaudit.engine.selection import Plan, Selection, plan_inputs, search_for
from binaudit.engine.session import Job, Session
from binaudit.errors import InputError
from binaudit.inputs.discovery import tidy_path
from binaudit.inputs.inventory import Inventory, Stamp
from binaudit.inputs.model import Binary, Bundle, add_headers
from binaudit.model.diagnostics import Code, Diagnostic, unreadable
from binaudit.model.location import Location
from binaudit.model.summary import Summary
from binaudit.names.libraries import library_stem
from binaudit.policy.loaded import Policy
from binaudit.releases.interfaces.interface import Interface
from binaudit.releases.snapshots.bundles import Snapshot
from binaudit.releases.snapshots.text import is_snapshot, read_snapshot


@dataclass(kw_only=True)
class LastRelease:
    paths: list[str] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    files: FileResults = field(default_factory=FileResults)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    headers: dict[str, bytes] = field(default_factory=dict)
    unnamed: list[Location] = field(default_factory=list)  # as a snapshot says of its bundles

    def was_named(self, bundle: Bundle) -> bool:
        """Rather than found in a directory."""
        is_unnamed = any(one.holds(bundle.location) for one in self.unnamed)
        return bundle.location.artifact in self.paths and not is_unnamed


class LastReleaseReader:
    """Reads an old file beside its new twin where it can, since two large libraries are common."""

    def __init__(self, policy: Policy, request: Request, session: Session) -> None:
        self._policy = policy
        self._session = session
        self._last = LastRelease(paths=list(dict.fromkeys(map(tidy_path, request.against))))
        rules = [rule for rule in policy.rules if rule.keys.severity != "off"]
        is_compared = any(rule.checks_of(ReleaseCheck) for rule in rules)
        self._is_wanted = bool(self._last.paths) and is_compared
        self._snapshots = list(filter(is_snapshot, self._last.paths))
        built = [path for path in self._last.paths if path not in self._snapshots]
        search = search_for(built, policy, partial=False)
        self._viewpoint = search.viewpoint
        self._parts = session.discover(replace(search, headers=True))
        self._unread: dict[Binary, Plan] = {}  # of the part that is unpacked now
        self._stamps: dict[str, Stamp] = {}
        self._stems: set[str] = set()
        self._errors: list[Diagnostic] = []

    def twins_of(self, part: Selection) -> Job[FileResult]:
        if not self._is_wanted or not part.plans:
            return self._job([])
        self._stems |= _selected_stems(part)
        self._unpack_more()
        twins = [one for one, plan in self._unread.items() if _is_twin(one, plan, self._stems)]
        return self._job(twins)

    def add(self, files: FileResults) -> None:
        self._last.files.add(files)

    def finish(self, selection: Selection) -> LastRelease:
        last = self._last
        if not selection.plans:
            return last
        if not self._is_wanted:
            last.diagnostics += map(_unused, last.paths)
            return last
        inputs = set(map(os.path.realpath, selection.paths))
        last.diagnostics += [_itself(one) for one in last.paths if os.path.realpath(one) in inputs]
        while self._unpack_more():
            self.add(*self._session.read_together([self._job(list(self._unread))]))
        for path in self._snapshots:
            try:
                self._add_snapshot(read_snapshot(path, self._viewpoint, self._policy.ignore))
            except InputError as error:
                self._errors.append(unreadable(Location(path), error))
        errors = self._errors + last.files.errors
        last.diagnostics += map(_of_last_release, errors or _without_library(last))
        return last

    def _add_snapshot(self, snapshot: Snapshot) -> None:
        inputs = Inventory(bundles=snapshot.bundles)
        plans = plan_inputs(inputs, self._policy)
        results = {
            binary: _stored_file(snapshot.interfaces[binary.location], plan)
            for plan in plans
            for binary in plan.bundle.binaries
        }
        self._last.plans += plans
        self._last.unnamed += snapshot.unnamed
        self.add(FileResults(results=results, errors=inputs.diagnostics))

    def _unpack_more(self) -> bool:
        """Only once the last part has been read. False if nothing is left."""
        while not self._unread:
            inputs = next(self._parts, None)
            if inputs is None:
                return False
            plans = plan_inputs(inputs, self._policy)
            self._last.plans += plans
            add_headers(self._last.headers, inputs.headers)
            self._unread = {binary: plan for plan in plans for binary in plan.bundle.binaries}
            self._stamps = inputs.stamps
            self._errors += [one for one in inputs.diagnostics if one.is_error]
        return True

    def _job(self, binaries: list[Binary]) -> Job[FileResult]:
        plans = {binary: self._unread.pop(binary) for binary in binaries}

        def work(binary: Binary, facts: Facts) -> FileResult:
            return _read_file(binary, facts, plans[binary], self._stems)

        return Job(binaries=binaries, work=work, stamps=self._stamps if binaries else {})


def _selected_stems(selection: Selection) -> set[str]:
    """Of the new files that are to be compared."""
    return {
        library_stem(entry.name)
        for plan in selection.plans
        for binary, rules in plan.rules_of.items()
        if any(active.rule.checks_of(ReleaseCheck) for active in rules)
        for entry in binary.names
    }


def _is_twin(binary: Binary, plan: Plan, stems: set[str]) -> bool:
    """A pattern that selects the new file by its version or place need not match the old one."""
    own = (library_stem(entry.name) for entry in binary.names)
    return plan.bundle.form == "files" or not stems.isdisjoint(own)


def _read_file(binary: Binary, facts: Facts, plan: Plan, stems: set[str]) -> FileResult:
    may_be_twin = _is_twin(binary, plan, stems) or library_stem(facts.soname or "") in stems
    result = FileResult(summary=facts.summary)
    for active in plan.rules:
        if not active.rule.checks_of(ReleaseCheck):
            continue
        result.conditions[active.rule.id] = active.conditions_in(facts)
        is_selected = may_be_twin or active in plan.rules_of[binary]
        result.collected[id(active.rule)] = collect(
            active.rule, facts, binary, is_selected=is_selected, kind=ReleaseCheck
        )
    return result


def _stored_file(interface: Interface, plan: Plan) -> FileResult:
    result = FileResult(summary=Summary(kind="library", machine=interface.machine))
    for active in plan.rules:
        checks = active.rule.checks_of(ReleaseCheck)
        if checks and (active.asks_each_file or active.unless):
            raise InputError(
                f"rule '{active.rule.id}' has a condition on each file, which a snapshot cannot "
                "answer; select with 'files' or 'exclude', or give the release itself"
            )
        result.conditions[active.rule.id] = UNCONDITIONAL
        result.collected[id(active.rule)] = {check.key: interface for check in checks}
    return result


def _unused(path: str) -> Diagnostic:
    return Diagnostic(
        code=Code.NOT_COMPARED,
        location=Location(path),
        problem="no rule compares with --against, so it was not read",
        hint="add 'abi' to the policy's 'extends' or with a second -p, or leave out --against",
    )


def _itself(path: str) -> Diagnostic:
    return Diagnostic(
        code=Code.SWITCHED_OFF,
        location=Location(path),
        problem="is both an input and the last release, so it was compared with itself",
        hint="correct --against",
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
