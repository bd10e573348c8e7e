"""Looks a pattern up in `slips.yaml`, the table of the usual slips."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from binaudit.patterns import Domain
from binaudit.policy.reader import FAST_LOADER


def slip_in(text: str, domain: Domain, section: Literal["globs", "prefixed"]) -> str | None:
    by_kind = _table()[section]
    for slip in _flattened(by_kind.get(domain.name, by_kind["OTHER"])):
        if found := re.search(slip["sign"], text):
            return slip["complaint"].format_map(found.groupdict())
    return None


@cache
def _table() -> Any:
    return yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), FAST_LOADER)


def _flattened(slips: list[Any]) -> Iterator[dict[str, str]]:
    for slip in slips:
        if isinstance(slip, list):
            yield from _flattened(slip)
        else:
            yield slip
