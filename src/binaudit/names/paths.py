"""Path resolution as the kernel does it, over links that are only described."""

from collections.abc import Callable

_MOST_LINKS = 40  # Linux gives up after this many


def resolve(
    path: str, read_link: Callable[[str], str | None], is_directory: Callable[[str], bool]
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
        if links_followed > _MOST_LINKS:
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


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _parts_last_first(path: str) -> list[str]:
    return path.split("/")[::-1]
