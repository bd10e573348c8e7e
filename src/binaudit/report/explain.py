"""The output of `explain`, made from the models that validate a policy."""

import textwrap
from collections.abc import Iterator
from inspect import cleandoc

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from binaudit.checks.framework.check import BundleCheck, Check, FileCheck
from binaudit.checks.hardening.features import FEATURES
from binaudit.errors import UsageError, suggest
from binaudit.policy.keys import check_keys, check_named, is_check
from binaudit.policy.load import load
from binaudit.policy.models import STALE_WAIVER, Header, RuleKeys, Variable, WaiverKeys
from binaudit.policy.sources import bare_name, built_ins
from binaudit.report.terminal import lines_to_text

_WIDTH = 100
_TOPIC_COLUMN = 21
_OPTION_COLUMN = 16
_POLICY_PARTS: dict[str, type[BaseModel]] = {
    "policy": Header,
    "rules": RuleKeys,
    "vars": Variable,
    "waivers": WaiverKeys,
}


def topics() -> list[str]:
    return [*check_keys(), *built_ins(), *_POLICY_PARTS, *FEATURES]


def explain(name: str | None) -> str:
    if name is None:
        return lines_to_text(_index())
    return lines_to_text(_page(name))


def _index() -> Iterator[str]:
    yield "Checks"
    for key in check_keys():
        first_sentence = _paragraphs(check_named(key))[0].split(". ")[0].rstrip(".")
        yield _entry(key, f"{first_sentence}.", _TOPIC_COLUMN)
    yield "\nBuilt-in policies"
    for name in built_ins():
        yield _entry(name, load([name], {}, need_values=False).description, _TOPIC_COLUMN)
    yield f"\nKeys of a policy: {', '.join(_POLICY_PARTS)}"
    yield "\nRun 'binaudit explain NAME' for any of these."


def _page(name: str) -> list[str]:
    if is_check(name):
        return list(_check_page(check_named(name)))
    if name in _POLICY_PARTS:
        return [f"Keys of {name}", *_options(_POLICY_PARTS[name])]
    path = built_ins().get(bare_name(name))
    if path:
        return [f"# The built-in policy {path.stem}", path.read_text(encoding="utf-8").rstrip()]
    if name in FEATURES:
        return [f"{name} is a feature of the check 'hardening'. Build with: {FEATURES[name].flag}"]
    owner = _built_in_with_rule(name)
    if owner:
        return [f"# {name} is a rule of {owner}.", *_page(owner)]
    if name == STALE_WAIVER:
        about = f"{name} reports a waiver that matched nothing."
        return [f"{about} The key 'stale_waivers' sets its severity.", *_page("waivers")]
    raise UsageError(f"there is no check or built-in policy '{name}'; {suggest(name, topics())}")


def _built_in_with_rule(rule_id: str) -> str | None:
    # A loaded policy would not do: it has inherited rules, and lacks those that await a variable.
    for name, path in built_ins().items():
        rules = yaml.safe_load(path.read_bytes()).get("rules", [])
        if any(rule["id"] == rule_id for rule in rules):
            return name
    return None


def _check_page(check: type[Check]) -> Iterator[str]:
    is_of_bundles = issubclass(check, BundleCheck) and not issubclass(check, FileCheck)
    scope = "bundle" if is_of_bundles else "file"
    yield f"{check.key}: a check of each {scope}\n"
    for paragraph in _paragraphs(check):
        yield textwrap.fill(paragraph, _WIDTH) + "\n"
    yield "Options"
    yield from _options(check)
    if check.glossary:
        yield f"\n{check.glossary.title}"
        for term, meaning in check.glossary.terms.items():
            yield _entry(term, meaning, _OPTION_COLUMN)
    if issubclass(check, FileCheck):
        yield f"\nApplies to\n  {', '.join(sorted(check.kinds))}"
    yield f"\nExample\n  rules:\n    - id: my-rule\n      {check.key}: {check.example}"
    yield "\nTo fix a failure"
    yield textwrap.fill(check.fix, _WIDTH, initial_indent="  ", subsequent_indent="  ")


def _paragraphs(check: type[Check]) -> list[str]:
    paragraphs = cleandoc(check.__doc__ or "").split("\n\n")
    return [" ".join(paragraph.split()) for paragraph in paragraphs]


def _options(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        text = f"{field.description}{_default_note(field)}"
        yield _entry(field.alias or name, text, _OPTION_COLUMN)


def _default_note(field: FieldInfo) -> str:
    if field.is_required():
        return " Required."
    values = field.default if isinstance(field.default, tuple) else [field.default]
    scalars = [value for value in values if value and isinstance(value, str | int | float)]
    if not scalars:
        return ""
    return f" Default: {', '.join(map(str, scalars)).lower()}."


def _entry(name: str, text: str, name_width: int) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=f"  {name:<{name_width - 1}} ",
        subsequent_indent=" " * (2 + name_width),
    )
