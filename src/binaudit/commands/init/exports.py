"""The lists of exports that `init --exports` writes, one for each library."""

import os
import re

from binaudit.commands.init.selectors import Files, lasting_patterns, rule_names
from binaudit.commands.init.targets import from_working_directory
from binaudit.commands.init.writing import Learnt, rule
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.errors import InputError, UsageError, cause
from binaudit.model.units import some
from binaudit.policy.nodes import flow

_MARK = "# Exports, listed by `binaudit init --exports`. One pattern a line.\n"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.]+")
_SPECIAL_CHARACTER = re.compile(r"[^A-Za-z0-9_]")


def learn_exports(
    inspection: Inspection, files: Files, directory: str
) -> tuple[Learnt, dict[str, str]]:
    """The rules, and the text of each file that they name."""
    libraries = [binary for binary, facts in inspection.facts.items() if facts.kind == "library"]
    patterns = lasting_patterns(libraries)
    directory = from_working_directory(directory)
    if directory.startswith((" ", ":")):  # after `file:`, these would be misread
        directory = f"./{directory}"
    rules = []
    lists = {}
    unlisted = []
    has_cxx = False
    for pattern, name in zip(patterns, rule_names(patterns), strict=True):
        selection, selected = files.narrowed(pattern)
        sharing = [inspection.facts[binary] for binary in selected]
        # Which templates and inline functions are emitted depends on the optimiser.
        only_global = any(_exports_cxx(facts) for facts in sharing)
        names = {_names(facts, only_global=only_global) for facts in sharing}
        if len(names) != 1 or any("exports" in facts.gaps for facts in sharing):
            unlisted.append(pattern)
            continue
        path = os.path.join(directory, f"{name}.txt")
        _refuse_to_overwrite(path)
        lists[path] = _MARK + "".join(f"{_line(each)}\n" for each in names.pop())
        rules.append(_rule(name, selection, path, only_global=only_global))
        has_cxx |= only_global

    left_open = ["The versions of exports, and the exports of programs and static libraries."]
    if has_cxx:
        left_open.append("The weak exports of C++ libraries, which come and go with inlining.")
    if unlisted:
        left_open.append(
            f"Exports that are partly unknown, or differ between copies: {some(unlisted)}"
        )
    return Learnt(rules=rules, left_open=left_open), lists


def _rule(name: str, selection: dict[str, object], path: str, *, only_global: bool) -> str:
    options = {"exactly": "file:" + path.replace("$(", "$$(")}
    if only_global:
        options["binding"] = "global"
    lines = [
        f"    {key}: {flow(value)}" for key, value in {**selection, "exports": options}.items()
    ]
    why = "A lost export breaks programs, and a new one must be kept"
    return rule(f"exports-{name}", why, lines)


def _refuse_to_overwrite(path: str) -> None:
    if os.path.lexists(path) and not _is_list(path):
        raise UsageError(
            f"--exports: refusing to write over {path}, which is not a list that init wrote; "
            "move it, or name another directory"
        )


def _is_list(path: str) -> bool:
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    mark = _MARK.rstrip().encode()
    try:
        with open(path, "rb") as stream:
            return stream.read(len(mark)) == mark
    except OSError as error:
        raise InputError(f"{path}: {cause(error)}") from None


def _exports_cxx(facts: FileFacts) -> bool:
    return any(name.startswith("_Z") for name in facts.subjects["exports"])


def _names(facts: FileFacts, *, only_global: bool) -> tuple[str, ...]:
    names = facts.subjects["exports"]
    if only_global:
        return tuple(name for name in names if name not in facts.weak_exports)
    return names


def _line(name: str) -> str:
    """A pattern for this name alone. Even after `lit:`, a list gives `#`, `@` and `$(` meanings."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    escaped = _SPECIAL_CHARACTER.sub(lambda match: _escape(match[0]), name)
    return rf"re:\A{escaped}\Z"


def _escape(character: str) -> str:
    code = ord(character)
    return rf"\x{code:02x}" if code <= 0xFF else rf"\U{code:08x}"
