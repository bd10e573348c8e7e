"""The paths that a run starts from."""

import glob
import os
from collections.abc import Sequence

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
    return sorted(_matches(target) + _closed_directories(target)) or [target]


def _matches(pattern: str) -> list[str]:
    return glob.glob(pattern, recursive=True, include_hidden=True)  # libtool builds into .libs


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
