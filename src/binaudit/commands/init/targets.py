"""The `targets` of a first policy, which is taken to be saved in the working directory."""

import glob
import os
from collections.abc import Sequence

from binaudit.commands.init.selectors import name_pattern, release_pattern
from binaudit.commands.init.writing import listed
from binaudit.commands.inspection import Inspection
from binaudit.inputs.discovery import tidy_path


def learn_targets(paths: Sequence[str], inspection: Inspection) -> str:
    """Globs for these paths that the next release's files will match too."""
    loose = {file.location.artifact for file in inspection.files if not file.location.members}
    # A target that matches nothing is an error, so no package can drop out of a directory.
    archives = [one.location.artifact for one in inspection.bundles if one.form == "archive"]
    targets = []
    for path in map(tidy_path, (*paths, *archives)):
        directory, name = os.path.split(from_working_directory(path))
        if os.path.isdir(path):
            pattern = _literal(name)
        elif path in loose:
            pattern = name_pattern(name)
        else:
            pattern = release_pattern(name)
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


def _literal(text: str) -> str:
    escaped = glob.escape(text).replace("$(", "$$(")  # or it would be a variable of the policy
    # YAML cannot hold a byte that is not UTF-8.
    return "".join(character if character.isprintable() else "?" for character in escaped)
