"""Where policies come from: files, built-ins, and the search for a project's own."""

import codecs
import os
import re
from pathlib import Path

from binaudit.errors import cause, suggest
from binaudit.policy.nodes import Mark, PolicyFile, Problems

DEFAULT = "default"
FILE_NAMES = ("binaudit.yaml", "binaudit.yml", ".binaudit.yaml", ".binaudit.yml")

_LARGEST_FILE = 64 << 20


def built_in_directory() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "policies"
    if installed.is_dir():
        return installed
    checkout = package.parents[1]
    return checkout / "policies"


def built_ins() -> dict[str, Path]:
    """By versioned name. A released one is never made stricter."""
    return {path.stem: path for path in sorted(built_in_directory().glob("*@*.yaml"))}


def built_in_names() -> list[str]:
    return sorted({name.partition("@")[0] for name in built_ins()})


def file_at(path: Path) -> PolicyFile:
    if "\0" in str(path):  # no file has such a path, and `relpath` refuses it
        return PolicyFile(name=repr(str(path)), path=path)
    return PolicyFile(name=os.path.relpath(path), path=path)


def locate(name: str, directory: Path) -> PolicyFile:
    """Raises ValueError for an unknown built-in."""
    if "/" in name or name.endswith((".yaml", ".yml")):
        return file_at(directory / name)
    versioned = name if "@" in name else f"{name}@1"
    if path := built_ins().get(versioned):
        return PolicyFile(name=versioned, path=path, built_in=True)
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


def read_text(file: PolicyFile, problems: Problems, asked_at: Mark | None = None) -> str | None:
    """The text of a policy or pattern file, however an editor saved it. None after a problem."""
    if file.text is not None:
        return file.text
    start = Mark(file=file)
    try:
        with open(file.path, "rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        problems.at(asked_at or start, f"cannot read {file.name}: {cause(error)}")
        return None
    except ValueError as error:  # a path with a zero byte
        problems.at(asked_at or start, f"cannot read {file.name}: {error}")
        return None
    if len(data) > _LARGEST_FILE:
        problems.at(start, "the file is larger than 64 MiB, so it is hardly a policy")
        return None

    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        before = data[: error.start]
        line = before.count(b"\n") + 1
        column = len(before) - before.rfind(b"\n")
        message = "this is neither UTF-8 nor UTF-16; save the file as UTF-8"
        problems.at(Mark(file=file, line=line, column=column), message)
        return None
    return re.sub(r"\r\n?", "\n", text)


def _encoding(data: bytes) -> str:
    """As section 5.2 of YAML 1.2 tells them apart. PyYAML reads UTF-16 only after a mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data[:1] == b"\0":
        return "utf-16-be"
    if data[1:2] == b"\0":
        return "utf-16-le"
    return "utf-8-sig"
