"""The lists of exports that `init --exports` writes, one for each library."""

import os
import re
from collections.abc import Sequence

from binaudit.commands.init.learnt import ExportList, Exports
from binaudit.commands.init.selectors import Files, lasting_patterns, rule_names
from binaudit.commands.init.targets import from_working_directory
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.errors import InputError, UsageError, cause

_MARK = "# Exports, listed by `binaudit init --exports`. One pattern a line.\n"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.]+")
_SPECIAL_CHARACTER = re.compile(r"[^A-Za-z0-9_]")


def learn_exports(inspection: Inspection, files: Files, directory: str) -> Exports:
    libraries = [binary for binary, facts in inspection.facts.items() if facts.kind == "library"]
    patterns = lasting_patterns(libraries)
    directory = from_working_directory(directory)
    if directory.startswith((" ", ":")):  # after `file:`, these would be misread
        directory = f"./{directory}"
    lists = []
    unlisted = []
    for pattern, name in zip(patterns, rule_names(patterns), strict=True):
        selection, selected = files.narrowed(pattern)
        sharing = [inspection.facts[binary] for binary in selected]
        # Which templates and inline functions are emitted depends on the optimiser.
        only_global = any(_exports_cxx(facts) for facts in sharing)
        names = {_names(facts, only_global=only_global) for facts in sharing}
        if len(names) != 1 or any("exports" in facts.gaps for facts in sharing):
            unlisted.append(pattern)
            continue
        lists.append(
            ExportList(
                name=name,
                selection=selection,
                path=os.path.join(directory, f"{name}.txt"),
                text=_MARK + "".join(f"{_line(each)}\n" for each in names.pop()),
                only_global=only_global,
            )
        )
    return Exports(lists=lists, unlisted=unlisted)


def refuse_to_overwrite(lists: Sequence[ExportList]) -> None:
    for path in (each.path for each in lists):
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
