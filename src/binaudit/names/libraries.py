"""What is in the name of a library."""

import re

_SO_SUFFIX = re.compile(r"\.so(?:\..*)?$", re.DOTALL)
_LIBRARY_FILE = re.compile(r"\.so(?:\.\d+)*$")
# auditwheel inserts its hash before the first dot, once for each repair.
_HASHES = re.compile(r"^([^.]+?)(?:-[0-9a-f]{8})+(?=\.)")
FINAL_VERSION = re.compile(r"-\d[\w.]*$")


def base_name(path: str) -> str:
    return path[max(path.rfind("/"), path.rfind("!")) + 1 :]


def named_like_library(path: str) -> bool:
    return _LIBRARY_FILE.search(path) is not None


def without_hashes(name: str) -> str:
    return _HASHES.sub(r"\1", name)


def library_forms(name: str) -> tuple[str, ...]:
    """Every spelling by which a pattern may name this library, from the full name to the bare stem."""
    file = name.rpartition("/")[2]
    unhashed = without_hashes(file)
    stem = _SO_SUFFIX.sub("", unhashed)
    return name, file, unhashed, stem, FINAL_VERSION.sub("", stem)


def library_stem(name: str) -> str:
    return library_forms(name)[-1]
