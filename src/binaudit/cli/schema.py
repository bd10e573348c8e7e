"""`binaudit schema`."""

import json

from binaudit.cli.console import show


def schema() -> None:
    """Print the policy's JSON Schema, for editors.

    \b
    Example:
      binaudit schema > binaudit.schema.json
    """
    from binaudit.policy.schema import policy_schema

    show(json.dumps(policy_schema(), indent=1) + "\n")
