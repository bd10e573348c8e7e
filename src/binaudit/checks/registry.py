"""Every built-in check, by the key that a rule names it with."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from binaudit.checks.framework.check import Check
from binaudit.checks.lists.built_in import LISTS
from binaudit.checks.lists.checks import check_for

# Each has a module or package of that name, with a class of that name: `runs_on.RunsOn`.
_KEYS = (
    "bundled",
    "contents",
    "versions",
    "platform",
    "python",
    "package",
    "resolves",
    "entry_point",
    "compatible",
    "unique",
    "family",
    "together",
    "installed_name",
    "size",
    "bundle_size",
    "zip_alignment",
    "cuda",
    "runs_on",
    "hardening",
    "loadable",
    "symbol_bytes",
)


class _Checks(Mapping[str, type[Check]]):
    """A check is imported when a policy names it, so that no run pays for the others."""

    def __getitem__(self, key: str) -> type[Check]:
        if key in LISTS:
            return check_for(LISTS[key])
        if key not in _KEYS:
            raise KeyError(key)
        module = import_module(f"binaudit.checks.{key}")
        check: type[Check] = getattr(module, key.title().replace("_", ""))
        return check

    def __contains__(self, key: object) -> bool:
        return key in LISTS or key in _KEYS

    def __iter__(self) -> Iterator[str]:
        return iter([*LISTS, *_KEYS])

    def __len__(self) -> int:
        return len(LISTS) + len(_KEYS)


CHECKS = _Checks()
