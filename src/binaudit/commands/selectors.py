"""Patterns that name things in a build, and still will after a rebuild."""

import os
import re
from collections.abc import Collection, Iterable

from binaudit.inputs.model import Bundle
from binaudit.names.libraries import library_stem, named_like_library
from binaudit.names.paths import parents
from binaudit.names.stable import stable_release


def literal(text: str) -> str:
    if not text.isprintable():  # YAML cannot hold a byte that is not UTF-8
        return _glob(text)
    plain = re.fullmatch(r"[\w$/.+:-]*", text) and not re.match(r"[a-z]+:", text)
    return (text if plain else f"lit:{text}").replace("$(", "$$(")


def _glob(text: str) -> str:
    return re.sub(r"[^\w/.+@!=-]", "?", text)


def file_pattern(inner: str) -> str:
    """For a path inside a bundle."""
    layers = [layer.split("/") for layer in inner.split("!")]
    for parts in layers:
        for index, part in enumerate(parts):
            is_release = (index == 0 and len(parts) > 1) or (
                parts is not layers[-1] and index == len(parts) - 1
            )
            if is_release and stable_release(part) != part:
                parts[index] = _glob(re.split(r"[-_]?v?\d", part)[0]) + "*"
            elif named_like_library(part) and (stem := library_stem(part)):
                own = part.partition(".so")[0]
                parts[index] = f"{_glob(stem)}{'' if own == stem else '-*'}.so"
                parts[index] = re.sub(r"\.cpython-.*\.so$", ".cpython-*.so", parts[index])
            else:
                parts[index] = _glob(part)
    return "/" + "/".join(part for parts in layers for part in parts)


def file_patterns(chosen: Iterable[str], others: Iterable[str]) -> list[str]:
    """The fewest patterns for the chosen paths: a whole directory where it holds none of the others."""
    mixed = {directory for inner in others for directory in parents(file_pattern(inner))}
    patterns = sorted({file_pattern(inner) for inner in chosen})
    groups: dict[str, list[str]] = {}
    for pattern in patterns:
        top = next(
            (directory for directory in reversed(parents(pattern)) if directory not in mixed),
            pattern,
        )
        groups.setdefault(top, []).append(pattern)
    return [found[0] if len(found) == 1 else f"{top}/**" for top, found in groups.items()]


def search_path_pattern(entry: str, bundles: Collection[Bundle]) -> str:
    """An entry that points into the build tree changes with the checkout's place, so its start is left open."""
    roots = [bundle.name for bundle in bundles if bundle.form != "archive"]
    for root in (os.path.realpath(root) for root in (*roots, ".")):
        if (
            root.count("/") > 1
            and not root.startswith(("/usr/", "/lib"))
            and f"{entry}/".startswith(f"{root}/")
        ):
            return "/*" + _glob(entry[len(root) :])
    return literal(entry)
