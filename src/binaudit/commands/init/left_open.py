"""What a first policy does not pin, so that its reader does not rely on it."""

from collections.abc import Iterator

from binaudit.commands.init.learnt import Exports, LearntRules, Sonames
from binaudit.model.units import plural, some


def left_open(rules: LearntRules) -> Iterator[str]:
    yield "Versions and hashes in the names of this build's own files, and which files it has."
    if rules.machines.files_unplaced:
        count = plural(rules.machines.files_unplaced, "file")
        yield f"Which of the machines is right for {count}: no lasting path tells them apart."
    yield from _sonames(rules.sonames)
    yield from _exports(rules.exports)
    yield "Library names that are computed at run time and passed to dlopen."
    yield "Hardening that can no longer be seen in a file: that is reported, and does not block."
    if rules.hardening.scattered:
        counts = [
            f"{feature.name} ({feature.files_having} of {feature.files_judged} files)"
            for feature in rules.hardening.scattered
        ]
        yield f"Too scattered to pin: {', '.join(counts)}. See `binaudit inspect -q`."
    yield "Types and the sizes of data: see `binaudit explain compatible`."


def _sonames(sonames: Sonames) -> Iterator[str]:
    if sonames.pooled:
        yield "Which library has which SONAME, and whether it has one: there are too many."
    elif sonames.pins:
        yield "The version in a SONAME, where the file's name has one too."


def _exports(exports: Exports | None) -> Iterator[str]:
    if exports is None:
        yield "Exports: `binaudit init --exports DIR` lists them."
        return
    yield "The versions of exports, and the exports of programs and static libraries."
    if any(each.only_global for each in exports.lists):
        yield "The weak exports of C++ libraries, which come and go with inlining."
    if exports.unlisted:
        yield f"Exports that are partly unknown, or differ between copies: {some(exports.unlisted)}"
