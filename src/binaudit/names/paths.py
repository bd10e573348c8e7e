"""Path resolution as the kernel does it, over links that are only described."""

import re
from collections.abc import Callable, Iterable

_MOST_LINKS = 40  # Linux gives up after this many

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inc", ".inl", ".ipp", ".tcc")
_SOURCE_FILE = re.compile(r"(?:\.(?:c|cc|cp|cpp|cxx|c\+\+|cu|hip|C|CPP|m|mm|i|ii)|<stdin>)\Z")


def resolve(
    path: str,
    read_link: Callable[[str], str | None],
    is_directory: Callable[[str], bool],
    *,
    most_links: int = _MOST_LINKS,
) -> str | None:
    """The absolute path with every link followed.

    None for a loop of links, or where a `/` follows what is no directory. `read_link` gives None
    for a path that is not a link. The root is the empty string.
    """
    pending = _parts_last_first(path)
    current = ""
    links_followed = 0
    while pending:
        part = pending.pop()
        if current and not is_directory(current):
            return None
        if part in ("", "."):
            continue
        if part == "..":
            current = _parent(current)
            continue
        child = f"{current}/{part}"
        link_target = read_link(child)
        if link_target is None:
            current = child
            continue
        links_followed += 1
        if links_followed > most_links:
            return None
        pending += _parts_last_first(link_target)
        if link_target.startswith("/"):
            current = ""
    return current


def parents(path: str) -> list[str]:
    """`a/b/c` gives `a/b` and `a`."""
    found = []
    while path := _parent(path):
        found.append(path)
    return found


def directories_above(paths: Iterable[str]) -> set[str]:
    """All that these paths lie in, at any depth."""
    found = set()
    for directory in set(map(_parent, paths)):
        found.update([directory, *parents(directory)])
    return found


def path_below(path: str, directory: str) -> str | None:
    """For absolute paths. It is empty for the directory itself, and None outside it."""
    start = directory.rstrip("/") + "/"
    if not f"{path}/".startswith(start):
        return None
    return path[len(start) :]


def without_empty_steps(path: str) -> str:
    """Without `./` and needless slashes, even the first. `..` stays, since it may follow a link."""
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _parts_last_first(path: str) -> list[str]:
    return path.split("/")[::-1]


def directories_in_loader_settings(text: str) -> list[str]:
    """Those in a file such as /etc/ld.so.conf."""
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    return [line for line in lines if line.startswith("/")]


def is_in_include_directory(path: str) -> bool:
    return "include" in path.split("/")[:-1]


def is_header(path: str) -> bool:
    return path.endswith(_HEADER_SUFFIXES) or is_in_include_directory(path)


def is_installed_header(path: str) -> bool:
    return path.startswith(("/usr/include/", "/usr/lib/"))


def is_source_file(path: str) -> bool:
    return _SOURCE_FILE.search(path) is not None
