"""The output of `explain`, made from the models that validate a policy."""

import textwrap
from collections.abc import Iterator
from inspect import cleandoc

from pydantic import BaseModel

from binaudit.checks.framework.check import BundleCheck, Check, FileCheck
from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.registry import CHECKS
from binaudit.errors import UsageError, suggest
from binaudit.policy.load import load
from binaudit.policy.models import STALE_WAIVER, Header, RuleKeys, Variable, WaiverKeys
from binaudit.policy.sources import built_in_names, built_ins

_WIDTH = 100
_PARTS: dict[str, type[BaseModel]] = {
    "policy": Header,
    "rules": RuleKeys,
    "vars": Variable,
    "waivers": WaiverKeys,
}


def topics() -> list[str]:
    return [*CHECKS, *built_in_names(), *_PARTS, *FEATURES]


def explain(name: str | None) -> str:
    return "\n".join(_index() if name is None else _page(name)) + "\n"


def _entry(name: str, text: str, width: int = 21) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=f"  {name:<{width}}", subsequent_indent=" " * (width + 2)
    )


def _paragraphs(check: type[Check]) -> list[str]:
    return [
        " ".join(paragraph.split()) for paragraph in cleandoc(check.__doc__ or "").split("\n\n")
    ]


def _index() -> Iterator[str]:
    yield "Checks"
    yield from (
        _entry(key, _paragraphs(check)[0].split(". ")[0].rstrip(".") + ".")
        for key, check in CHECKS.items()
    )
    yield "\nBuilt-in policies"
    yield from (
        _entry(name, load([name], {}, need_values=False).description) for name in built_ins()
    )
    yield f"\nKeys of a policy: {', '.join(_PARTS)}\n\nRun 'binaudit explain NAME' for any of these."


def _page(name: str) -> Iterator[str]:
    if name in CHECKS:
        yield from _check(CHECKS[name])
    elif name in _PARTS:
        yield f"Keys of {name}"
        yield from _options(_PARTS[name])
    elif path := built_ins().get(name if "@" in name else f"{name}@1"):
        yield f"# The built-in policy {path.stem}\n{path.read_text(encoding='utf-8').rstrip()}"
    elif name in FEATURES:
        yield f"{name} is a feature of the check 'hardening'. Build with: {FEATURES[name].flag}"
    elif owner := next(
        (p for p in built_ins() if f"id: {name}\n" in built_ins()[p].read_text(encoding="utf-8")),
        None,
    ):
        yield f"# {name} is a rule of {owner}."
        yield from _page(owner)
    elif name == STALE_WAIVER:
        yield f"{name} reports a waiver that matched nothing. The key 'stale_waivers' sets its severity."
        yield from _page("waivers")
    else:
        raise UsageError(
            f"there is no check or built-in policy '{name}'; {suggest(name, topics())}"
        )


def _options(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        values = field.default if isinstance(field.default, tuple) else [field.default]
        default = ", ".join(
            str(v).lower() for v in values if v and isinstance(v, str | int | float)
        )
        note = " Required." if field.is_required() else f" Default: {default}." if default else ""
        yield _entry(field.alias or name, f"{field.description}{note}", 16)


def _check(check: type[Check]) -> Iterator[str]:
    scope = (
        "each bundle"
        if issubclass(check, BundleCheck) and not issubclass(check, FileCheck)
        else "each file"
    )
    yield f"{check.key}: a check of {scope}\n"
    yield from (textwrap.fill(paragraph, _WIDTH) + "\n" for paragraph in _paragraphs(check))
    yield "Options"
    yield from _options(check)
    if check.key == "hardening":
        yield "\nFeatures, and the flags that bring them"
        yield from (_entry(name, feature.flag, 16) for name, feature in FEATURES.items())
    if issubclass(check, FileCheck):
        yield f"\nApplies to\n  {', '.join(sorted(check.kinds))}"
    yield f"\nExample\n  rules:\n    - id: my-rule\n      {check.key}: {check.example}"
    yield f"\nTo fix a failure\n{_entry('', check.fix, 0)}"
