"""The parts of a page that come from the source: `<!-- generated: NAME -->` to `<!-- end -->`."""

import re
from typing import Literal, get_args, get_origin

from binaudit.checks.framework.check import BundleCheck, FileCheck
from binaudit.checks.registry import CHECKS

PART = re.compile(r"(?ms)^(<!-- generated: (\w+) -->\n).*?^(<!-- end -->)$")
# `needed` is a list with no options of its own.
OPERATORS = [field.alias or name for name, field in CHECKS["needed"].model_fields.items()]


def code(words):
    return ", ".join(f"`{word}`" for word in words)


def is_list(check):
    return "deny" in check.model_fields


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if bool in get_args(annotation):
        return []
    return [choice for part in get_args(annotation) for choice in choices(part)]


def default(field):
    if field.is_required():
        return "Required"
    values = field.default if isinstance(field.default, tuple) else [field.default]
    return code(str(value).lower() for value in values if isinstance(value, str | int | float))


def option_row(name, field):
    values = choices(field.annotation)
    meaning = f"{field.description} Values: {code(values)}." if values else field.description
    return f"| `{name}` | {default(field)} | {meaning} |"


def scope(check):
    bundle = "[bundle](../../concepts.md#what-is-checked)"
    if not issubclass(check, FileCheck):
        return f"Judges each {bundle} as a whole."
    files = f"Judges each file of these [kinds](kind.md): {code(sorted(check.kinds))}."
    return f"{files} Also judges the {bundle}." if issubclass(check, BundleCheck) else files


def options(page):
    check = CHECKS[page.stem]
    fields = {field.alias or name: field for name, field in check.model_fields.items()}
    operators = [name for name in OPERATORS if name in fields and is_list(check)]
    rows = [option_row(name, field) for name, field in fields.items() if name not in operators]
    lines = [scope(check)]
    if operators:
        lines.append(f"Takes the [operators](lists.md#operators) {code(operators)}.")
    if not fields:
        lines.append(f"It has no options: write `{page.stem}: true`.")
    if rows:
        lines += ["", "| Option | Default | Meaning |", "|---|---|---|", *rows, ""]
    return "\n".join(lines)


# Each takes the page's path, and returns Markdown.
GENERATORS = {"options": options}


def with_generated_parts(text, page):
    return PART.sub(lambda part: f"{part[1]}{GENERATORS[part[2]](page)}\n{part[3]}", text)
