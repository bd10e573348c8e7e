"""The policy language as a JSON Schema, made from the models that validate it."""

from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from binaudit.checks.framework.options import SCALARS, VARIABLE, OneOrMore
from binaudit.policy.keys import check_keys, check_named, list_keys, list_named
from binaudit.policy.models import Header, RuleKeys, Variable, WaiverKeys, condition_on


class _AsWritten(GenerateJsonSchema):
    """Describes what people write, not what the models hold."""

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        item = self.generate_inner(schema["items_schema"][0])
        return {"anyOf": [item, {"type": "array", "items": item}]}

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        words = list(schema["expected"])
        if "off" in words:
            words.append(False)  # as YAML 1.1 tools read it
        return {"anyOf": [{"enum": words}, VARIABLE]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _policy_model() -> type[Header]:
    """The whole language as one model. Loading validates its parts one by one."""
    keys: dict[str, Any] = {}
    condition = condition_on(*map(list_named, list_keys()))
    for key in ("when", "unless"):
        keys[key] = (condition, RuleKeys.model_fields[key])
    for key in check_keys():
        keys[f"check_{key}"] = (check_named(key), Field(None, alias=key))
    rule: Any = create_model(
        "Rule", __base__=RuleKeys, __doc__="A rule: an id, and one or more checks.", **keys
    )
    sections: dict[str, Any] = {
        "vars": (dict[str, Variable], Field({}, description="Variables, used as $(name).")),
        "rules": (OneOrMore[rule], Field((), description="What must hold.")),
        "waivers": (OneOrMore[WaiverKeys], Field((), description="Findings that are accepted.")),
    }
    return create_model("Policy", __base__=Header, __doc__="A binaudit policy.", **sections)


def policy_schema() -> dict[str, Any]:
    schema = _policy_model().model_json_schema(schema_generator=_AsWritten)

    # A variable may be written as its default alone.
    declared = schema["properties"]["vars"]
    declared["additionalProperties"] = {"anyOf": [declared["additionalProperties"], SCALARS]}

    # `true` stands for a check with its defaults.
    options = schema["$defs"]["Rule"]["properties"]
    for key in check_keys():
        options[key] = {"anyOf": [options[key], {"const": True}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
