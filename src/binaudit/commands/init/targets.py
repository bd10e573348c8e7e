"""The `targets` of a first policy, which is taken to be saved in the working directory."""

import glob
import os
import re
from collections.abc import Sequence

from binaudit.commands.init.writing import listed
from binaudit.commands.inspection import Inspection
from binaudit.inputs.discovery import tidy_path
from binaudit.releases.artifacts import parse_artifact, unversioned_library

_VERSION_SEPARATORS = "-_."


def learn_targets(paths: Sequence[str], inspection: Inspection) -> str:
    """Globs for these paths that the next release's files will match too."""
    loose = {file.location.artifact for file in inspection.files if not file.location.members}
    targets = []
    for path in map(tidy_path, paths):
        directory, name = os.path.split(from_working_directory(path))
        if os.path.isdir(path):
            pattern = _literal(name)
        elif path in loose:
            pattern = _with_version_open(name, unversioned_library(name))
        else:
            pattern = _archive_pattern(name)
        targets.append(os.path.join(_literal(directory), pattern))
    lines = ["# What `binaudit check` and the build hook look at, from this file's directory."]
    if any(target.startswith("/") for target in targets):
        lines.append("# REVIEW: other machines may not have an absolute path.")
    return "\n".join([*lines, listed("targets", dict.fromkeys(targets), indent=0)]) + "\n"


def from_working_directory(path: str) -> str:
    """An absolute path stays one if it leads elsewhere. Links below the project stay as named."""
    if not os.path.isabs(path):
        return path
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        above = "/".join(parts[:depth]) or "/"
        if os.path.exists(above) and os.path.samefile(above, "."):
            return "/".join(parts[depth:]) or "."
    return path


def _archive_pattern(name: str) -> str:
    pattern = "*".join(map(_literal, parse_artifact(name).lasting_parts))
    # A wheel must stay selected when auditwheel finds that it needs another C library.
    return re.sub(r"((?:many|musl)linux)[\d_]+([a-z]\w*)[\w.]*\.whl$", r"\1*_\2.whl", pattern)


def _with_version_open(name: str, stable: str) -> str:
    """A `*` for the part of the name that its stable form lacks."""
    if name == stable:
        return _literal(name)
    start = _common_start(name, stable)
    if name[len(start)] in _VERSION_SEPARATORS:
        start += name[len(start)]
    rest = name.removeprefix(start)
    end = _common_start(rest[::-1], stable[::-1])[::-1]
    return f"{_literal(start)}*{_literal(end)}"


def _common_start(one: str, other: str) -> str:
    return os.path.commonprefix([one, other])  # noqa: RUF071 (characters are what is wanted)


def _literal(text: str) -> str:
    escaped = glob.escape(text).replace("$(", "$$(")  # or it would be a variable of the policy
    # YAML cannot hold a byte that is not UTF-8.
    return "".join(character if character.isprintable() else "?" for character in escaped)
