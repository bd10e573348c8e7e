"""CMake's build trees, in which a file has another search path than it ships with."""

import os
import re
from functools import lru_cache
from pathlib import Path

from binaudit.names.encoding import decode

_OLD_SEARCH_PATH = re.compile(r'OLD_RPATH "(.*)"')
_INCLUDED_SCRIPT = re.compile(r'include\("(.*/cmake_install\.cmake)"\)')
_ESCAPE = re.compile(r"\\(.)")


def build_tree_of(file: str, search_path: str) -> str | None:
    """The tree that the file lies in, if CMake made this search path for running it there."""
    above = Path(file).resolve().parents
    tree = next((one for one in above if os.path.isfile(one / "CMakeCache.txt")), None)
    if tree is None:
        return None
    entries = search_path.split(":")
    # A target that is never installed, such as a test, is in no script.
    leads_into_tree = all(map(os.path.isabs, entries)) and any(
        Path(entry).resolve().is_relative_to(tree) for entry in entries
    )
    if leads_into_tree or search_path in _replaced_search_paths(tree):
        return os.path.relpath(tree)
    return None


@lru_cache
def _replaced_search_paths(tree: Path) -> set[str]:
    found: set[str] = set()
    scripts = [str(tree / "cmake_install.cmake")]
    for script in filter(os.path.isfile, scripts):  # the list grows
        text = decode(Path(script).read_bytes())
        found.update(_ESCAPE.sub(r"\1", old) for old in _OLD_SEARCH_PATH.findall(text))
        scripts += set(_INCLUDED_SCRIPT.findall(text)).difference(scripts)
    return found
