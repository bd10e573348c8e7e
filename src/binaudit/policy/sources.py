"""Where policies come from: files, built-ins, and the search for a project's own."""

import os
from pathlib import Path

from binaudit.errors import suggest
from binaudit.policy.nodes import PolicyFile

DEFAULT = "default"
FILE_NAMES = ("binaudit.yaml", "binaudit.yml", ".binaudit.yaml", ".binaudit.yml")


def built_in_directory() -> Path:
    package = Path(__file__).resolve().parents[1]
    return (
        package / "policies" if (package / "policies").is_dir() else package.parents[1] / "policies"
    )


def built_ins() -> dict[str, Path]:
    """By versioned name. A released one is never made stricter."""
    return {path.stem: path for path in sorted(built_in_directory().glob("*@*.yaml"))}


def built_in_names() -> list[str]:
    return sorted({name.partition("@")[0] for name in built_ins()})


def file_at(path: Path) -> PolicyFile:
    return PolicyFile(os.path.relpath(path) if "\0" not in str(path) else repr(str(path)), path)


def locate(name: str, directory: Path) -> PolicyFile:
    """Raises ValueError for an unknown built-in."""
    if "/" in name or name.endswith((".yaml", ".yml")):
        return file_at(directory / name)
    versioned = name if "@" in name else f"{name}@1"
    if path := built_ins().get(versioned):
        return PolicyFile(versioned, path, built_in=True)
    known = built_ins() if "@" in name else built_in_names()
    raise ValueError(
        f"there is no built-in policy '{name}' (for a file, write ./{name}); {suggest(name, known)}"
    )


def nearest_policy() -> str:
    """The policy file nearest to the working directory within its repository, else the default."""
    start = Path.cwd()
    for directory in (start, *start.parents):
        for name in FILE_NAMES:
            if os.path.lexists(directory / name):  # a broken link must be an error, not a fall-back
                return str(directory / name)
        if os.path.lexists(directory / ".git"):
            break
    return DEFAULT
