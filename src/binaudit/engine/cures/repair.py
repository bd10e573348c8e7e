"""One bundle as it will be once the script has run, and the commands that make it so."""

import os
import stat
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from binaudit.checks.contents import Contents
from binaudit.checks.framework.check import BundleView, Check, Violation
from binaudit.checks.framework.list_check import BundleListCheck
from binaudit.checks.hardening import Hardening
from binaudit.checks.installed_name import InstalledName
from binaudit.elf.guard.headers import read_headers
from binaudit.engine.bundle_checks import BundleTask
from binaudit.engine.cures.search_path import (
    FORBIDDING,
    SearchPath,
    from_origin,
    judges_search_path,
)
from binaudit.engine.file_checks import FileResult
from binaudit.engine.selection import Plan
from binaudit.inputs.model import Binary, BundlePath
from binaudit.model.findings import CLEAR_EXECSTACK, Finding
from binaudit.model.location import InnerPath, Location
from binaudit.model.results import Script
from binaudit.model.summary import LOADED_KINDS
from binaudit.names.paths import path_below
from binaudit.names.shell import Command, in_one

_LINKS_IN_A_ROW = 8
_PADDING = 1 << 16  # so many zeros may fill the last page


class Fault(NamedTuple):
    finding: Finding
    check: Check
    is_accepted: bool  # by a waiver or the baseline


def may_be_cured(finding: Finding, check: Check) -> bool:
    if finding.status != "fail" or finding.location.members:
        return False
    if isinstance(check, Contents):
        return finding.operator in FORBIDDING
    if isinstance(check, InstalledName):
        return check.links
    if check.follows_the_loader:
        return finding.operator == "library"
    return judges_search_path(check) or _is_about_stack(check, finding.subject)


@cache  # in a worker, for one bundle
def _has_appended_data(binary: Binary) -> bool:
    with binary.source.open() as content:
        end = read_headers(content).end
        return content.size - end > _PADDING or any(content.peek(end, _PADDING))


def _is_about_stack(check: Check, subject: str) -> bool:
    return isinstance(check, Hardening) and subject == "nx"


class Repair:
    def __init__(
        self,
        plan: Plan,
        tasks: Sequence[BundleTask],
        results: Mapping[Binary, FileResult],
        faults: Sequence[Fault],
    ) -> None:
        self.plan, self.bundle, self.tasks = plan, plan.bundle, tasks
        self.results = dict(results)
        self._entries = {entry.location: entry for entry in self.bundle.entries}
        own = [fault for fault in faults if fault.finding.location in self._entries]
        self.faults = [fault for fault in own if not fault.is_accepted]
        self.accepted = {(one.location, one.subject) for one, _, accepted in own if accepted}
        self.search_paths: dict[Binary, SearchPath] = {}
        self.made: dict[str, list[Command]] = defaultdict(list)  # by path: makes it, or its mode
        self.supplied: dict[str, list[Command]] = defaultdict(list)  # the same, by needed name
        self.lacking: set[tuple[Binary, str]] = set()  # the needs that nothing will meet
        self.remarks: dict[str, None] = {}
        self.copies: list[Binary] = []
        self._stacks: list[Binary] = []
        for finding, check, _ in self.faults:
            entry = self._entries[finding.location]
            path = self.real_path(finding.file)
            if path and isinstance(check, Contents) and check.executable is False:
                self.made[path] = [("chmod", "+x", _operand(path))]
            elif entry.lost_link and isinstance(check, Contents):
                self._restore_link(entry)
            elif entry.binary and isinstance(check, InstalledName):
                self.link(entry, finding.subject)
            elif entry.binary:
                self.edit(entry.binary, check, finding.subject)

    def real_path(self, path: str) -> str | None:
        """With links followed. None outside the bundle, where the script writes nothing."""
        inner = path_below(os.path.realpath(path), os.path.realpath(self.bundle.name))
        if inner is None:
            return None
        return inner if self.bundle.name == "." and inner else os.path.join(self.bundle.name, inner)

    def path_of(self, binary: Binary) -> str | None:
        if binary.location.members or not binary.judged:
            return None
        path = binary.location.artifact
        return path if binary in self.copies else self.real_path(path)

    def search_path(self, binary: Binary) -> SearchPath:
        result = self.results[binary]
        rules = [active.rule for active in self.plan.rules if active.rule.id in result.outcomes]
        checks = [[written.check for written in rule.checks] for rule in rules]
        return self.search_paths.get(binary) or SearchPath(result.summary, checks)

    def edit(self, binary: Binary, check: Check, subject: str) -> None:
        """Cures a fault of the file itself, if it is of a kind that can be."""
        if _is_about_stack(check, subject) and self._may_patch(binary):
            self._stacks.append(binary)
        elif judges_search_path(check) and self._may_patch(binary):
            search_path = self.search_paths[binary] = self.search_path(binary)
            earlier = set(search_path.dropped)
            search_path.clean(subject)
            for entry in sorted(search_path.dropped - earlier):
                for way in self._ways_to(entry, binary):
                    self.point(binary, way, in_place_of=entry)

    def point(self, binary: Binary, way: str, *, in_place_of: str = "") -> bool:
        """Gives the file one more $ORIGIN entry."""
        if way.count("$") > 1 or not self._may_patch(binary):
            return False
        search_path = self.search_path(binary)
        if is_added := search_path.add(way, in_place_of=in_place_of):
            self.search_paths[binary] = search_path
        return is_added

    def _ways_to(self, entry: str, binary: Binary) -> list[str]:
        """For an absolute entry that leads into the bundle, as it lies or as a DESTDIR."""
        inside = filter(None, map(self.real_path, (entry, self.bundle.name + entry)))
        directory = next(filter(os.path.isdir, inside), None)
        if not entry.startswith("/") or directory is None:
            return []
        files = [place.location.artifact for place in binary.places]
        homes = [os.path.dirname(self.real_path(file) or file) or "." for file in files]
        return [from_origin(directory, home) for home in homes]

    def _may_patch(self, binary: Binary) -> bool:
        path = self.path_of(binary)
        if not path or self.results[binary].summary.kind not in LOADED_KINDS:
            return False
        if _has_appended_data(binary):
            why = "data follows its ELF contents, which patchelf would break; link it again"
            self.remarks[f"{path} is not patched: {why}"] = None
            return False
        return True

    def _restore_link(self, text: BundlePath) -> None:
        """The neighbour that it names may have become text too."""
        directory, target = os.path.dirname(text.location.artifact), text
        for _ in range(_LINKS_IN_A_ROW):
            if target.lost_link:
                neighbour = Location(os.path.join(directory, target.lost_link))
                target = self._entries.get(neighbour, text)
        if text.type == "file":
            self.supplied[text.name] += self.link(target, text.name)

    def link(self, library: BundlePath, name: str) -> list[Command]:
        """Gives a library its SONAME, in its own directory."""
        directory = os.path.dirname(library.location.artifact)
        path = os.path.join(directory, name)
        rivals = [one for one, result in self.results.items() if result.summary.soname == name]
        is_alone = [os.path.dirname(one.location.artifact) for one in rivals].count(directory) < 2
        old = self._entries.get(Location(path))
        was_a_link = old and old.lost_link and self.real_path(directory)
        if "/" in name or library.binary is None:
            return []
        if not was_a_link and not (is_alone and self.is_free(path)):
            return []
        link = self.new_entry(path, library.binary)
        link.type, link.link_target = "link", library.name
        if self.rule_against(link):
            return []
        self.add(link, [("ln", "-sf", _operand(library.name), _operand(path))])
        library.binary.add_name(link)
        return self.made[path]

    def is_free(self, path: str) -> bool:
        """Only a link that leads nowhere, or out of the bundle, is ever replaced."""
        if path in self.made or os.path.isdir(path) or not self.real_path(os.path.dirname(path)):
            return False
        return not os.path.exists(path) or (os.path.islink(path) and not self.real_path(path))

    def new_entry(self, path: str, binary: Binary | None = None) -> BundlePath:
        inner = InnerPath((os.path.relpath(path, self.bundle.name),))
        return BundlePath(location=Location(path), inner=inner, binary=binary)

    def add(self, entry: BundlePath, commands: list[Command]) -> None:
        self.bundle.entries.append(entry)
        self.made[entry.location.artifact] = commands

    def copy(self, binary: Binary) -> list[Command]:
        path = binary.location.artifact
        directory = os.path.dirname(path) or "."
        commands: list[Command] = [("cp", "-f", _operand(str(binary.source.file)), _operand(path))]
        if os.path.islink(path):
            commands.insert(0, ("rm", "-f", _operand(path)))
        if not os.path.isdir(directory):
            commands.insert(0, ("mkdir", "-p", _operand(directory)))
        self.copies.append(binary)
        self.bundle.binaries.append(binary)
        self.add(binary.names[0], commands)
        return commands

    def rule_against(self, entry: BundlePath) -> str | None:
        """The rule that forbids the bundle to hold this."""
        for task in self.tasks:
            if task.rule.selects(self.bundle.item(entry)) and self.forbids(task.check, entry):
                return task.rule.id
        return None

    def forbids(self, check: Check, entry: BundlePath) -> bool:
        if not isinstance(check, BundleListCheck) or entry.binary is None:
            return False
        view = BundleView(
            bundle=self.bundle,
            companions=(),
            summaries={entry.binary: self.results[entry.binary].summary},
            collected={},
            entries=[entry],
            selected=[entry.binary],
            partial=True,
        )
        said = check.check_bundle(view) or ()
        return any(isinstance(one, Violation) and one.operator in FORBIDDING for one in said)

    def _edits(self, binary: Binary, *, path: bool = True, stack: bool = True) -> list[Command]:
        file = _operand(self.path_of(binary) or "")
        commands = self.search_paths[binary].commands(file) if binary in self.search_paths else []
        commands = commands if path else []
        if stack and binary in self._stacks:
            commands.append((*CLEAR_EXECSTACK, file))
        if commands and not os.stat(binary.source.file).st_mode & stat.S_IWUSR:
            return [("chmod", "u+w", file), *commands, ("chmod", "u-w", file)]
        return commands

    def script(self) -> Script:
        commands = list(dict.fromkeys(one for group in self.made.values() for one in group))
        for binary in dict.fromkeys([*self.search_paths, *self._stacks]):
            commands += self._edits(binary)
        return Script(commands=tuple(commands), remarks=tuple(self.remarks))

    def fixes(self) -> dict[str, Command]:
        """By the fingerprint of the finding."""
        cures = {one.fingerprint: self._cure(one, check) for one, check, _ in self.faults}
        return {fingerprint: in_one(cure) for fingerprint, cure in cures.items() if cure}

    def _cure(self, finding: Finding, check: Check) -> list[Command]:
        entry, name = self._entries[finding.location], finding.subject
        if isinstance(check, Contents):
            is_about_link = not {"dangling-link", "false-library"}.isdisjoint(check.type or ())
            if check.executable is not False and not is_about_link:
                return []
            return self.made.get(finding.file) or self.made.get(
                self.real_path(finding.file) or "", []
            )
        if isinstance(check, InstalledName):
            return self.made.get(os.path.join(os.path.dirname(finding.file), name), [])
        binary = entry.binary
        if binary is None or (binary, name) in self.lacking:
            return []
        if check.follows_the_loader:
            return self.supplied[name] + self._edits(binary, stack=False)
        if _is_about_stack(check, name):
            return self._edits(binary, path=False)
        is_cured = self.search_path(binary).cures(name, finding.operator)
        return self._edits(binary, stack=False) if is_cured else []


def _operand(path: str) -> str:
    """patchelf knows no `--`."""
    return f"./{path}" if path.startswith(("-", "@")) else path
