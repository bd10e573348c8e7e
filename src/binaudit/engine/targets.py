"""The paths that a run starts from."""

import glob
import os
from collections import deque
from collections.abc import Iterator, Sequence

from binaudit.errors import UsageError
from binaudit.names.paths import parents
from binaudit.policy.loaded import Policy


def paths_to_check(given: Sequence[str], policy: Policy) -> list[str]:
    if given:
        return list(given)
    if not policy.targets:
        names = ", ".join(policy.names)
        raise UsageError(
            f"nothing to check: no PATH was given, and the policy ({names}) has no 'targets'; "
            "add a line such as 'targets: [build/lib]'"
        )
    return [path for target in policy.targets for path in _expand(target)]


def _expand(target: str) -> list[str]:
    """A target that matches nothing stays as it is, to be reported as missing."""
    return sorted({*_matches(target), *_closed_directories(target)}) or [target]


def _matches(pattern: str) -> list[str]:
    """As a recursive `glob`, whose own `**` would follow a loop of links without end."""
    parts = pattern.split("/")
    if "**" not in parts:
        return _glob(pattern)
    position = parts.index("**")
    above = "".join(f"{part}/" for part in parts[:position])
    below = parts[position + 1 :]
    tops = _glob(above) if above else [""]
    found = []
    for directory in _directories_from(tops):
        if below:
            found += _matches(glob.escape(directory) + "/".join(below))
        else:
            found += _itself_and_its_files(directory)
    return found


def _glob(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, include_hidden=True))  # libtool builds into .libs


def _itself_and_its_files(directory: str) -> list[str]:
    entries = _glob(f"{glob.escape(directory)}*")
    files = [path for path in entries if not os.path.isdir(path)]
    return _glob(glob.escape(directory)) + files


def _directories_from(tops: list[str]) -> Iterator[str]:
    """Each directory once, ending in a slash. Links come last, so that a real name is preferred."""
    seen = set()
    waiting = deque(tops)
    while waiting:
        directory = waiting.popleft()
        real = os.path.realpath(directory)
        if real in seen:
            continue
        seen.add(real)
        yield directory
        for child in _glob(f"{glob.escape(directory)}*/"):
            if os.path.islink(child.removesuffix("/")):
                waiting.append(child)
            else:
                waiting.appendleft(child)


def _closed_directories(target: str) -> list[str]:
    """`glob` says nothing of a directory that it may not enter. Passed on, it is an error."""
    on_the_way = [path for above in parents(target) for path in _matches(f"{above}/")]
    return [path for path in on_the_way if not os.access(path, os.R_OK | os.X_OK)]


def is_absent(path: str) -> bool:
    """A path that may not be looked at is not known to be missing."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
