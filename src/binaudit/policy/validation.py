"""Validates a node against a pydantic model, and puts each complaint at its line, with the cure."""

import re
import typing
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from binaudit.errors import suggest
from binaudit.policy.nodes import Items, Mapping, Mark, Node, Problems, Scalar, plain

M = TypeVar("M", bound=BaseModel)


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def validated(
    model: type[M],
    node: Node,
    problems: Problems,
    parse: Callable[[Any], M] | None = None,
    other_keys: Iterable[str] = (),
) -> M | None:
    """`other_keys` are valid beside the model's own, and serve for suggestions."""
    try:
        return (parse or model.model_validate)(plain(node))
    except ValidationError as error:
        details = error.errors(include_url=False)
        with_bad_items = {detail["loc"][:-1] for detail in details}
        for detail in details:
            found, key_mark = _locate(node, detail["loc"])
            if detail["type"] == "extra_forbidden":
                key = str(detail["loc"][-1])
                known = [
                    *keys_of(_model_at(model, detail["loc"][:-1])),
                    *(other_keys if len(detail["loc"]) == 1 else ()),
                ]
                problems.at(key_mark, f"unknown key '{key}'; {suggest(key, known)}")
            elif detail["type"] == "too_short" and detail["loc"] in with_bad_items:
                continue
            elif not (isinstance(found, Scalar) and found.unresolved):
                problems.at(
                    key_mark if "[key]" in detail["loc"] else found.mark, _message(detail, model)
                )
        return None


def _locate(node: Node, location: tuple[int | str, ...]) -> tuple[Node, Mark]:
    key_mark = node.mark
    for step in location:
        if isinstance(node, Mapping) and isinstance(step, str) and step in node.values:
            key_mark = node.keys[step]
            node = node.values[step]
        elif isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
            node = node.items[step]
    return node, key_mark


def _model_at(model: type[BaseModel], location: tuple[int | str, ...]) -> type[BaseModel]:
    for step in location:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        pending = [fields[step].annotation] if step in fields else []
        while pending:
            annotation = pending.pop()
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                model = annotation
                break
            pending += typing.get_args(annotation)
    return model


def _message(detail: ErrorDetails, model: type[BaseModel]) -> str:
    kind, context = detail["type"], detail.get("ctx", {})
    key = next((f"'{step}'" for step in reversed(detail["loc"]) if isinstance(step, str)), "this")
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return f"{key} is missing, and is required here"
    if kind == "too_short":
        return f"{key} is empty, so there is nothing to check"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{key} cannot be {detail['input']!r}; {suggest(str(detail['input']), choices)}"
    if kind in ("model_type", "dict_type"):
        keys = keys_of(_model_at(model, detail["loc"])) if kind == "model_type" else ["NAME"]
        return f"{key} must be a mapping, as in {{{keys[0]}: ...}}"
    return f"{key}: {detail['msg']}"
