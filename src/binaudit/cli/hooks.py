"""What `check` does differently as a pre-commit hook."""

import os
import shlex
from collections.abc import Sequence

_ENTRY = "binaudit check --partial"  # as in .pre-commit-hooks.yaml
_CONFIGURATION = ".pre-commit-config.yaml"
_POLICY_OPTIONS = ("-p", "--policy")
_POLICY_SUFFIXES = (".yaml", ".yml")


def with_file_names_marked(arguments: Sequence[str]) -> list[str]:
    """Writes a committed `-q` as `./-q`: pre-commit puts no `--` between `args` and the files."""
    if "--partial" not in arguments or arguments[0] != "check":
        return list(arguments)
    start = max(_start_of_file_names(arguments), arguments.index("--partial") + 1)
    if not any(name.startswith("-") for name in arguments[start:]):
        return list(arguments)
    configured = _configured_length(arguments)
    start = max(start, configured)
    marked = list(arguments[:start])
    if not configured and _is_first_policy(arguments, start):
        marked += arguments[start : start + 2]  # a file called `-p` must not take the policy away
    for name in arguments[start:]:
        is_like_option = name.startswith("-") and name != "-"
        marked.append(f"./{name}" if is_like_option else name)
    return marked


def _configured_length(arguments: Sequence[str]) -> int:
    """How many arguments the hook's configuration supplies. They are options whatever exists."""
    import yaml  # `--help` must not wait for it

    length = 0
    try:
        with open(_CONFIGURATION, "rb") as file:
            repositories = yaml.safe_load(file)["repos"]
        for repository in repositories:
            for hook in repository["hooks"]:
                entry = hook.get("entry", _ENTRY if hook["id"] == "binaudit" else "")
                if "binaudit check" not in entry:
                    continue
                words = shlex.split(entry[entry.index("binaudit check") :])[1:]
                words += hook.get("args", [])
                if list(arguments[: len(words)]) == words:
                    length = max(length, len(words))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError):
        return 0  # pre-commit would have refused this file, so it is not the one in use
    return length


def _start_of_file_names(arguments: Sequence[str]) -> int:
    """They come last, each exists, and none comes twice."""
    seen = set()
    for position in reversed(range(len(arguments))):
        name = arguments[position]
        if name in seen or not os.path.lexists(name):
            return position + 1
        seen.add(name)
    return 0


def _is_first_policy(arguments: Sequence[str], position: int) -> bool:
    if any(word.startswith(_POLICY_OPTIONS) for word in arguments[:position]):
        return False
    pair = arguments[position : position + 2]
    return len(pair) == 2 and pair[0] in _POLICY_OPTIONS and pair[1].endswith(_POLICY_SUFFIXES)
