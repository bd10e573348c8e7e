"""The checkout that binaudit runs in, and which of its files a recorded path names."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from binaudit.model.findings import SourcePlace

_VARIABLES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")
_OF_A_TOOLCHAIN = re.compile(r"/usr/(?!src/).*include/|/opt/.*include/|.*/sysroot/|/rustc/")
_PLAIN_NAME = re.compile(r"(?!operator\b)\b\w+\Z")


def named_checkout() -> str | None:
    """The one that a CI service names."""
    for variable in _VARIABLES:
        directory = os.environ.get(variable, "")
        if os.path.isdir(directory):  # a container may inherit the variable without the directory
            return directory
    return None


def _root() -> Path:
    here = Path.cwd()
    repositories = (one for one in (here, *here.parents) if os.path.lexists(one / ".git"))
    return Path(os.path.realpath(named_checkout() or next(repositories, here)))


def own_place(frames: Sequence[SourcePlace]) -> SourcePlace:
    """The innermost that the user can change: nobody mends the header that wraps a call."""
    root = _root()
    for frame in frames:
        if path := _path_in(root, frame):
            return replace(frame, file=path, is_in_checkout=True)
    return next((one for one in frames if not _OF_A_TOOLCHAIN.match(one.file or "")), frames[0])


def _path_in(root: Path, place: SourcePlace) -> str | None:
    if not place.file:
        return None
    path = Path(os.path.realpath(root / place.file))
    if os.path.isfile(path) and path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    is_elsewhere = os.path.isabs(place.file) and os.path.isfile(path)
    if is_elsewhere or _OF_A_TOOLCHAIN.match(place.file):
        return None
    # It was built elsewhere, or with -ffile-prefix-map. Only the end of the path still holds.
    parts = [part for part in PurePosixPath(place.file).parts if part not in ("/", "//", "..")]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    ending = next((one for one in endings if os.path.isfile(root / one)), None)
    return ending if ending and _may_hold(root / ending, place) else None


def _may_hold(file: Path, place: SourcePlace) -> bool:
    """Another project has a `src/util.c` too."""
    if not os.access(file, os.R_OK):
        return False
    text = file.read_text("utf-8", errors="replace")
    name = _PLAIN_NAME.search(place.function or "")
    has_name = not name or name[0] in re.findall(r"\w+", text)
    return has_name and text.count("\n") + 1 >= (place.line or 0)
