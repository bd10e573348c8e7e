"""What `check` does differently as a pre-commit hook."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # this file is imported before anything slow
    from binaudit.model.results import Report

_ENTRY = ["check", "--partial"]  # as in .pre-commit-hooks.yaml
_POLICY_OPTIONS = ("-p", "--policy")
_POLICY_SUFFIXES = (".yaml", ".yml")


def with_file_names_marked(arguments: Sequence[str]) -> list[str]:
    """Writes a committed `-q` as `./-q`: pre-commit puts no `--` between `args` and the files."""
    if not os.environ.get("PRE_COMMIT") or list(arguments[: len(_ENTRY)]) != _ENTRY:
        return list(arguments)
    rest = arguments[len(_ENTRY) :]
    start = _start_of_file_names(rest)
    marked = [*_ENTRY, *rest[:start]]
    for position, name in enumerate(rest[start:], start):
        if name == "-" or not name.startswith("-"):
            marked.append(name)
            continue
        marked.append(f"./{name}")
        if _names_a_policy(rest[position : position + 2]):
            marked.append(name)  # a file called `-p` must not take the policy away
    return marked


def _start_of_file_names(arguments: Sequence[str]) -> int:
    """They come last, each exists, and none comes twice."""
    seen = set()
    for position in reversed(range(len(arguments))):
        name = arguments[position]
        if name in seen or not os.path.lexists(name):
            return position + 1
        seen.add(name)
    return 0


def _names_a_policy(pair: Sequence[str]) -> bool:
    return pair[0] in _POLICY_OPTIONS and pair[-1].endswith(_POLICY_SUFFIXES)


def excuse_foreign_build(report: "Report") -> "Report":
    """For `--allow-missing`. What macOS or Windows builds is not ELF, so it counts as no build."""
    from binaudit.model.diagnostics import Code, notices_among

    if sys.platform == "linux":
        return report
    errors = []
    notices = list(report.notices)
    for error in report.errors:
        if error.code in (Code.NO_ELF_FILE, Code.NOT_NATIVE):
            notices.append(replace(error, code=Code.NOT_BUILT, hint=""))
        else:
            errors.append(error)
    return replace(report, errors=tuple(errors), notices=notices_among(notices))
