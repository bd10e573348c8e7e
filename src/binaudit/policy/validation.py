"""Validates a node against a pydantic model, and puts each complaint at its line, with the cure."""

import re
import typing
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from binaudit.errors import suggest
from binaudit.policy.lint.review import review
from binaudit.policy.nodes import Items, Mapping, Mark, Node, Problems, is_unresolved, plain

M = TypeVar("M", bound=BaseModel)

Steps = tuple[int | str, ...]  # the keys and list positions that lead to a value

_IN_THE_KEY = "[key]"  # pydantic's last step if the key is wrong, and not its value


def keys_of(model: type[BaseModel]) -> list[str]:
    return list(_fields_by_key(model))


def validated(
    model: type[M],
    node: Node,
    problems: Problems,
    *,
    parse: Callable[[Any], M] | None = None,
    other_keys: Callable[[], Iterable[str]] = list,
    review: Callable[[BaseModel, Node, Problems], None] = review,
) -> M | None:
    """`other_keys` gives those that are valid beside the model's own, for suggestions.

    `review` looks for slips in the patterns of a valid model.
    """
    parse = parse or model.model_validate
    try:
        valid = parse(plain(node))
    except ValidationError as error:
        details = error.errors(include_url=False)
    else:
        review(valid, node, problems)
        return valid

    lists_with_bad_items = {detail["loc"][:-1] for detail in details}
    for detail in details:
        steps = detail["loc"]
        value, key_mark = _follow(node, steps)
        if detail["type"] == "extra_forbidden":
            if not is_unresolved(value) or plain(value):  # a key with no value has its complaint
                problems.at(key_mark, _unknown_key(model, steps, other_keys()))
        elif detail["type"] == "too_short" and steps in lists_with_bad_items:
            continue  # it is short only because its bad items were left out
        elif not is_unresolved(value):
            problems.at(key_mark if _IN_THE_KEY in steps else value.mark, _message(detail, model))
    return None


def _follow(node: Node, steps: Steps) -> tuple[Node, Mark]:
    """The node that the steps lead to, and where the last key on the way is written.

    A step that leads nowhere is skipped, as when one value stands for a list.
    """
    key_mark = node.mark
    for step in steps:
        if isinstance(node, Mapping) and isinstance(step, str) and step in node.values:
            key_mark = node.keys[step]
            node = node.values[step]
        elif isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
            node = node.items[step]
    return node, key_mark


def _fields_by_key(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _model_at(model: type[BaseModel], steps: Steps) -> type[BaseModel]:
    for step in steps:
        fields = _fields_by_key(model)
        if isinstance(step, str) and step in fields:
            model = _model_in(fields[step].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    """The model in a type such as `Count | None`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    for argument in reversed(typing.get_args(annotation)):
        if model := _model_in(argument):
            return model
    return None


def _unknown_key(model: type[BaseModel], steps: Steps, other_keys: Iterable[str]) -> str:
    key = str(steps[-1])
    known = keys_of(_model_at(model, steps[:-1]))
    if len(steps) == 1:
        known += other_keys
    return f"unknown key '{key}'; {suggest(key, known)}"


def _last_key(steps: Steps) -> str:
    for step in reversed(steps):
        if isinstance(step, str):
            return f"'{step}'"
    return "this"


def _message(detail: ErrorDetails, model: type[BaseModel]) -> str:
    key = _last_key(detail["loc"])
    match detail["type"]:
        case "value_error":
            return str(detail["ctx"]["error"])
        case "missing":
            return f"{key} is missing, and is required here"
        case "too_short":
            return f"{key} is empty, so there is nothing to check"
        case "literal_error":
            # Pydantic gives the choices only as text: "'a', 'b' or 'c'".
            choices = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
            return f"{key} cannot be {detail['input']!r}; {suggest(str(detail['input']), choices)}"
        case "model_type":
            first_key = keys_of(_model_at(model, detail["loc"]))[0]
            return f"{key} must be a mapping, as in {{{first_key}: ...}}"
        case "dict_type":
            return f"{key} must be a mapping, as in {{NAME: ...}}"
    return f"{key}: {detail['msg']}"
