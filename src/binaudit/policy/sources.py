"""Where policies come from: files, built-ins, and the search for a project's own."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from binaudit.errors import PolicyProblem, cause, suggest
from binaudit.policy.nodes import Mark, PolicyFile, Problems

DEFAULT = "default"
FILE_NAMES = ("binaudit.yaml", "binaudit.yml", ".binaudit.yaml", ".binaudit.yml")

_NUMBERED_NAME = re.compile(
    r"(?:abi|default|essentials|hardened|image|rocm)@1|(?:cuda|relocatable|wheel)@[12]"
)
_LARGEST_FILE = 64 << 20
_BAZEL_OUTPUT = "bazel-out"


def built_in_directory() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "policies"
    if installed.is_dir():
        return installed
    checkout = package.parents[1]
    return checkout / "policies"


def built_ins() -> dict[str, Path]:
    return {path.stem: path for path in sorted(built_in_directory().glob("*.yaml"))}


def bare_name(name: str) -> str:
    """Earlier releases numbered their built-ins, and policies still name them so."""
    return name.partition("@")[0] if _NUMBERED_NAME.fullmatch(name) else name


def file_at(path: Path) -> PolicyFile:
    if "\0" in str(path):  # no file has such a path, and `relpath` refuses it
        return PolicyFile(name=repr(str(path)), path=path)
    return PolicyFile(name=os.path.relpath(path), path=path)


def locate(name: str, directory: Path) -> PolicyFile:
    """Raises ValueError for an unknown built-in."""
    if "/" in name or name.endswith((".yaml", ".yml")):
        return file_at(directory / name)
    if path := built_ins().get(bare_name(name)):
        return PolicyFile(name=path.stem, path=path, built_in=True)
    cure = suggest(name, built_ins())
    raise ValueError(f"there is no built-in policy '{name}' (for a file, write ./{name}); {cure}")


@dataclass(frozen=True, kw_only=True)
class Nearest:
    """The policy for a run that names none, and any doubt that it is the one meant."""

    name: str
    warnings: Sequence[PolicyProblem] = ()


def nearest_policy() -> Nearest:
    """The policy file nearest to the working directory within its repository, else the default.

    A link such as `bazel-bin` leads out of the repository, and only $PWD knows the way back.
    """
    physical = Path.cwd()
    if files := _nearest_files(physical):
        return _first_of(files)
    logical = Path(os.environ.get("PWD", ""))
    files = _nearest_files(logical) if logical.is_absolute() else []
    if files and os.path.realpath(logical) == str(physical):
        return _first_of(files)
    if files:
        return _default_instead_of(str(files[0]), "this is found from $PWD, but not from here")
    if _BAZEL_OUTPUT in physical.parts:
        return _default_instead_of(FILE_NAMES[0], "no policy is found from inside Bazel's output")
    return Nearest(name=DEFAULT)


def _nearest_files(start: Path) -> list[Path]:
    """The policy files of the nearest directory that has any."""
    for directory in (start, *start.parents):
        # A broken link must be an error, not a fall-back.
        files = [directory / name for name in FILE_NAMES if os.path.lexists(directory / name)]
        if files or os.path.lexists(directory / ".git"):
            return files
    return []


def _first_of(files: list[Path]) -> Nearest:
    used = files[0]
    message = (
        f"this policy is not used, since {used.name} lies beside it; "
        "delete one, or name each that you want with -p"
    )
    unused = [file for file in files if os.path.realpath(file) != os.path.realpath(used)]
    warnings = [_about_file(os.path.relpath(file), message) for file in unused]
    return Nearest(name=str(used), warnings=warnings)


def _default_instead_of(file: str, message: str) -> Nearest:
    warning = _about_file(file, f"{message}, so '{DEFAULT}' is used; name the policy with -p")
    return Nearest(name=DEFAULT, warnings=[warning])


def _about_file(file: str, message: str) -> PolicyProblem:
    return PolicyProblem(file=file, line=1, column=1, message=message)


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
        text = data.decode(json.detect_encoding(data))  # YAML 1.2 has the same rule as JSON
    except UnicodeDecodeError as error:
        before = data[: error.start]
        line = before.count(b"\n") + 1
        column = len(before) - before.rfind(b"\n")
        message = "this is neither UTF-8 nor UTF-16; save the file as UTF-8"
        problems.at(Mark(file=file, line=line, column=column), message)
        return None
    return re.sub(r"\r\n?", "\n", text)
