"""The paths that a run starts from."""

import glob
import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from binaudit.errors import UsageError
from binaudit.model.diagnostics import Diagnostic, passed_over
from binaudit.model.location import Location
from binaudit.names.paths import parents
from binaudit.policy.loaded import Policy

_LEADS_ABOVE = "a link to a directory above, which '**' does not follow; name it to have it checked"


def paths_to_check(given: Sequence[str], policy: Policy) -> tuple[Sequence[str], list[Diagnostic]]:
    if given:
        return given, []
    if not policy.targets:
        names = ", ".join(policy.names)
        raise UsageError(
            f"nothing to check: no PATH was given, and the policy ({names}) has no 'targets'; "
            "add a line such as 'targets: [build/lib]'"
        )
    skipped: list[str] = []
    paths = [path for target in policy.targets for path in _expand(target, skipped)]
    return paths, [passed_over(Location(link), _LEADS_ABOVE) for link in skipped]


def _expand(target: str, skipped: list[str]) -> list[str]:
    """A target that matches nothing stays as it is, to be reported as missing.

    The links that `**` does not follow are added to `skipped`.
    """
    return sorted({*_matches(target, skipped), *_closed_directories(target)}) or [target]


def _matches(pattern: str, skipped: list[str]) -> list[str]:
    """As a recursive `glob`, whose own `**` would follow a loop of links without end."""
    parts = pattern.split("/")
    if "**" not in parts:
        return _glob(pattern)
    position = parts.index("**")
    above = "".join(f"{part}/" for part in parts[:position])
    below = parts[position + 1 :]
    tops = _glob(above) if above else [""]
    found = []
    for directory in _directories_from(tops, skipped):
        if below:
            found += _matches(glob.escape(directory) + "/".join(below), skipped)
        else:
            found += _itself_and_its_files(directory)
    return found


def _glob(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, include_hidden=True))  # libtool builds into .libs


def _itself_and_its_files(directory: str) -> list[str]:
    entries = _glob(f"{glob.escape(directory)}*")
    files = [path for path in entries if not os.path.isdir(path)]
    return _glob(glob.escape(directory)) + files


def _directories_from(tops: list[str], skipped: list[str]) -> Iterator[str]:
    """Each ends in a slash. A link is followed once, and not at all if it leads back up."""
    followed = set()
    above_tops = {above for top in tops for above in Path(top).resolve().parents}
    waiting = deque(tops)
    while waiting:
        directory = waiting.popleft()
        yield directory
        real = Path(directory).resolve()
        for child in _glob(f"{glob.escape(directory)}*/"):
            link = Path(child)
            if not link.is_symlink():
                waiting.appendleft(child)
            elif link.resolve() in above_tops:
                skipped.append(child.removesuffix("/"))
            elif real / link.name not in followed and not real.is_relative_to(link.resolve()):
                followed.add(real / link.name)
                waiting.append(child)


def _closed_directories(target: str) -> list[str]:
    """`glob` says nothing of a directory that it may not enter. Passed on, it is an error."""
    on_the_way = [path for above in parents(target) for path in _matches(f"{above}/", [])]
    return [path for path in on_the_way if not os.access(path, os.R_OK | os.X_OK)]


def is_absent(path: str) -> bool:
    """A path that may not be looked at is not known to be missing."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
