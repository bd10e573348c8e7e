"""Path resolution as the kernel does it, over links that are only described."""

from collections.abc import Callable

_MOST_LINKS = 40


def resolve(
    path: str, read_link: Callable[[str], str | None], is_directory: Callable[[str], bool]
) -> str | None:
    """The absolute path with every link followed; None for a loop, or for a way through a missing directory."""
    pending = path.split("/")[::-1]
    current, followed = "", 0
    while pending:
        part = pending.pop()
        if part in ("", "."):
            continue
        if current and not is_directory(current):
            return None
        if part == "..":
            current = current.rpartition("/")[0]
        elif (target := read_link(f"{current}/{part}")) is None:
            current = f"{current}/{part}"
        elif (followed := followed + 1) > _MOST_LINKS:
            return None
        else:
            pending += target.split("/")[::-1]
            current = "" if target.startswith("/") else current
    return current


def parents(path: str) -> list[str]:
    """`a/b/c` gives `a/b` and `a`."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found
