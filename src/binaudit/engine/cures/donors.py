"""The libraries that `--from` offers, and which of them may be copied."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from binaudit.checks.framework.check import Check, Violation
from binaudit.checks.resolves import Resolves
from binaudit.checks.resolves.symbols import read_linkage
from binaudit.elf.facts import Facts
from binaudit.engine.cures.repair import Repair
from binaudit.engine.cures.search_path import FORBIDDING, judges_search_path
from binaudit.engine.file_checks import check_file
from binaudit.errors import InputError, cause
from binaudit.inputs.model import Binary
from binaudit.inputs.sources import Source
from binaudit.loader.binding import Linkage
from binaudit.loader.machine import is_runtime
from binaudit.loader.providers import is_part_of_glibc
from binaudit.model.summary import Summary
from binaudit.names.shell import Command
from binaudit.patterns import NO_PATTERNS, tidy_search_entry
from binaudit.policy.load import load


def is_set_apart(path: str) -> bool:
    """A stub, or a build for newer processors only."""
    return not {"stubs", "glibc-hwcaps"}.isdisjoint(path.split("/"))


def fits(library: Summary, needer: Summary) -> bool:
    has_one_machine = (library.machine, library.bits) == (needer.machine, needer.bits)
    has_one_libc = len({library.libc, needer.libc} - {None}) < 2
    return library.kind == "library" and has_one_machine and has_one_libc


def _source(file: str) -> Source:
    if not os.path.isfile(file):
        raise InputError("it is no regular file")
    return Source(file=file, stored_size=os.path.getsize(file))


def _linkage(source: Source) -> Linkage:
    with source.open() as content, closing(Facts(content)) as facts:
        return read_linkage(facts, excepted=NO_PATTERNS)


class Donors:
    def __init__(self, repair: Repair, places: Sequence[str]) -> None:
        self._repair = repair
        self._places = places
        self._refused: set[tuple[str, str]] = set()

    @cached_property
    def _files(self) -> list[str]:
        """In the order of the options, and within each the shallowest first."""
        found = []
        for place in self._places:
            paths = [os.path.join(top, name) for top, _, names in os.walk(place) for name in names]
            found += sorted(paths, key=lambda path: (path.count("/"), path))
        return found

    @cached_property
    def _gpu_checks(self) -> list[Check]:
        """These built-ins know the drivers' libraries."""
        return [
            written.check for rule in load(["cuda", "rocm"], {}).rules for written in rule.checks
        ]

    def copy(self, name: str, needers: Sequence[Binary], check: Resolves) -> list[Command]:
        """For the first of `needers`."""
        key = name, self._repair.results[needers[0]].summary.machine
        if not self._places or key in self._refused:
            return []
        try:
            binary = self._choose(name, needers, check)
        except InputError as why:
            self._refused.add(key)
            self._repair.remarks[f"{name} is not copied: {why}"] = None
            return []
        commands = self._repair.copy(binary)
        for _, judge, violation in self._violations(binary):
            self._repair.edit(binary, judge, violation.subject)
        return commands

    def _choose(self, name: str, needers: Sequence[Binary], check: Resolves) -> Binary:
        repair, needer = self._repair, needers[0]
        if check.runtime == "host" and (is_runtime(name) or is_part_of_glibc(name)):
            raise InputError("the bundle takes the C runtime from the machine")
        path = self._place_for(name, needer)
        if not repair.is_free(path):
            raise InputError(f"{path} is in the way")
        why = "no --from directory has it"
        for file in self._candidates(name, needers):
            if is_set_apart(file) or is_set_apart(os.path.realpath(file)):
                why = f"{file} is a stub, or only for some processors"
                continue
            try:
                binary = self._read(file, path)
            except (InputError, OSError) as error:
                why = f"{file}: {cause(error)}"
                continue
            summary = repair.results[binary].summary
            has_name = name in (os.path.basename(file), summary.soname)
            if has_name and fits(summary, repair.results[needer].summary):
                self._refuse_if_forbidden(binary)
                return binary
        raise InputError(why)

    def _candidates(self, name: str, needers: Sequence[Binary]) -> list[str]:
        """Those that define most of what is asked come first. `libz.so.1.3` may have no link."""
        files = [file for file in self._files if f"/{name}." in f"/{os.path.basename(file)}."]
        imports = {one for needer in set(needers) for one in _linkage(needer.source).imports}
        wanted = [symbol for symbol in imports if symbol.library in ("", name)]

        def defined(file: str) -> int:
            try:
                linkage = _linkage(_source(file))
            except (InputError, OSError):
                return 0
            return sum(linkage.defines(symbol, is_musl=False) for symbol in wanted)

        return sorted(files, key=defined, reverse=True)

    def _place_for(self, name: str, needer: Binary) -> str:
        """Where a link shows that it was, else where the file looks for it, else beside that."""
        repair = self._repair
        for entry in repair.bundle.entries:
            if entry.dangling and entry.name == name and not entry.location.members:
                return repair.real_path(entry.location.artifact) or entry.location.artifact
        home = os.path.dirname(repair.path_of(needer) or "")
        entries = [] if needer in repair.copies else repair.search_path(needer).entries
        ways = [tidy_search_entry(entry).partition("/") for entry in entries]
        steps = [rest for start, _, rest in ways if start == "$ORIGIN" and "$" not in rest]
        if os.path.basename(home) in ("bin", "sbin"):
            steps = [*filter(None, steps), "../lib"]
        places = (repair.real_path(os.path.join(home, step)) for step in steps)
        return os.path.join(next(filter(None, places), home), name)

    def _read(self, file: str, path: str) -> Binary:
        """Judges the file as if it lay at `path`."""
        repair = self._repair
        binary = Binary(source=_source(file), names=[repair.new_entry(path)])
        item = repair.bundle.item(binary.names[0])
        rules = [active for active in repair.plan.rules if active.rule.selects(item)]
        plan = replace(repair.plan, rules_of={binary: rules})
        with binary.source.open() as content, closing(Facts(content)) as facts:
            repair.results[binary] = check_file(binary, facts, plan, [])
        return binary

    def _refuse_if_forbidden(self, binary: Binary) -> None:
        entry = binary.names[0]
        if any(self._repair.forbids(check, entry) for check in self._gpu_checks):
            raise InputError("it belongs to a GPU driver")
        rules = [self._repair.rule_against(entry)]
        for rule, check, violation in self._violations(binary):
            if violation.operator in FORBIDDING and not judges_search_path(check):
                rules.append(rule)
        if denier := next(filter(None, rules), None):
            raise InputError(f"rule '{denier}' denies it")

    def _violations(self, binary: Binary) -> Iterator[tuple[str, Check, Violation]]:
        outcomes = self._repair.results[binary].outcomes
        for rule in (active.rule for active in self._repair.plan.rules):
            for written in rule.checks:
                for said in outcomes.get(rule.id, {}).get(written.check.key) or ():
                    if isinstance(said, Violation) and said.status == "fail":
                        yield rule.id, written.check, said
