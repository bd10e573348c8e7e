"""The tables of facts that lie in the package as YAML. Each is read when it is first needed."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml


@cache
def table(path: str) -> dict[str, Any]:
    """`path` is from the package's root, as in `gpu/amd.yaml`."""
    facts: dict[str, Any] = yaml.safe_load((Path(__file__).parents[1] / path).read_bytes())
    return facts
