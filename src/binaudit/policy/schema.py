"""The policy language as a JSON Schema, made from the models that validate it."""

from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from binaudit.checks.framework.options import SCALARS, VARIABLE, OneOrMore
from binaudit.checks.registry import CHECKS
from binaudit.policy.models import Header, RuleKeys, Variable, WaiverKeys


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
        # YAML 1.1 tools read `off` as false.
        return {"anyOf": [{"enum": [*words, False] if "off" in words else words}, VARIABLE]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def policy_schema() -> dict[str, Any]:
    checks: dict[str, Any] = {key: (check, None) for key, check in CHECKS.items()}
    rule: Any = create_model(
        "Rule", __base__=RuleKeys, __doc__="A rule: an id, and one or more checks.", **checks
    )
    sections: dict[str, Any] = {
        "vars": (dict[str, Variable], Field({}, description="Variables, used as $(name).")),
        "rules": (OneOrMore[rule], Field((), description="What must hold.")),
        "waivers": (OneOrMore[WaiverKeys], Field((), description="Findings that are accepted.")),
    }
    model = create_model("Policy", __base__=Header, __doc__="A binaudit policy.", **sections)
    schema = model.model_json_schema(schema_generator=_AsWritten)
    declared = schema["properties"]["vars"]
    declared["additionalProperties"] = {"anyOf": [declared["additionalProperties"], SCALARS]}
    options = schema["$defs"]["Rule"]["properties"]
    for key in CHECKS:
        options[key] = {"anyOf": [options[key], {"const": True}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
