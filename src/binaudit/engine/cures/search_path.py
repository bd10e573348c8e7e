"""The search path that one file is to have."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from binaudit.checks.framework.check import Check, Violation
from binaudit.checks.framework.file_list import FileList
from binaudit.checks.lists.checks import FileListCheck
from binaudit.checks.lists.linkage import RPATH, RUNPATH, SEARCH_PATH
from binaudit.model.items import listing_of
from binaudit.model.summary import Summary
from binaudit.names.shell import Command
from binaudit.patterns import tidy_search_entry

FORBIDDING = ("deny", "allow")  # the operators that object to an item which is there


def from_origin(directory: str, origin: str) -> str:
    return f"$ORIGIN/{posixpath.relpath(directory, origin)}".removesuffix("/.")


def judges_search_path(check: Check) -> bool:
    return isinstance(check, FileListCheck) and check.judges_search_path


class SearchPath:
    def __init__(self, summary: Summary, rules: Sequence[Sequence[Check]]) -> None:
        """`rules` has the checks of each rule that applies to the file."""
        self._summary = summary
        lists = [{c.file_list.name: c for c in r if isinstance(c, FileListCheck)} for r in rules]
        has_only_rpath = summary.rpath is not None and summary.runpath is None
        self._old_tag = RPATH if has_only_rpath else RUNPATH
        self._tag = next(filter(None, map(_demanded_tag, lists)), self._old_tag)
        names = (SEARCH_PATH.name, self._tag.name)
        self._checks = [rule[name] for rule in lists for name in names if name in rule]
        text = summary.rpath if has_only_rpath else summary.runpath
        # patchelf would take a first entry that begins with `@` for a file to read.
        self._old = [one for one in text.split(":") if not one.startswith("@")] if text else []
        self.dropped: set[str] = set()
        self._added: list[str] = []

    @property
    def entries(self) -> list[str]:
        kept = [entry for entry in self._old if tidy_search_entry(entry) not in self.dropped]
        if not self._added:
            return kept
        # What the bundle ships comes before a stale copy on the machine.
        return sorted(kept + self._added, key=lambda entry: not entry.startswith("$"))

    def clean(self, subject: str) -> None:
        """Drops what the policy objects to and adds what it names. A waived entry stays."""
        for fault in self._faults(self.entries):
            if fault.operator in FORBIDDING:
                if fault.subject == subject or self._tag is not self._old_tag:
                    self.dropped.add(fault.subject)
            elif fault.operator == "require" and not set(fault.subject) & set("*?[{"):
                self.add(fault.subject)

    def add(self, entry: str, *, in_place_of: str = "") -> bool:
        if ":" in entry or entry.startswith("@") or entry in map(tidy_search_entry, self.entries):
            return False
        if any(fault.operator in FORBIDDING for fault in self._faults([entry])):
            return False
        if in_place_of:
            self._old.insert([*map(tidy_search_entry, self._old)].index(in_place_of), entry)
        else:
            self._added.append(entry)
        return True

    def cures(self, subject: str, operator: str) -> bool:
        left = self._faults(self.entries)
        return not any((fault.subject, fault.operator) == (subject, operator) for fault in left)

    def _faults(self, entries: Sequence[str]) -> list[Violation]:
        listing = listing_of(map(tidy_search_entry, entries))
        return [fault for check in self._checks for fault in check.judge(listing)]

    def summary(self) -> Summary:
        text = ":".join(self.entries) or None
        if self._tag is RPATH:
            return replace(self._summary, rpath=text, runpath=None)
        return replace(self._summary, rpath=None, runpath=text)

    def commands(self, file: str) -> list[Command]:
        if self.summary() == self._summary:
            return []
        remove = ("patchelf", "--remove-rpath", file)
        if not self.entries:
            return [remove]
        force = ("--force-rpath",) if self._tag is RPATH else ()
        write = ("patchelf", *force, "--set-rpath", ":".join(self.entries), file)
        has_both_tags = None not in (self._summary.rpath, self._summary.runpath)
        return [remove, write] if has_both_tags else [write]


def _demanded_tag(rule: dict[str, FileListCheck]) -> FileList | None:
    rpath, runpath = rule.get(RPATH.name), rule.get(RUNPATH.name)
    if rpath is None:
        return RUNPATH if runpath else None
    if rpath.wants_none:
        return RUNPATH
    if runpath is None:
        return None if SEARCH_PATH.name in rule else RPATH
    return RPATH if runpath.wants_none else None
